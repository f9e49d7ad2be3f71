"""The program finds its files as it would in a local run."""

import os

import pytest

from support.sites import BOTH, on

LIST = ["--remote", "find", "--", ".", "-type", "f", "-printf", "%P\\n"]


@pytest.fixture(autouse=True)
def empty_project(gpurun):
    (gpurun.folder / "probe-static").unlink()


def files_seen(gpurun, *options, **settings):
    return set(gpurun("submit", *options, *LIST, **settings).out.splitlines()) - {"probe"}


def make(gpurun, *names):
    for name in names:
        gpurun.write(name, f"{name}\n")


def test_the_folder_travels_without_what_should_stay(gpurun, site):
    sent = {"in put.txt", "data/deep/x.ppm"}
    make(gpurun, *sent, ".git/config", ".env", "id_rsa", "tls.pem", "main.o", "big/x", "a.log")
    gpurun.write(".gpurunignore", "big/\n*.log\n")
    assert files_seen(gpurun) == sent
    (line,) = [line for line in gpurun.commands[-1].err.splitlines() if "sending" in line]
    assert "this folder (3 files" in line and "left out: " in line


def test_modes_times_empty_folders_and_symlinks_arrive(gpurun, site):
    os.utime(gpurun.write("old", "content\n"), (1e9, 1e9))
    gpurun.write("tool", "echo tool", 0o755)
    (gpurun.folder / "out").mkdir()
    (gpurun.folder / "alias").symlink_to("old")
    (gpurun.folder / "outside").symlink_to(gpurun.write(gpurun.root / "private", "secret"))
    checks = "[[ -d out && -x tool && ! -x old && ! -e outside ]] && cat alias && stat -c %Y old"
    assert gpurun("submit", gpurun.script(checks)).out == "content\n1000000000\n"


def test_a_job_that_fails_names_what_was_left_out(gpurun, site):
    make(gpurun, ".settings")
    script = gpurun.script("cat .settings")
    assert "not sent" not in gpurun("submit", "./probe").err
    message = gpurun("submit", script, status=1).err.splitlines()[-1]
    assert ".settings" in message and "--in" in message
    assert gpurun("submit", script, "--in", ".settings").out == ".settings\n"


def test_bare_sends_only_what_is_named(gpurun, site):
    make(gpurun, "other", "named", "data/x.ppm", "extra/y")
    script = gpurun.script("find . -type f | sort")
    result = gpurun("submit", "--bare", "--in", "extra", script, "named", "--", "-file=data/x.ppm")
    assert result.out.split() == ["./data/x.ppm", "./extra/y", "./job.sh", "./named"]


def test_the_home_folder_does_not_travel(gpurun, site):
    make(gpurun, "diary")
    assert files_seen(gpurun, env=gpurun.env | {"HOME": str(gpurun.folder)}) == set()
    assert "home" in gpurun.commands[-1].err


@pytest.mark.parametrize("excess", ["bytes", "files"])
def test_a_folder_past_the_limit_stays_and_says_so(gpurun, site, excess):
    make(gpurun, "named", *(f"many/{n}" for n in range(2001 if excess == "files" else 0)))
    if excess == "bytes":
        os.truncate(gpurun.write("huge", ""), 101 << 20)
    result = gpurun("submit", gpurun.script("ls"), "named")
    assert result.out.split() == ["job.sh", "named"]
    assert "not this folder" in result.err


@on("sge-bash")
def test_absolute_paths_inside_the_project_work(gpurun, site):
    source = gpurun.write("data/x.ppm", "pixels\n")
    (gpurun.folder / "out").mkdir()
    script = gpurun.folder / gpurun.script('cat "$1" >"${2#--log=}"; echo "$3"')
    gpurun("run", "--bare", script, source, f"--log={gpurun.folder}/out/new.txt", "/scratch/x")
    assert gpurun.commands[-1].out == "/scratch/x\n"
    assert gpurun.read("out/new.txt") == "pixels\n"


