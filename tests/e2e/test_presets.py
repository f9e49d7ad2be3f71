"""The presets, tried against the test cluster. No test reaches the sites that they describe."""

import shlex
import tomllib

import pytest

from support.cuda import EVERY_GPU, machine_code
from support.nodes import install_gpus
from support.requests import asked_for
from support.sites import ClusterSite

pytest_plugins = ["support.cuda_fixtures"]

# By the options of a job. gpurun writes sizes in MiB.
REQUESTS = {
    "sharc": {
        "": "qsub -l gpu=1 -l rmem=13312M",
        "--gpus 8 --cpus 4": "qsub -l gpu=2 -pe smp 4 -l rmem=26624M",
    },
    "bessemer": {"": "sbatch --gpus-per-node=1 --mem=34816M --qos=gpu --partition=gpu"},
    "stanage": {
        "": "sbatch --gres=gpu:1 --mem=83968M --qos=gpu --partition=gpu",
        "--partition gpu-h100": "sbatch --gres=gpu:1 --mem=83968M --qos=gpu --partition=gpu-h100",
    },
    "serc-dgx": {
        "": "sbatch --gres=gpu:1 --partition=q_1day-1G",
        "--gpus 4 --time 25h": "sbatch --gres=gpu:4 --partition=q_2day-4G",
    },
    "serc-dgx-h100": {"--gpus 2 --time 24h": "sbatch --gres=gpu:2 --partition=q_1day-2G"},
    "bede": {
        "--account P": "ghbatch --gres=gpu:1 --partition=gh --account=P",
        "--account P --partition ghtest": "ghbatch --gres=gpu:1 --partition=ghtest --account=P",
    },
    "myriad": {
        "": "qsub -l gpu=1 -l mem=4096M",
        "--gpu-type v100": "qsub -l gpu=1 -ac allow=EF -l mem=4096M",
        "--gpu-type a100 --cpus 4": "qsub -l gpu=1 -ac allow=L -pe smp 4 -l mem=1024M",
    },
    "wynton": {
        "": "qsub -pe smp 1 -q gpu.q",
        "--gpus 2 --mem 8G": "qsub -pe smp 2 -l mem_free=4096M -q gpu.q",
    },
}
DRIVERS = {"sharc": "460.32.03", "bessemer": "418.67", "stanage": "525.105.17"}


def read_preset(prefix, name):
    return tomllib.loads((prefix / f"share/gpurun/presets/{name}.toml").read_text())


@pytest.fixture
def prepare(gpurun, new_account):
    """A site that is yet to be added, and the options for that. Its ssh takes any host's name for
    the test cluster's."""

    def make(preset, host=None):
        settings = read_preset(gpurun.prefix, preset)
        site = ClusterSite(gpurun, new_account(), settings["scheduler"])
        site.ssh.config.write_text(site.ssh.config.read_text().replace("Host login", "Host *"))
        login = ["--ssh", f"{site.account.name}@{host or settings['hosts'][0]}"]
        site.options = [*login, "--ssh-config", site.ssh.config, "--work-dir", "~"]
        return site

    return make


def test_every_preset_is_tested_and_says_where_it_comes_from(prefix):
    files = list(prefix.glob("share/gpurun/presets/*.toml"))
    assert {file.stem for file in files} == set(REQUESTS)
    for file in files:
        text = file.read_text().replace("\n# ", " ")
        assert "documentation" in text and "untried on the live site" in text


@pytest.mark.parametrize("preset", REQUESTS)
def test_a_preset_is_offered_by_host_name_and_asks_as_documented(gpurun, prepare, preset):
    site, settings = prepare(preset), read_preset(gpurun.prefix, preset)
    terminal = gpurun.terminal("site", "add", "hpc", *site.options)
    screen = terminal.answer(r"Use its preset\?", "").finish().screen
    for text in (settings["title"], settings["documented"], "untried", *settings["advice"]):
        assert text in screen
    assert ("newer toolkit" in screen and DRIVERS[preset] in screen) == (preset in DRIVERS)

    script = gpurun.script("true")
    for options, request in REQUESTS[preset].items():
        assert asked_for(gpurun, script, *shlex.split(options)) == request


