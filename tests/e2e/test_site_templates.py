"""Sites are described in TOML alone. The worked examples are read from docs/sites.md."""

import re
import shlex
from pathlib import Path

import pytest

from support.api import description
from support.nodes import count_submissions, describe_nodes
from support.requests import asked_for
from support.sites import ClusterSite, on

MANUAL = (Path(__file__).parents[2] / "docs/sites.md").read_text()
EXAMPLES = dict(re.findall(r"(?s)### ([^\n]+).*?```toml\n(.*?)```", MANUAL.split("\n## ")[-1]))

REQUESTS = {
    "CSCS Daint": {
        "--gpus 4": "sbatch --gpus-per-task=4 --uenv=prgenv-gnu/25.6:v1 --view=modules"
        " --partition=normal --account=PROJECT"
    },
    "KU Leuven wICE": {
        "": "sbatch --gpus-per-node=1 --partition=gpu_a100 --account=PROJECT --clusters=wice"
    },
    "GPUs as a ratio to cores": {
        "": "qsub -l gpus=1.000",
        "--cpus 3": "qsub -l gpus=0.333 -pe omp 3",
        "--cpus 3 --gpus 2": "qsub -l gpus=0.666 -pe omp 3",
    },
    "A private queue": {"": "qsub -l gpu=1 -l rmem=13312M -q rse.q -P rse"},
    "Plain paths": {"": "sbatch --gres=gpu:1 --partition=gpu"},
    "Spack": {"": "sbatch --gres=gpu:1 --partition=gpu"},
}


def test_the_manual_has_every_key_and_no_untested_example():
    keys = description()["components"]["schemas"]["SiteSettings"]["properties"]
    assert [key for key in keys if not re.search(rf"(?m)^\|[^|]*`{key}`", MANUAL)] == []
    assert set(EXAMPLES) == set(REQUESTS)


@pytest.mark.parametrize("title", REQUESTS)
def test_the_manuals_example_asks_as_the_site_wants(gpurun, new_account, title):
    site = ClusterSite(gpurun, new_account(), "slurm")
    site.account.add_to_profile("export SCRATCH=~/scratch VSC_SCRATCH=~/scratch")
    login = f'ssh = "{site.ssh.destination}"\nssh_config = "{site.ssh.config}"'
    example, replaced = re.subn(r"(?m)^ssh = .*", login, EXAMPLES[title])
    assert replaced == 1
    gpurun.write(site.settings_file, example + ('work_dir = "~"' if "preset" in example else ""))
    for options, request in REQUESTS[title].items():
        assert asked_for(gpurun, gpurun.script("true"), *shlex.split(options)) == request


@on("slurm-bash")
def test_add_works_out_slurms_gpu_partition(gpurun, site):
    assert asked_for(gpurun, "./probe") == "sbatch --gres=gpu:1 --partition=gpu"


@on("sge-bash")
def test_add_works_out_grid_engines_resources_which_count_per_core(gpurun, site):
    options = ["--gpus", 4, "--cpus", 2, "--mem", "8G"]
    assert asked_for(gpurun, "./probe", *options) == "qsub -l gpu=2 -pe smp 2 -l rmem=4096M"
    assert gpurun("submit", "./probe", "env", "NSLOTS", *options).out == "2\n"
    assert "per core" in gpurun.refusal("submit", "./probe", "--cpus", 4)


def test_add_takes_a_slot_for_a_gpu_where_there_is_no_such_resource(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "sge")
    site.account.add_command("qconf", '/usr/bin/qconf "$@" | grep -v "^gpu "')
    site.add()
    assert asked_for(gpurun, "./probe", "--gpus", 2) == "qsub -pe smp 2 -q gpu.q"
    assert "--cpus" in gpurun.refusal("submit", "--dry-run", "./probe", "--cpus", 4)


@on("slurm-tcsh")
def test_memory_and_cpus_follow_the_gpus_unless_they_are_given(gpurun, site):
    site.configure(cpus_per_gpu=3, mem_per_gpu="2G", gpu_request=["--gpus-per-task={gpus}"])
    show = ["./probe", "env", "SLURM_CPUS_PER_TASK", "env", "SLURM_MEM_PER_NODE"]
    assert gpurun("submit", *show, "--gpus", 2).out == "6\n4096\n"
    assert "--cpus-per-task=2 --mem=1024M" in asked_for(gpurun, *show, "--cpus", 2, "--mem", "1G")


@on("slurm-bash")
def test_query_arguments_reach_every_slurm_command(gpurun, site):
    log = site.account.write("calls", "")
    for name in ("sbatch", "squeue", "scancel"):
        without = 'for a; do shift; [[ $a == --clusters=wice ]] || set -- "$@" "$a"; done'
        body = f'echo {name} "$@" >>{log}; {without}; exec /usr/bin/{name} "$@"'
        site.account.add_command(name, body)
    site.configure(query_args=["--clusters=wice"])
    gpurun("cancel", gpurun.detach("./probe", site.held))
    site.await_nothing_queued()
    calls = [line.split() for line in log.read_text().splitlines()]
    assert {call[0] for call in calls} == {"sbatch", "squeue", "scancel"}
    assert all("--clusters=wice" in call for call in calls)