def test_a_key_or_an_outside_file_goes_only_with_in(gpurun, site):
    make(gpurun, "tls.pem", "../table.bin")
    script = gpurun.script('cat "$@"')
    assert gpurun("submit", script, "tls.pem", "../table.bin", status=1).out == ""
    options = ["--in", "tls.pem", "--in", "../table.bin"]
    result = gpurun("submit", script, "tls.pem", "../table.bin", *options)
    assert result.out == "tls.pem\n../table.bin\n"
    assert "nothing" in gpurun.refusal("submit", script, "--in", "nothing")


@on(*BOTH)
def test_a_link_is_never_copied_scanned_or_deleted(gpurun, site):
    site.account.run("sh", "-c", "mkdir 'data set'; echo remote >'data set/shard'")
    make(gpurun, "data/local")
    script = gpurun.script("cat data/*; echo written >data/new; echo made >result")
    assert gpurun("submit", script, "--link", "data=~/data set").out == "remote\n"
    gpurun("rm", "last")
    assert os.listdir(gpurun.folder / "data") == ["local"]
    assert gpurun.read("result") == "made\n"
    assert sorted(os.listdir(site.account.home / "data set")) == ["new", "shard"]


def test_a_link_is_not_left_for_the_next_job_in_a_hold(gpurun, site):
    shard = gpurun.write(gpurun.root / "set/shard", "remote\n")
    link = f"deep/data={shard.parent}"
    script = gpurun.script("cat deep/data/shard")
    assert gpurun("submit", script, "--link", link, "--hold", "5m").out == "remote\n"
    gpurun("submit", script, status=1)
    gpurun("release")
    assert shard.exists()


def test_a_bad_link_is_refused_before_the_program_runs(gpurun, site):
    runs = site.marks()
    causes = {"data=/no/such": "/no/such", "data": "NAME=", "../up=/tmp": "../up"}
    for link, cause in (causes | {"caf\udce9=/usr": "UTF-8"}).items():
        assert cause in gpurun.refusal("submit", "./probe", "mark", runs, "--link", link)
    assert runs.pids() == []


@on("local", "slurm-tcsh")
def test_workdir_runs_in_a_folder_at_the_site_and_leaves_it_alone(gpurun, site):
    gpurun("submit", "--remote", "mkdir", site.shared / "work dir", "--hold", "5m")
    work = site.shared / "work dir"
    (work / "there").write_text("already\n")
    script = gpurun.script('pwd; cat "$1"; echo made >result')
    assert gpurun("submit", script, "there", "--workdir", work).out == f"{work}\nalready\n"
    gpurun("rm", "last")
    assert sorted(os.listdir(work)) == ["result", "there"]
    assert not (gpurun.folder / "result").exists()
    assert "/no/such" in gpurun.refusal("submit", script, "--workdir", "/no/such")
    assert "--workdir" in gpurun.refusal("submit", script, "--workdir", work, "--in", "probe")


def test_the_project_file_sets_what_goes_and_what_returns(gpurun, site):
    shard = gpurun.write(gpurun.root / "set/shard", "remote\n")
    make(gpurun, "other", "tables/t")
    settings = f'bare = true\nin = ["tables"]\nout = ["*.csv"]\nlink.data = "{shard.parent}"\n'
    gpurun.write("gpurun.toml", settings)
    script = gpurun.script("ls; cat data/shard; touch a.csv b.txt")
    assert gpurun("submit", script).out.split() == ["data", "job.sh", "tables", "remote"]
    assert [(gpurun.folder / name).exists() for name in ("a.csv", "b.txt")] == [True, False]
    gpurun("submit", script, "--out", "*.txt")
    assert (gpurun.folder / "b.txt").exists()


@pytest.mark.parametrize("path", ["../private", "{root}/private", "alias", ".env", "id_rsa"])
def test_the_project_file_cannot_send_a_secret(gpurun, site, path):
    make(gpurun, "../private", ".env", "id_rsa")
    (gpurun.folder / "alias").symlink_to("../private")
    gpurun.write("gpurun.toml", f'in = ["{path.format(root=gpurun.root)}"]\n')
    assert "gpurun.toml" in gpurun.refusal("submit", "./probe")
    assert gpurun.json("ls") == []
