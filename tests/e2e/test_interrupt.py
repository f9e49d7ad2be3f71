"""Ctrl-C, and a client that dies."""

import os
import signal
from subprocess import PIPE

import psutil
import pytest

from support.sites import BOTH, on
from support.waiting import await_exit, eventually, is_alive

INTERRUPTED = 128 + signal.SIGINT
KILLED = 128 + signal.SIGKILL


@on("local", *BOTH)
def test_ctrl_c_interrupts_the_program(gpurun, site):
    runs = site.marks()
    terminal = gpurun.terminal("submit", "./probe", "mark", runs, "say", "ready", "hang")
    terminal.expect("ready")
    terminal.sendintr()
    terminal.finish(INTERRUPTED)
    assert not is_alive(*runs.pids())
    site.await_nothing_queued()


def test_ctrl_c_ends_the_shells_loop_as_it_would_for_the_program(gpurun, site):
    loop = "for turn in first second; do gpurun run ./probe say $turn hang; done"
    terminal = gpurun.shell(loop, terminal=True)
    terminal.expect("first")
    terminal.sendintr()
    terminal.finish(INTERRUPTED)
    assert len(gpurun.json("ls")) == 1


def test_ctrl_c_is_heard_while_an_input_is_read(gpurun, site):
    os.truncate(huge := gpurun.write(gpurun.root / "huge", ""), 1 << 40)
    client = gpurun.start("submit", "./probe", "--in", huge)
    process = psutil.Process(client.process.pid)
    eventually(lambda: str(huge) in (file.path for file in process.open_files()), "the reading")
    process.send_signal(signal.SIGINT)
    client.finish(INTERRUPTED)


def test_ctrl_c_leaves_no_part_of_a_result(gpurun, site):
    client = gpurun.start("submit", gpurun.script("truncate -s 1000M large"))
    eventually(lambda: list(gpurun.folder.glob(".gpurun-partial-*")), "the fetch to begin")
    client.process.send_signal(signal.SIGINT)
    client.finish(None)
    assert list(gpurun.folder.glob(".gpurun-partial-*")) == []


def test_a_program_may_handle_ctrl_c_and_finish(gpurun, site):
    gate = site.gate()
    steps = ["catch", signal.SIGINT.value, "say", "ready", "await", gate, "say", "saved"]
    terminal = gpurun.terminal("submit", "./probe", *steps)
    terminal.expect("ready")
    terminal.sendintr()
    terminal.expect("caught")
    gate.open()
    assert "saved" in terminal.finish(0).screen
    assert gpurun.job()["state"] == "succeeded"


@on("local", "sge-tcsh")
def test_a_second_ctrl_c_kills_the_program(gpurun, site):
    runs = site.marks()
    steps = ["catch", signal.SIGINT.value, "ignore", signal.SIGTERM.value, "mark", runs]
    terminal = gpurun.terminal("submit", "./probe", *steps, "say", "ready", "hang")
    terminal.expect("ready")
    terminal.sendintr()
    terminal.expect("caught")
    terminal.sendintr()
    terminal.finish(KILLED)
    await_exit(*runs.pids())
    gpurun.await_job(state="cancelled")


@on(*BOTH)
def test_ctrl_c_cancels_a_queued_job(gpurun, site):
    terminal = gpurun.terminal("submit", "./probe", site.held)
    terminal.expect("queued")
    terminal.sendintr()
    terminal.finish(INTERRUPTED)
    assert gpurun.job()["state"] == "cancelled"
    assert site.queued() == []


@pytest.mark.parametrize("command", [["logs", "-f"], ["wait"]], ids=" ".join)
def test_ctrl_c_only_detaches_a_follower(gpurun, site, command):
    gate = site.gate()
    job = gpurun.detach("./probe", "await", gate)
    gpurun.await_job(job, state="running")
    terminal = gpurun.terminal(*command, job)
    eventually(lambda: psutil.Process(terminal.pid).connections("unix"), "it to connect")
    terminal.sendintr()
    terminal.finish(INTERRUPTED)
    gate.open()
    gpurun("wait", job)


@on("local", "slurm-bash")
def test_a_submitted_job_outlives_its_client_with_stdin_at_its_end(gpurun, site):
    client = gpurun.start("submit", "./probe", "cat", "say", "end", stdin=PIPE)
    client.send(b"start\n")
    client.expect("start\n").process.kill()
    gpurun("wait", "last")
    assert gpurun("logs", "last").out == "start\nend\n"


@on("local", "sge-bash")
def test_a_run_job_is_cancelled_when_its_client_dies(gpurun, site):
    runs = site.marks()
    client = gpurun.start("run", "./probe", "mark", runs, "hang")
    pids = runs.wait()
    client.process.kill()
    gpurun.await_job(state="cancelled")
    assert not is_alive(*pids)
    site.await_nothing_queued()


@on("slurm-bash")
def test_a_queued_run_job_is_cancelled_when_its_client_dies(gpurun, site):
    client = gpurun.start("run", site.held, "./probe")
    gpurun.await_job(state="queued")
    client.process.kill()
    gpurun.await_job(state="cancelled")
    assert site.queued() == []


def test_closing_the_terminal_leaves_the_job_and_the_gateway_that_it_started(gpurun, site):
    gate = site.gate()
    terminal = gpurun.terminal("submit", "./probe", "say", "ready", "await", gate, "say", "end")
    terminal.expect("ready")
    gateway = gpurun.gateway()
    terminal.ptyproc.fileobj.close()  # close() would send SIGINT to a client that is slow to go
    await_exit(terminal.pid)
    gate.open()
    assert gpurun("logs", "-f", "last").out == "ready\nend\n"
    assert gpurun.gateway() == gateway


@on("slurm-bash")
def test_ctrl_c_during_the_upload_leaves_no_job_in_the_queue(gpurun, site):
    relay = site.account.relay()
    relay.suspend()
    terminal = gpurun.terminal("submit", "./probe", site.held)
    gpurun.await_job(state="staging")
    terminal.sendintr()
    relay.resume()
    terminal.finish(INTERRUPTED)
    assert site.queued() == []
