"""Options come first, then the project's file, the user's file and the site's."""

import pytest

from support.sites import on


@on("slurm-bash")
def test_each_layer_overrides_the_next(gpurun, site):
    site.configure(gpus=4, cpus=4, account="site", partition="small")
    gpurun.write(gpurun.home / "config.toml", 'gpus = 3\ncpus = 3\naccount = "user"\n')
    gpurun.write("gpurun.toml", "gpus = 2\ncpus = 2\n")
    resources = gpurun.json("submit", "--dry-run", "./probe", "--gpus", 1)["resources"]
    chosen = [resources[key] for key in ("gpus", "cpus", "account", "partition")]
    assert chosen == [1, 2, "user", "small"]


@on("sge-bash")
def test_a_site_can_set_the_time_limit(gpurun, site):
    site.configure(time="2h")
    assert "2h" in gpurun("submit", "--detach", "./probe", site.held).err


def test_environments_are_merged(gpurun):
    gpurun.write(gpurun.home / "config.toml", 'site = "local"\n[env]\nA = "u"\nB = "u"\nC = "u"\n')
    gpurun.write("gpurun.toml", '[env]\nB = "project"\nC = "project"\n')
    result = gpurun("submit", "./probe", "env", "A", "env", "B", "env", "C", "--env", "C=option")
    assert result.out.split() == ["u", "project", "option"]


def test_a_file_saved_on_windows_is_read(gpurun, site):
    gpurun.write("gpurun.toml", '\ufeff[env]\r\nA = "b"\r\n')
    assert gpurun("submit", "./probe", "env", "A").out == "b\n"


@pytest.mark.parametrize(
    "line", ['scheduler_args = ["--wrap=id"]', 'setup = ["id"]', 'submit_command = ["id"]']
)
def test_a_projects_file_sets_no_command_or_scheduler_argument(gpurun, site, line):
    gpurun.write("gpurun.toml", line)
    message = gpurun.refusal("submit", "./probe")
    assert "gpurun.toml" in message and line.split()[0] in message


@pytest.mark.parametrize(
    "content, cause",
    [("gpsu = 1", "gpsu"), ('gpus = "two"', "gpus"), ("time = 30", "time"), ("\n\n= 1", "3")],
)
def test_a_bad_setting_is_refused_with_its_place(gpurun, content, cause):
    path = gpurun.write(gpurun.home / "config.toml", content)
    message = gpurun.refusal("submit", "--site", "local", "./probe")
    assert str(path) in message and cause in message.replace(str(path), "")
    assert gpurun.json("ls") == []


@on("slurm-bash")
def test_a_bad_site_file_is_refused_and_harms_no_other_site(gpurun, site):
    site.configure(partiton="gpu")
    message = gpurun.refusal("submit", "./probe")
    assert "hpc.toml" in message and "partiton" in message
    gpurun("submit", "--site", "local", "./probe")


def test_the_xdg_folders_are_the_default(gpurun):
    del gpurun.env["GPURUN_HOME"]
    gpurun.env["XDG_CONFIG_HOME"] = str(gpurun.root / "settings")
    gpurun.state = gpurun.root / ".local/state/gpurun"
    gpurun.write(gpurun.root / "settings/gpurun/config.toml", 'site = "local"\n')
    gpurun("submit", "./probe")
    assert gpurun.json("gateway", "status")["socket"] == str(gpurun.state / "gateway.sock")


def test_gpurun_home_holds_everything(gpurun, site):
    gpurun("submit", "./probe")
    assert set(gpurun.root.iterdir()) == {gpurun.folder, gpurun.home}
    assert {path.name for path in gpurun.folder.iterdir()} == {"probe", "probe-static"}
