"""Cancel ends the whole process tree, and is confirmed with the scheduler."""

import psutil
import pytest

from support.sites import BOTH, on
from support.waiting import await_exit, eventually, is_alive, kill


def stubborn_tree(gpurun, site, marks):
    """A script, its child and an orphan in a session of its own; all three ignore SIGTERM."""
    probe = site.file((gpurun.folder / "probe").read_bytes())
    return gpurun.script(
        f"""trap '' TERM INT HUP USR1 USR2
        echo before
        (setsid {probe} mark {marks} hang </dev/null &>/dev/null &)
        {probe} mark {marks} hang &
        echo $$ >>{marks}
        wait"""
    )


@on("local", *BOTH)
def test_cancel_ends_a_tree_that_ignores_sigterm(gpurun, site):
    marks = site.marks()
    job = gpurun.detach(stubborn_tree(gpurun, site, marks))
    pids = marks.wait(3)
    gpurun("cancel", job)
    assert not any(map(is_alive, pids))
    assert site.queued() == []
    assert gpurun.job(job)["state"] == "cancelled"
    assert gpurun("logs", job).out == "before\n"


@on("local", "sge-tcsh")
def test_a_cancelled_program_can_say_its_last_words(gpurun, site):
    script = gpurun.script("trap 'echo saved; exit 0' TERM; echo ready; sleep 300 & wait")
    client = gpurun.start("submit", script).expect("ready")
    gpurun("cancel", "last")
    assert client.finish(None).returncode != 0
    assert client.out == "ready\nsaved\n"
    assert "cancelled" in client.err


@on(*BOTH)
def test_cancel_takes_a_job_out_of_the_queue(gpurun, site):
    job = gpurun.detach("./probe", site.held)
    assert site.queued() == [gpurun.job(job)["scheduler_id"]]
    gpurun("cancel", job)
    assert site.queued() == []
    assert gpurun.job(job)["state"] == "cancelled"
    assert gpurun("wait", job, status=None).returncode != 0
    eventually(lambda: not list(site.root.glob("allocations/*")), "the allocation to be removed")


def test_cancel_leaves_an_ended_job_as_it_is(gpurun, site):
    gpurun("submit", "./probe")
    gpurun("cancel", "last", status=None)
    assert gpurun.job()["state"] == "succeeded"


@on(*BOTH)
def test_a_running_job_that_the_scheduler_deletes_ends_whole(gpurun, site):
    marks = site.marks()
    client = gpurun.start("submit", stubborn_tree(gpurun, site, marks))
    pids = marks.wait(3)
    site.scheduler.delete(gpurun.await_job(state="running")["scheduler_id"])
    assert client.finish(None).returncode != 0
    assert client.out == "before\n"
    assert gpurun.job()["state"] == "cancelled"
    assert not any(map(is_alive, pids))


@on(*BOTH)
def test_a_queued_job_that_the_scheduler_deletes_is_not_waited_for(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    client = gpurun.start("submit", "./probe", site.held)
    site.scheduler.delete(gpurun.await_job(state="queued")["scheduler_id"])
    assert client.finish(None).returncode != 0
    job = gpurun.job()
    assert job["state"] in ("cancelled", "failed", "lost") and job["reason"]


@on(*BOTH)
def test_a_job_whose_node_crashes_ends_with_a_reason(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    runs = site.marks()
    client = gpurun.start("submit", "./probe", "mark", runs, "say", "a", "hang").expect("a\n")
    crashed = [*site.account.agents("run"), *map(psutil.Process, runs.pids())]
    for process in crashed:
        process.suspend()  # so that none can react to the end of another
    kill(*crashed)
    client.finish(125)
    job = gpurun.job()
    assert job["state"] in ("failed", "lost") and job["reason"]
    assert len(runs.pids()) == 1
    site.await_nothing_queued()


@on("slurm-bash")
@pytest.mark.parametrize("half", [0, 1], ids=["outer", "inner"])
def test_a_killed_runner_takes_the_jobs_processes_with_it(gpurun, site, half):
    site.configure(query_interval="1s", file_delay="1s")
    marks = site.marks()
    client = gpurun.start("submit", stubborn_tree(gpurun, site, marks))
    pids = marks.wait(3)
    runners = site.account.agents("run")
    kill(sorted(runners, key=lambda runner: runner.parent() in runners)[half])
    client.finish(125)
    assert gpurun.job()["state"] in ("failed", "lost")
    await_exit(*pids)
