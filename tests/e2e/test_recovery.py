"""Losing the gateway, the SSH link or the relay loses no job and no byte, and repeats nothing."""

import hashlib
import os
from subprocess import PIPE

import pytest

from support.mishaps import (
    assert_is_a_whole_count,
    kill_gateway,
    kill_relay,
    kill_ssh,
    stop_gateway,
)
from support.sites import BOTH, on
from support.waiting import await_exit, eventually, kill


@pytest.mark.parametrize(
    "site, mishap",
    [
        ("local", kill_gateway),
        ("slurm-bash", kill_gateway),
        ("sge-tcsh", stop_gateway),
        ("slurm-tcsh", kill_ssh),
        ("sge-bash", kill_relay),
        ("slurm-bash-libssh2", kill_relay),
        ("sge-bash-child", kill_relay),
    ],
    indirect=["site"],
)
def test_a_followed_job_loses_nothing(gpurun, site, mishap):
    runs, gate = site.marks(), site.gate()
    client = gpurun.start("submit", "./probe", "mark", runs, "count-until", gate, "exit", 7)
    client.expect("\n5\n")
    mishap(gpurun, site)
    seen = client.out.count("\n")
    client.expect(f"\n{seen + 50}\n")
    gate.open()
    assert_is_a_whole_count(client.finish(7).out)
    assert gpurun("logs", "last").out == client.out
    assert len(runs.pids()) == 1


@on("slurm-bash")
@pytest.mark.parametrize("mishap", [kill_gateway, kill_relay])
def test_stdin_loses_nothing(gpurun, site, mishap):
    before, after = os.urandom(1 << 20), os.urandom(1 << 20)
    client = gpurun.start("submit", "./probe", "cat", stdin=PIPE)
    client.send(before)
    eventually(lambda: client.stdout, "the first bytes to come back")
    mishap(gpurun, site)
    client.send(after)
    client.process.stdin.close()
    is_exact = client.finish().stdout == before + after
    assert is_exact


@on("local", *BOTH)
def test_a_job_finishes_while_the_laptop_is_off(gpurun, site):
    data, gate, marks = os.urandom(8 << 20), site.gate(), site.marks()
    steps = ["await", gate, "stdout", site.file(data), "mark", marks, "exit", 5]
    job = gpurun.detach("./probe", *steps)
    kill_gateway(gpurun, site)
    gate.open()
    await_exit(*marks.wait())
    site.await_nothing_queued()

    gpurun("wait", job, status=5)
    is_exact = gpurun("logs", job).stdout == data
    assert is_exact
    assert len(marks.pids()) == 1


@on("sge-tcsh", "slurm-bash-libssh2")
def test_the_relay_ends_with_its_link(gpurun, site):
    gpurun("submit", "./probe")
    kill_gateway(gpurun, site)
    eventually(lambda: not site.account.processes(), "the account's processes to end")


@on(*BOTH)
def test_a_gateway_that_dies_while_submitting_submits_once(gpurun, site):
    submissions, runs, gate = site.marks(), site.marks(), site.gate()
    site.account.add_command(
        site.scheduler.submit,
        f"""/usr/bin/{site.scheduler.submit} "$@" || exit
        echo $$ >>{submissions}
        until [[ -e {gate} ]]; do sleep 0.05; done""",
    )
    gpurun.start("submit", "--detach", "./probe", "mark", runs, "say", "once")
    submissions.wait()
    kill_gateway(gpurun, site)
    gate.open()
    assert gpurun("logs", "-f", "last").out == "once\n"
    site.await_nothing_queued()
    assert (len(submissions.pids()), len(runs.pids()), len(gpurun.json("ls"))) == (1, 1, 1)


@on("sge-bash")
def test_a_queued_job_is_still_followed_and_cancelled_by_a_new_gateway(gpurun, site):
    kept, cancelled = (gpurun.detach("./probe", "say", "ran", site.held) for _ in range(2))
    kill_gateway(gpurun, site)
    gpurun("cancel", cancelled)
    (scheduler_id,) = site.queued()
    site.scheduler.release(scheduler_id)
    assert gpurun("logs", "-f", kept).out == "ran\n"


def test_a_new_gateway_keeps_a_run_job_whose_client_lives(gpurun, site):
    client = gpurun.start("run", "./probe", "cat", stdin=PIPE)
    client.send(b"before\n")
    client.expect("before\n")
    stop_gateway(gpurun, site)
    client.send(b"after\n")
    client.process.stdin.close()
    assert client.finish().out == "before\nafter\n"


@on("sge-bash")
def test_a_queued_job_that_loses_client_and_gateway_finds_its_stdin_at_an_end(gpurun, site):
    client = gpurun.start("submit", "./probe", "cat", "say", "end", site.held, stdin=PIPE)
    job = gpurun.await_job(state="queued")
    gateway = gpurun.gateway()
    gateway.suspend()  # so that it never learns of the client's death
    client.close()
    kill(gateway)
    site.scheduler.release(job["scheduler_id"])
    assert gpurun("logs", "-f", job["id"]).out == "end\n"
    assert gpurun.job()["state"] == "succeeded"


@on("slurm-bash")
def test_an_upload_that_loses_its_link_is_finished_on_the_next(gpurun, site):
    padding = os.urandom(48 << 20)
    script = gpurun.script("sha256sum <$0; exit")
    with (gpurun.folder / script).open("ab") as program:
        program.write(b"#" * 200 + b"\n" + padding)
    expected = hashlib.sha256((gpurun.folder / script).read_bytes()).hexdigest()
    relay = site.account.relay()
    client = gpurun.start("submit", script)
    eventually(lambda: list(site.root.glob("blobs/*")), "the upload to start")
    kill(relay)
    assert client.finish().out.split()[0] == expected
