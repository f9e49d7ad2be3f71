"""A newer gpurun takes over from an older one that is still running, and no job is lost."""

import shutil

import pytest

from support.sites import ClusterSite
from support.waiting import await_exit

OLD = "0.0.9"


@pytest.fixture
def upgrade(gpurun, prefix):
    """Makes `gpurun` an older release: the same programs, with another number and agent."""
    version = gpurun("--version").out.split()[-1]
    gpurun.prefix = shutil.copytree(prefix, gpurun.root / "installed")
    for program in gpurun.prefix.glob("bin/*"):
        program.write_bytes(
            program.read_bytes().replace(f"{version}\0".encode(), f"{OLD}\0".encode())
        )
    for agent in gpurun.prefix.glob("libexec/gpurun/gpurun-agent-*"):
        agent.write_bytes(agent.read_bytes() + b"older")

    def install_over_it():
        assert gpurun.json("gateway", "status")["version"] == OLD
        shutil.rmtree(gpurun.prefix)
        shutil.copytree(prefix, gpurun.prefix)
        return version

    return install_over_it


def test_a_newer_client_restarts_its_gateway_and_passes_over_an_older_hold(
    upgrade, gpurun, new_account
):
    site = ClusterSite(gpurun, new_account(), "slurm").add()
    gate, old = site.gate(), gpurun.gateway()
    job = gpurun.start("run", "--hold", "5m", "./probe", "say", "old", "await", gate, "say", "end")
    job.expect("old")

    version = upgrade()
    newer = gpurun("submit", "./probe", "say", "new")
    assert newer.out == "new\n" and "restarting your gateway" in newer.err
    assert "another release" in newer.err and gpurun.job()["hold"] is None
    await_exit(old.pid)
    assert gpurun.json("gateway", "status")["version"] == version
    assert len(list(site.root.glob("agents/*"))) == 2
    gate.open()
    assert job.finish().out == "old\nend\n"


def test_a_groups_older_gateway_says_what_to_do(upgrade, group):
    alice = group.member("alice")
    job = alice.detach("./probe", "say", "kept")
    upgrade()
    assert "administrator has to upgrade and restart" in alice.refusal("ls")
    group.restart()
    alice("site", "login")
    assert alice("logs", "-f", job).out == "kept\n"
