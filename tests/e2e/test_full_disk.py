"""A full work folder is named as the cause, and nothing half-written is used."""

import os

import psutil
import pytest

from support.cluster import administer
from support.sites import ClusterSite
from support.waiting import crash, eventually


@pytest.fixture
def site(gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), "slurm")
    site.disk = site.account.home / "disk"
    site.disk.mkdir()
    administer("mount", "-t", "tmpfs", "disk", site.disk)
    yield site.add("--work-dir", site.disk)
    administer("umount", "--lazy", site.disk)


def leave_room(site, size):
    status = os.statvfs(site.disk)
    used = (status.f_blocks - status.f_bfree) * status.f_frsize
    administer("mount", "-o", f"remount,size={used + size}", site.disk)


def test_during_the_upload(gpurun, site):
    with (gpurun.folder / "probe").open("ab") as program:
        program.write(os.urandom(8 << 20))
    leave_room(site, 4 << 20)
    message = gpurun.refusal("submit", "./probe", "say", "whole")
    assert str(site.disk) in message and "No space" in message
    assert site.queued() == []

    leave_room(site, 64 << 20)
    assert gpurun("submit", "./probe", "say", "whole").out == "whole\n"


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "journal"])
def test_while_the_job_is_queued(gpurun, site, direct):
    """Without the direct connection, the cause can be told only once there is room again."""
    site.configure(direct=direct)
    job = gpurun.detach("./probe", site.held)
    leave_room(site, 0)
    site.scheduler.release(*site.queued())
    if not direct:
        eventually(lambda: list(site.disk.glob(".gpurun/allocations/*/out/0")), "a try to write")
        leave_room(site, 64 << 20)
    gpurun("wait", job, status=None)
    ended = gpurun.job(job)
    assert "No space" in ended["reason"] or (not direct and ended["state"] == "succeeded")


def test_in_mid_run(gpurun, site):
    site.configure(query_interval="1s", file_delay="2s")
    gate, data = site.gate(), os.urandom(8 << 20)
    steps = ["say", "a", "await", gate, "stdout", site.file(data)]
    client = gpurun.start("submit", "./probe", *steps).expect("a\n")
    leave_room(site, 64 << 10)
    gate.open()
    client.finish(125)
    assert str(site.disk) in client.err and "No space" in client.err
    is_a_true_beginning = (b"a\n" + data).startswith(client.stdout)
    assert is_a_true_beginning


def test_with_no_room_for_a_claim_a_dead_holds_jobs_still_end(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    gpurun.hold()
    runs = site.marks()
    jobs = [gpurun.detach("./probe", "mark", runs, "hang") for _ in range(2)]
    processes = [psutil.Process(*runs.wait()), *site.account.agents("run")]
    status = os.statvfs(site.disk)
    administer("mount", "-o", f"remount,nr_inodes={status.f_files - status.f_ffree}", site.disk)
    crash(*processes)
    for job in jobs:
        assert "is lost" in gpurun("wait", job, status=125).err


def test_under_the_gateway_as_a_job_ends(gpurun, new_account):
    gpurun.state.mkdir(parents=True)
    administer("mount", "-t", "tmpfs", "-o", "size=32m,mode=700", "disk", gpurun.state)
    try:
        gate = ClusterSite(gpurun, new_account(), "slurm").add().gate()
        script = gpurun.script(f"echo a; until [ -e {gate} ]; do sleep .1; done; echo 42 >answer")
        client = gpurun.start("submit", script).expect("a\n")
        administer("dd", "if=/dev/zero", f"of={gpurun.state}/filler", check=False)
        gate.open()
        eventually(lambda: "disk is full" in str(gpurun.job("1")), "the full disk to be noticed")
        (gpurun.state / "filler").unlink()
        client.finish()
        assert (gpurun.folder / "answer").read_text() == "42\n"
    finally:
        gpurun.close()
        administer("umount", "--lazy", gpurun.state)
