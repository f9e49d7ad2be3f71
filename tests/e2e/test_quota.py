"""A quota on NFS, which drops what is written and says so only at the next sync or close."""

import os

import pytest

from support.late import LateFolder, on_late
from support.waiting import eventually

PLENTY = 1 << 30
DIRECT, BLOCKED = "slurm-bash-direct", "sge-bash-blocked"


@pytest.fixture
def nfs(late):
    late.folder.set_delay(0)
    return late


def assert_names_the_quota(message, folder):
    assert str(folder.path) in message and "quota" in message


@on_late(DIRECT)
@pytest.mark.parametrize("room", [1 << 20, 3 << 20], ids=["upload", "job's copy"])
def test_no_program_is_run_that_was_cut_short(gpurun, nfs, room):
    runs = nfs.marks()
    with (gpurun.folder / "probe").open("ab") as program:
        program.write(os.urandom(2 << 20))
    nfs.folder.leave_room(room)
    assert_names_the_quota(gpurun.refusal("submit", "--bare", "./probe", "mark", runs), nfs.folder)
    assert runs.pids() == []
    nfs.await_nothing_queued()

    nfs.folder.leave_room(PLENTY)
    assert gpurun("submit", "--bare", "./probe", "say", "whole").out == "whole\n"


@on_late(DIRECT)
def test_a_job_that_prints_on_is_stopped(gpurun, nfs):
    client = gpurun.start("submit", "./probe", "count-until", nfs.gate()).expect("\n5\n")
    nfs.folder.leave_room(0)
    assert_names_the_quota(client.finish(125).err, nfs.folder)
    lines = client.out.splitlines()
    assert lines == [str(number) for number in range(len(lines))]


@on_late(BLOCKED)
def test_last_words_that_were_dropped_are_written_again_once_there_is_room(gpurun, nfs):
    gate, ends = nfs.gate(), nfs.marks()
    steps = ["say", "a", "await", gate, "say", "b", "mark", ends, "exit", 3]
    client = gpurun.start("submit", "./probe", *steps).expect("a\n")
    nfs.folder.leave_room(0)
    gate.open()
    ends.wait()
    eventually(nfs.folder.has_refused_a_sync, "the runner to hear of the quota")
    nfs.folder.leave_room(PLENTY)
    assert client.finish(3).out == "a\nb\n"


@on_late(DIRECT)
def test_a_hold_serves_again_once_there_is_room(gpurun, nfs):
    hold = gpurun.hold()
    nfs.folder.leave_room(0)
    assert_names_the_quota(gpurun.refusal("submit", "./probe"), nfs.folder)
    nfs.folder.leave_room(PLENTY)

    def serves():
        return gpurun("submit", "./probe", "say", "again", status=None).out == "again\n"

    eventually(serves, "a job to run")
    gpurun("wait", gpurun.detach("./probe"))
    assert gpurun.job()["hold"] == hold["id"]


@on_late(DIRECT)
def test_jobs_run_again_after_a_flood_has_met_the_quota_in_a_hold(gpurun, nfs):
    gate = nfs.gate()
    flood = ["say", "a", "await", gate, "stdout", "/dev/zero"]
    client = gpurun.start("submit", "--hold", "5m", "./probe", *flood).expect("a\n")
    nfs.folder.leave_room(0)
    gate.open()
    client.finish(125)
    nfs.folder.leave_room(PLENTY)
    eventually(lambda: gpurun("submit", "./probe", status=None).returncode == 0, "a job to run")


def test_a_result_that_does_not_fit_replaces_nothing(gpurun, site, new_account):
    folder = LateFolder(new_account())
    try:
        gpurun.folder = folder.path
        gpurun.write("rows", "old\n")
        script = gpurun.script("seq 1000 >>rows")
        folder.leave_room(0)
        assert "quota" in gpurun("submit", script, status=125).err
        assert gpurun.read("rows") == "old\n"

        folder.leave_room(PLENTY)
        gpurun("fetch", "last")
        assert gpurun.read("rows").endswith("\n1000\n")
        gpurun.close()
    finally:
        folder.close()
