"""`gpurun doctor` stops at the first step that fails, and says how to mend it."""

import json

from support.cuda import install_nvcc, remove_nvcc
from support.nodes import install_gpus, remove_toolkits
from support.sites import on

STEPS = "toolkit settings gateway site login scheduler node compiler device".split()


def examine(gpurun, failing, *options):
    """What it says of each step, given that it must stop at this one."""
    findings = json.loads(gpurun("doctor", "--json", *options, status=125).stdout)
    assert [finding["step"] for finding in findings] == STEPS[: STEPS.index(failing) + 1]
    assert [finding["step"] for finding in findings if finding["health"] == "failed"] == [failing]
    return {finding["step"]: finding["detail"] for finding in findings}


def test_a_mistake_in_the_settings(gpurun):
    remove_nvcc(gpurun)
    gpurun.write("gpurun.toml", "gpus = 1\ngups = 2\n")
    said = examine(gpurun, "settings")
    assert "line 2" in said["settings"] and "gups" in said["settings"]
    assert "no nvcc" in said["toolkit"]
    assert gpurun("doctor", status=125).out.splitlines()[-1].split()[:2] == ["failed", "settings"]


def test_a_gateway_that_cannot_start(gpurun):
    gpurun.write(gpurun.state, "not a folder")
    assert str(gpurun.state) in examine(gpurun, "gateway")["gateway"]


def test_a_site_that_was_never_added(gpurun):
    assert "gpurun site add hpc" in examine(gpurun, "site", "--site", "hpc")["site"]


@on("slurm-bash")
def test_a_key_that_the_site_does_not_take(gpurun, site):
    gpurun.stop_gateway()
    site.account.write(".ssh/authorized_keys", "")
    assert "Permission denied" in examine(gpurun, "login")["login"]


@on("sge-bash")
def test_a_work_folder_that_cannot_be_written(gpurun, site):
    site.configure(work_dir="/usr/share")
    said = examine(gpurun, "login")["login"]
    assert "/usr/share" in said and "work_dir" in said


@on("slurm-bash")
def test_a_scheduler_that_does_not_answer(gpurun, site):
    site.account.add_command("sinfo", "echo 'Unable to contact slurm controller' >&2; exit 1")
    said = examine(gpurun, "scheduler")["scheduler"]
    assert "Unable to contact slurm controller" in said


@on("slurm-bash")
def test_a_request_that_the_scheduler_rejects(gpurun, site):
    site.configure(mem_per_gpu="900G")
    assert "--mem" in examine(gpurun, "node")["node"]


@on("local", "sge-bash")
def test_a_node_without_a_gpu(gpurun, site):
    said = examine(gpurun, "node")["node"]
    assert "no NVIDIA GPU" in said
    assert ("gpurun site add" if site.name == "local" else "--partition") in said


@on("sge-bash")
def test_no_compiler_that_suits_the_node(gpurun, site):
    install_gpus(site, "11.2", "k80")
    install_nvcc(gpurun, 13)
    remove_toolkits(site)
    said = examine(gpurun, "device")
    assert "nvcc 13.0" in said["toolkit"] and "Tesla K80" in said["node"]
    assert "too new" in said["compiler"] and "--module" in said["device"]


@on("slurm-tcsh")
def test_a_gpu_that_is_listed_but_runs_no_kernel(gpurun, site):
    install_gpus(site)
    install_nvcc(gpurun, 12)
    remove_toolkits(site)
    said = examine(gpurun, "device")
    assert "code=sm_80" in said["compiler"]
    assert "CUDA says" in said["device"]
    assert gpurun.json("ls") == []
