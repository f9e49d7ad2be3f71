"""Whatever happens to a hold, each of its jobs runs at most once and the GPU is freed."""

import os
import signal
from subprocess import PIPE

import psutil
import pytest

from support.late import on_late
from support.mishaps import assert_is_a_whole_count, kill_gateway, kill_relay, kill_ssh
from support.sites import BOTH, on
from support.waiting import await_exit, crash, eventually, kill


def runner_of(pid):
    return psutil.Process(pid).parent()


@on(*BOTH)
def test_an_idle_hold_ends_while_the_laptop_is_off(gpurun, site):
    gate, runs = site.gate(), site.marks()
    job = gpurun.detach("./probe", "await", gate, "mark", runs, "say", "done", "--hold", "1s")
    kill_gateway(gpurun, site)
    gate.open()
    runs.wait()
    site.await_nothing_queued()
    assert gpurun("logs", "-f", job).out == "done\n"
    eventually(lambda: not gpurun.holds(), "the hold to be forgotten")


def test_jobs_that_wait_in_a_hold_run_while_the_laptop_is_off(gpurun, site):
    hold, gate, runs = gpurun.hold(), site.gate(), site.marks()
    jobs = [gpurun.detach("./probe", "await", gate, "mark", runs, "say", n) for n in range(3)]
    kill_gateway(gpurun, site)
    gate.open()
    await_exit(*runs.wait(3))
    assert [gpurun("logs", "-f", job).out for job in jobs] == ["0\n", "1\n", "2\n"]
    gpurun("submit", "./probe")
    assert (gpurun.job()["hold"], len(runs.pids())) == (hold["id"], 3)


@pytest.mark.parametrize(
    "site, mishap",
    [("sge-bash", kill_gateway), ("slurm-tcsh", kill_ssh), ("sge-bash-libssh2", kill_relay)],
    indirect=["site"],
)
def test_running_and_waiting_jobs_lose_nothing(gpurun, site, mishap):
    runs, gate = site.marks(), site.gate()
    gpurun("submit", "./probe", "mark", runs, "say", "earlier", "--hold", "5m")
    running = gpurun.start("submit", "./probe", "mark", runs, "count-until", gate).expect("\n5\n")
    waiting = gpurun.start("submit", "./probe", "mark", runs, "cat", "exit", 7, stdin=PIPE)
    waiting.expect("its turn", "err").send(b"before ")
    mishap(gpurun, site)
    waiting.send(b"after")
    waiting.process.stdin.close()
    running.expect(f"\n{len(running.out.split()) + 20}\n")
    gate.open()

    assert_is_a_whole_count(running.finish().out)
    assert waiting.finish(7).out == "before after"
    gpurun("submit", gpurun.script(f"echo $$ >>{runs}"))
    jobs = gpurun.json("ls")
    assert gpurun("logs", jobs[-1]["id"]).out == "earlier\n"
    assert ({job["hold"] for job in jobs}, len(runs.pids())) == ({gpurun.holds()[0]["id"]}, 4)


def test_a_job_that_reaches_a_hold_just_as_it_ends_runs_once(gpurun, site):
    first, runs = site.marks(), site.marks()
    gate = site.gate()
    job = gpurun.detach("./probe", "mark", first, "await", gate, "--hold", "1s")
    runner = runner_of(*first.wait())
    # With the relay stopped, the gateway takes the hold for alive after its runner has left.
    (relay,) = (child for child in gpurun.gateway().children() if "relay" in child.cmdline())
    relay.suspend()
    try:
        gate.open()
        await_exit(runner.pid)
        client = gpurun.start("submit", "./probe", "mark", runs, "say", "once")
        eventually(lambda: len(gpurun.json("ls")) == 2, "the job to be accepted")
        assert gpurun.job()["hold"] == gpurun.job(job)["hold"]
    finally:
        relay.resume()
    assert client.finish().out == "once\n"
    assert "has ended" in client.err
    assert (len(runs.pids()), gpurun.job(job)["state"]) == (1, "succeeded")


def test_jobs_that_race_a_release_each_run_once(gpurun, site):
    gpurun.hold()
    runs = site.marks()
    clients = [gpurun.start("submit", "./probe", "mark", runs, "say", n) for n in range(8)]
    runs.wait()
    gpurun("release")
    assert [client.finish().out for client in clients] == [f"{n}\n" for n in range(8)]
    assert len(runs.pids()) == 8
    eventually(lambda: not gpurun.holds(), "the hold to end")