@on("slurm-bash")
def test_a_partition_can_have_a_submit_command_of_its_own(gpurun, site):
    for name in ("ghbatch", "sitebatch"):
        site.account.add_command(name, f'SUBMITTED_BY={name} exec /usr/bin/sbatch "$@"')
    site.configure(submit_command=["sitebatch"])
    describe_nodes(site, {"partition": "small", "submit_command": ["ghbatch"]})
    show = ["submit", "./probe", "env", "SUBMITTED_BY"]
    assert gpurun(*show).out == "sitebatch\n"
    assert gpurun(*show, "--partition", "small").out == "ghbatch\n"


@on("slurm-bash")
def test_a_site_that_drops_the_submitters_environment_still_runs_jobs(gpurun, site):
    site.configure(scheduler_args=["--export=NONE"], setup=["module load CUDA/12.4.0"])
    assert gpurun("submit", "./probe", "env", "CUDA_HOME").out.endswith("/12.4.0\n")


@on("sge-bash")
def test_a_request_that_the_site_cannot_express_queues_nothing(gpurun, site):
    submissions = count_submissions(site)
    assert "gpu_type_request" in gpurun.refusal("submit", "./probe", "--gpu-type", "a100")
    site.configure(gpu_request=["-l", "gpu={gpu}"], cpu_request=[])
    message = gpurun.refusal("submit", "./probe")
    assert "{gpu}" in message and "gpus_per_cpu" in message
    assert "--cpus" in gpurun.refusal("submit", "./probe", "--gpus", 0, "--cpus", 2)
    assert submissions() == 0


def test_a_sites_file_from_windows_is_read_and_a_wrong_key_is_named(gpurun):
    file = gpurun.home / "sites/box.toml"
    lines = ['\ufeffscheduler = "local"', "[[nodes]]", 'gpu = "A100"']
    gpurun.write(file, "\r\n".join(lines))
    assert gpurun.json("site", "show")["settings"]["nodes"][0]["gpu"] == "A100"
    gpurun.write(file, "\r\n".join([*lines, 'drivre = "525"']))
    message = gpurun.refusal("site", "show")
    assert "box.toml, line 4" in message and "drivre" in message


def test_memory_can_be_asked_for_where_it_is_only_a_load_value(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "sge")
    site.account.add_command("qconf", '/usr/bin/qconf "$@" | grep -v "^rmem "')
    site.add()
    assert gpurun("submit", "./probe", "say", "hi", "--mem", "10M").out == "hi\n"
    assert "--mem" in gpurun.refusal("submit", "./probe", "--mem", "9000G")


def test_add_takes_a_hidden_partition_by_name(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "slurm")
    hiding = '[[ $* == *--all* ]] && exec /usr/bin/sinfo "$@"; /usr/bin/sinfo "$@" | grep -v ^small'
    site.account.add_command("sinfo", hiding)
    site.add("--partition", "small")


def test_add_works_around_sync_in_sge_request(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "sge")
    site.account.write(".sge_request", "-sync y\n")
    site.add()
    submissions = count_submissions(site)
    gpurun("cancel", gpurun.detach("./probe", site.held))
    site.await_nothing_queued()
    assert gpurun("submit", "./probe", "say", "hi", "exit", 3, status=3).out == "hi\n"
    assert submissions() == 2


@on("sge-bash")
@pytest.mark.parametrize("defaults", ["-now y", "-h"])
def test_a_waiting_job_can_be_cancelled_whatever_sge_request_says(gpurun, site, defaults):
    site.account.write(".sge_request", f"{defaults}\n")
    job = gpurun.detach("./probe", site.held)
    assert gpurun.job(job)["state"] == "queued"
    gpurun("cancel", job)
    site.await_nothing_queued()


@on("sge-bash")
@pytest.mark.parametrize(
    "defaults", ["-b y -shell n", "-t 1-3", "-t 1-3 -tc 1", "-j n -r y -V -cwd -pty y -soft"]
)
def test_a_job_runs_once_whatever_sge_request_says(gpurun, site, defaults):
    site.account.write(".sge_request", f"{defaults}\n")
    submissions = count_submissions(site)
    runs = site.account.write("runs", "")
    gpurun("submit", gpurun.script(f"echo ran >>{runs}"))
    site.await_nothing_queued()
    assert (runs.read_text(), submissions()) == ("ran\n", 1)


@on("sge-bash")
def test_now_uses_qrsh_whatever_sge_request_says(gpurun, site):
    site.account.write(".sge_request", "-b n -now n\n")
    site.account.add_command("qsub", "exit 1")
    assert gpurun("submit", "./probe", "say", "hi", "--now").out == "hi\n"


@on("sge-bash")
def test_verify_in_sge_request_is_named_and_can_be_cleared(gpurun, site):
    site.account.write(".sge_request", "-verify -h\n")
    assert "take -verify out of your .sge_request" in gpurun.refusal("submit", "./probe")
    site.configure(submit_command=["qsub", "-clear"])
    assert gpurun("submit", "./probe", "say", "hi").out == "hi\n"
