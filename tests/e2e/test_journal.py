"""Jobs are right with or without the direct connection, and on a file system that is late."""

import os
import signal
from subprocess import PIPE

import psutil

from support.cluster import administer
from support.late import on_late
from support.sites import BOTH, on
from support.waiting import eventually, is_alive


def connections(site, role, status):
    agents = site.account.agents(role)
    return [c for agent in agents for c in agent.connections("tcp") if c.status == status]


def converse(gpurun, site):
    """One job with live lines, stdin, bulk output, Ctrl-C and a status. Returns after its end."""
    runs, data = site.marks(), os.urandom(2 << 20)
    script = f"""trap 'cat {site.file(data)}; echo interrupted >&2; exit 9' INT
        echo $$ >>{runs}; echo ready
        read -r line; echo "got $line"
        while :; do sleep 0.1; done"""
    client = gpurun.start("submit", gpurun.script(script), stdin=PIPE).expect("ready\n")
    client.send(b"input\n")
    client.expect("got input\n").process.send_signal(signal.SIGINT)
    is_exact = client.finish(9).stdout == b"ready\ngot input\n" + data
    assert is_exact
    assert client.program_err == "interrupted\n"
    assert len(runs.pids()) == 1
    site.await_nothing_queued()


@on(*BOTH)
def test_the_runner_connects_to_the_relay(gpurun, site):
    gpurun.await_job(gpurun.detach("./probe", "hang"), state="running")
    (listening,) = connections(site, "relay", psutil.CONN_LISTEN)
    dialled = eventually(lambda: connections(site, "run", psutil.CONN_ESTABLISHED), "a connection")
    assert [connection.raddr.port for connection in dialled] == [listening.laddr.port]


@on(*BOTH)
def test_a_firewall_between_runner_and_relay_does_no_harm(gpurun, site):
    attempts = site.account.block_connections()
    converse(gpurun, site)
    assert attempts() > 0


@on("sge-tcsh")
def test_with_direct_off_no_port_is_opened_or_dialled(gpurun, site):
    site.configure(direct=False)
    gpurun.stop_gateway()
    attempts = site.account.block_connections()
    converse(gpurun, site)
    assert attempts() == 0
    assert site.account.agents("relay") and not connections(site, "relay", psutil.CONN_LISTEN)


@on("slurm-bash")
def test_the_journal_is_trimmed_while_a_job_runs(gpurun, site):
    size = 96 << 20
    job = gpurun.detach(gpurun.script(f"head -c {size} /dev/zero; sleep 300"))
    gpurun.await_job(job, output_bytes=size)

    def journal_size():
        return int(administer("du", "-sb", site.root / "allocations", check=False).split()[0])

    eventually(lambda: journal_size() < size / 2, "the journal to shrink")


@on_late("slurm-bash-direct")
def test_the_stand_in_hides_each_sides_changes_from_the_other(late):
    def on_login(line):
        return late.account.run("sh", "-c", f"cd {late.folder.path}; {line}", check=False)

    def on_node(line):
        return on_login(f"srun --quiet sh -c '{line}'")

    late.folder.set_delay(0)
    on_login("echo old >log")
    late.folder.set_delay(1e6)
    assert on_node("echo new >>log; echo made >made; cat log made") == "old\nnew\nmade\n"
    assert on_login("cat log made") == "old\n"

    assert on_node("cat asked") == ""
    late.folder.set_delay(0)
    on_login("echo asked >asked; echo unasked >unasked")
    assert on_node("cat asked unasked") == "unasked\n"


@on_late("slurm-bash-direct", "slurm-tcsh-blocked", "sge-tcsh-direct", "sge-bash-blocked")
def test_late_files_do_no_harm(gpurun, late):
    converse(gpurun, late)


@on_late("slurm-bash-direct")
def test_the_direct_connection_alone_carries_a_running_job(gpurun, late):
    late.folder.set_delay(0)
    client = gpurun.start("submit", "./probe", "say", "ready", "cat", "exit", 3, stdin=PIPE)
    client.expect("ready\n")
    eventually(lambda: connections(late, "run", psutil.CONN_ESTABLISHED), "a connection")
    late.folder.set_delay(1e6)
    client.send(b"input\n")
    client.process.stdin.close()
    assert client.finish(3).out == "ready\ninput\n"


@on_late("slurm-bash-blocked", "sge-bash-blocked")
def test_a_job_that_leaves_the_scheduler_before_its_files_show_is_waited_for(gpurun, late):
    late.folder.set_delay(3)
    result = gpurun("submit", "./probe", "say", "a", "warn", "b", "exit", 3, status=3)
    assert (result.out, result.program_err) == ("a\n", "b\n")


@on_late("slurm-bash-blocked")
def test_the_default_patience_is_enough_for_files_that_are_45_s_late(gpurun, late):
    late.folder.set_delay(45)
    client = gpurun.start("submit", gpurun.script("echo a; echo b >&2; echo 42 >answer; exit 3"))
    eventually(lambda: client.returncode is not None, "the job to end", 8 * 45)
    assert (client.finish(3).out, client.program_err) == ("a\n", "b\n")
    assert gpurun.read("answer") == "42\n"


@on_late("slurm-bash-blocked")
def test_a_cancel_that_races_a_late_start_keeps_the_output(gpurun, late):
    runs = late.marks()
    job = gpurun.detach("./probe", "say", "started", "mark", runs, "hang")
    pids = runs.wait()
    gpurun("cancel", job)
    assert not is_alive(*pids)
    assert (gpurun.job(job)["state"], gpurun("logs", job).out) == ("cancelled", "started\n")


@on_late("slurm-bash-direct", "sge-bash-direct")
def test_a_node_that_never_sees_the_jobs_files_fails_with_that_reason(gpurun, late):
    late.configure(file_delay="2s")
    late.folder.set_delay(1e6)
    assert str(late.folder.path) in gpurun.refusal("submit", "./probe")
    late.await_nothing_queued()
