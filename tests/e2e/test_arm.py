"""Each machine starts the agent for its own CPU. aarch64 ones run under qemu-user."""

import subprocess

import pytest

from support.cuda import PROBE, install_nvcc
from support.nodes import (
    add_arm_entrance,
    count_submissions,
    describe_nodes,
    install_gpus,
    intercept_submissions,
)
from support.sites import ClusterSite, on


@pytest.fixture
def arm_nodes(site):
    add_arm_entrance(site)
    intercept_submissions(site)


def emulated(processes):
    return [process.exe().endswith("qemu-aarch64") for process in processes]


def agent_processes(site, role):
    """qemu puts the program's path before its arguments."""
    return [process for process in site.account.processes() if role in process.info["cmdline"][1:3]]


@on("slurm-bash")
def test_an_aarch64_node_runs_an_aarch64_program(gpurun, site, arm_nodes):
    build = ["aarch64-linux-gnu-gcc", "-static", PROBE, "-o", gpurun.folder / "arm"]
    subprocess.run(build, check=True)
    gate = site.gate()
    steps = ["say", "hello", "await", gate, "warn", "apart", "exit", 3]
    client = gpurun.start("submit", "./arm", *steps).expect("hello\n")
    assert set(emulated(agent_processes(site, "run"))) == {True}
    assert set(emulated(agent_processes(site, "relay"))) == {False}
    gate.open()
    # Before it, the emulator's own loader complains of the aarch64 library in LD_PRELOAD.
    assert client.finish(3).program_err.endswith("apart\n")


@on("slurm-bash")
def test_an_x86_64_program_is_refused_and_source_goes_to_the_node(gpurun, site, arm_nodes):
    install_gpus(site)
    site.configure(partition="small")
    describe_nodes(site, {"partition": "small"})
    gpurun("site", "probe")
    submissions = count_submissions(site)
    message = gpurun.refusal("submit", "./probe")
    assert "x86_64" in message and "aarch64" in message and "gpurun submit FILE.cu" in message
    assert submissions() == 0
    assert [path for path in gpurun.state.glob("blobs/**/*") if path.is_file()] == []

    nvcc = install_nvcc(gpurun, 12)
    gpurun.write("k.cu", "int main() {}")
    assert "compiled on the node" in gpurun("submit", "--dry-run", "k.cu").err
    assert nvcc.compilations() == []


def test_an_aarch64_login_node_runs_the_relay(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "slurm")
    enter = f'exec {add_arm_entrance(site)} /bin/sh -c "$BASH_EXECUTION_STRING"'
    site.account.write(".bashrc", enter)
    site.add()
    assert gpurun("submit", "./probe", "say", "hello").out == "hello\n"
    assert set(emulated(agent_processes(site, "relay"))) == {True}


@on("slurm-bash")
def test_a_ppc64le_node_is_said_to_be_unsupported(gpurun, site):
    site.account.add_command("uname", "echo ppc64le")
    message = gpurun.refusal("submit", "./probe")
    assert "no agent" in message and "ppc64le" in message


def test_a_ppc64le_login_node_is_said_to_be_unsupported(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "slurm")
    site.account.add_command("uname", "echo ppc64le")
    site.account.write(".bashrc", "PATH=~/bin:$PATH")
    message = gpurun.refusal("site", "add", "hpc", *site.options)
    assert "ppc64le" in message and "only x86_64 and aarch64" in message