def test_an_offer_can_be_declined(gpurun, prepare):
    site = prepare("stanage")
    gpurun.terminal("site", "add", "hpc", *site.options).answer("Use its preset", "n").finish()
    assert asked_for(gpurun, "./probe") == "sbatch --gres=gpu:1 --partition=gpu"


def test_with_no_terminal_a_preset_is_named_but_not_taken(gpurun, prepare):
    site = prepare("wynton", "log2.wynton.ucsf.edu")
    assert 'preset = "wynton"' in gpurun("site", "add", "hpc", *site.options).err
    assert gpurun.json("site", "show")["settings"]["preset"] is None


def test_a_host_that_only_ends_alike_is_offered_nothing(gpurun, prepare):
    site = prepare("stanage", "not-stanage.shef.ac.uk.example")
    assert "preset" not in gpurun("site", "add", "hpc", *site.options).err


def test_an_unknown_preset_is_refused_with_the_names(gpurun):
    message = gpurun.refusal("site", "add", "hpc", "--preset", "stannage")
    assert all(name in message for name in REQUESTS)


def test_the_sites_own_file_goes_before_its_preset(gpurun, prepare):
    site = prepare("stanage", "login").add("--preset", "stanage")
    assert "qos" not in site.settings_file.read_text()
    site.configure(mem_per_gpu="1G", partition="small")
    request = "sbatch --gres=gpu:1 --mem=1024M --qos=gpu --partition=small"
    assert asked_for(gpurun, "./probe") == request
    site.configure(scheduler_args=[])
    assert "qos" not in asked_for(gpurun, "./probe")


@pytest.mark.parametrize("preset", ["sharc", "bessemer", "stanage", "wynton"])
def test_the_scheduler_takes_the_request_and_the_dated_driver_refuses_nothing(
    gpurun, prepare, cuda_probe, preset
):
    site = prepare(preset, "login").add("--preset", preset)
    install_gpus(site, model="a100")
    assert gpurun("submit", cuda_probe(12, *EVERY_GPU), "say", "hello").out == "hello\n"


def test_a_presets_scratch_folder_is_made_and_kept_private(gpurun, prepare):
    site = prepare("myriad")
    without_work_dir = site.options[:-2]
    gpurun.terminal("site", "add", "hpc", *without_work_dir).answer("Use its preset", "y").finish()
    assert (gpurun.state / "gateway.log").read_text().count("connected to") == 1
    assert (site.account.home / "Scratch").stat().st_mode & 0o777 == 0o700
    assert (site.account.home / "Scratch/.gpurun").stat().st_mode & 0o777 == 0o700


def test_a_presets_gpus_steer_but_do_not_refuse(gpurun, prepare, cuda_probe):
    prepare("myriad", "login").add("--preset", "myriad")
    assert "allow=L" in asked_for(gpurun, cuda_probe(12, *machine_code(80)))
    assert "gpu=1" in asked_for(gpurun, cuda_probe(12, *machine_code(90)))


def test_a_program_for_the_h100_goes_to_stanages_other_partition(gpurun, prepare, cuda_probe):
    prepare("stanage", "login").add("--preset", "stanage")
    assert "--partition=gpu-h100" in asked_for(gpurun, cuda_probe(12, *machine_code(90)))


def test_sercs_jobs_run_in_docker(gpurun, prepare):
    site = prepare("serc-dgx", "login").add("--preset", "serc-dgx")
    image = 'for word; do shift; [[ $word == nvidia/cuda:* ]] && break; echo "$word" >&2; done'
    site.account.add_command("docker", f'{image}; exec env -i "$@"')
    result = gpurun("submit", "./probe", "say", "hello", "--gpus", 2, "--partition", "gpu")
    assert result.out == "hello\n"
    options = result.program_err.splitlines()
    assert f'--gpus="device={gpurun.job()["visible_gpus"]}"' in options
    assert f"--volume={site.root}:{site.root}" in options