@on(*BOTH)
def test_a_hold_cancelled_in_the_scheduler_passes_on_its_waiting_job(gpurun, site):
    runs = site.marks()
    running = gpurun.start("submit", "./probe", "say", "up", "hang", "--hold", "5m").expect("up")
    waiting = gpurun.start("submit", "./probe", "mark", runs, "say", "moved")
    waiting.expect("its turn", "err")
    site.scheduler.delete(*site.queued())

    assert "scheduler" in running.finish(None).err
    assert running.returncode - 128 in (signal.SIGTERM, signal.SIGUSR2)
    assert waiting.finish().out == "moved\n"
    assert "has ended" in waiting.err
    assert len(runs.pids()) == 1
    eventually(lambda: not gpurun.holds(), "the hold to be forgotten")


@on("slurm-bash")
def test_a_job_that_waits_for_a_queued_hold_survives_its_withdrawal(gpurun, site):
    first = gpurun.detach("./probe", "--hold", "5m", site.held)
    client = gpurun.start("submit", "./probe", "say", "ran").expect("still in the queue", "err")
    gpurun("cancel", first)
    assert client.finish().out == "ran\n"
    site.await_nothing_queued()


def test_a_killed_runner_leaves_no_job_running_or_called_a_success(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    runs = site.marks()
    job = gpurun.detach("./probe", "mark", runs, "hang", "--hold", "5m")
    kill(runner_of(*runs.wait()))
    gpurun("wait", job, status=125)
    assert gpurun.job(job)["state"] == "lost"
    await_exit(*runs.pids())
    eventually(lambda: not gpurun.holds(), "the hold to be forgotten")
    gpurun("submit", "./probe")


@on(*BOTH)
def test_jobs_that_wait_behind_a_killed_runner_go_elsewhere(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    gpurun.hold()
    begun, runs = site.marks(), site.marks()
    doomed = gpurun.detach("./probe", "mark", begun, "hang")
    waiting = [gpurun.detach("./probe", "mark", runs, "say", n) for n in range(2)]
    processes = [psutil.Process(*begun.wait()), *site.account.agents("run")]
    crash(*processes)

    assert [gpurun("logs", "-f", job).out for job in waiting] == ["0\n", "1\n"]
    assert "without a last word" in gpurun("wait", doomed, status=125).err
    assert (len(begun.pids()), len(runs.pids())) == (1, 2)


def test_a_job_is_not_run_again_if_its_records_died_with_the_node(gpurun, site):
    site.configure(query_interval="1s", file_delay="1s")
    gpurun.hold()
    gate, runs = site.gate(), site.marks()
    gpurun.await_job(gpurun.detach("./probe", "await", gate), state="running")
    job = gpurun.detach("./probe", "mark", runs, "hang")
    kill_gateway(gpurun, site)
    (journal,) = site.root.glob("allocations/*/out/0")
    size = journal.stat().st_size
    gate.open()
    runner = runner_of(*runs.wait())
    processes = [runner.parent(), runner, *runner.children()]
    crash(*processes)
    os.truncate(journal, size)

    assert "is lost" in gpurun("wait", job, status=125).err
    assert len(runs.pids()) == 1


def test_a_hold_keeps_nothing_of_the_jobs_that_it_has_run(gpurun, site):
    gpurun.hold()
    gate = site.gate()
    job = gpurun.await_job(gpurun.detach("./probe", "await", gate), state="running")
    assert list(site.root.glob("allocations/*/claim.*"))
    gate.open()
    gpurun("wait", job["id"])
    eventually(lambda: not list(site.root.glob("allocations/*/claim.*")), "its claim to go")


def edit_and_run_twice(gpurun):
    for number, options in enumerate([["--hold", "5m"], []]):
        script = gpurun.script(f"echo build {number}; echo {number} >>rows")
        assert gpurun("submit", script, *options).out == f"build {number}\n"
    assert gpurun.read("rows") == "0\n1\n"
    assert {job["hold"] for job in gpurun.json("ls")} == {gpurun.holds()[0]["id"]}
    gpurun("release")


@on("sge-tcsh")
def test_a_hold_works_with_the_direct_connection_off(gpurun, site):
    site.configure(direct=False)
    gpurun.stop_gateway()
    edit_and_run_twice(gpurun)
    assert site.queued() == []


@on_late("slurm-bash-direct", "sge-bash-blocked")
def test_a_hold_works_on_a_late_file_system(gpurun, late):
    late.folder.set_delay(0.5)
    edit_and_run_twice(gpurun)
    assert late.queued() == []


def test_a_notice_that_reaches_the_program_before_the_runner_is_the_schedulers(gpurun, site):
    runs = site.marks()
    client = gpurun.start("submit", "./probe", "mark", runs, "say", "up", "hang").expect("up")
    program = psutil.Process(*runs.pids())
    guard = runner_of(program.pid).parent()
    program.send_signal(signal.SIGUSR2)
    guard.send_signal(signal.SIGUSR2)

    assert "scheduler" in client.finish(128 + signal.SIGUSR2).err
