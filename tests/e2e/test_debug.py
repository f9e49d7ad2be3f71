"""`gpurun debug` joins a real gdb here to a real gdbserver in the job."""

import re
import socket
import subprocess

import pytest

from support.cluster import BED
from support.debugging import (
    STEPS,
    assert_stepped_through,
    build_debuggee,
    cuda_gdb_folder,
    gdb_options,
    listening_programs,
    start_gdb,
)
from support.mishaps import kill_ssh
from support.nodes import Modules, add_entrance, intercept_submissions
from support.sites import BOTH, on


@pytest.fixture
def program(gpurun):
    """With plain gdb on the laptop, whatever toolkit this machine has."""
    gpurun.env["CUDA_HOME"] = "/nonexistent"
    return build_debuggee(gpurun)


def await_port(server):
    return int(re.search(r"port (\d+)", server.expect("Listening on port", "err").err)[1])


@on(*BOTH)
def test_gdb_stops_in_the_program_whose_streams_and_arguments_are_as_ever(gpurun, site, program):
    arguments = ["two words", "$HOME * 'a\" !", "", "x" * 70_000, "y" * 70_000]
    # With no stop on the way, gdb says nothing in the midst of the long lines.
    result = gpurun("debug", *gdb_options("continue"), program, *arguments)
    assert re.findall(r"(?m)^argument <(.*)>$", result.out) == arguments
    result = gpurun("debug", *gdb_options(*STEPS), program)
    assert_stepped_through(result.out)
    assert result.out.index("twice gives 42\n") < result.out.index("exited with code")
    assert "on stderr: no input" in result.err and "on stderr: no" not in result.out
    site.await_nothing_queued()


def test_at_a_terminal_ctrl_c_stops_the_program_and_not_the_session(gpurun, site, program):
    session = gpurun.terminal("debug", program, "spin")
    session.answer(r"\(gdb\)", "continue").expect("argument <spin>")
    session.sendintr()
    session.expect("received signal SIGINT")
    session.answer(r"\(gdb\)", "print twice(4)").expect("= 8")
    session.answer(r"\(gdb\)", "quit 3").answer("Quit anyway", "y").finish(3)
    assert gpurun.job()["ended_at"]


def test_a_remote_program_is_not_taken_from_the_folder(gpurun, site, program):
    gpurun.script("echo mine", name="echo")
    assert "theirs\n" in gpurun("debug", *gdb_options("continue"), "--remote", "echo", "theirs").out


def test_stdin_comes_from_a_file_since_gdb_has_the_keyboard(gpurun, site, program):
    gpurun.write("my input", "from a file\n")
    result = gpurun("debug", "--stdin", "my input", *gdb_options("continue"), program, "read")
    assert "on stderr: from a file" in result.err


@on("slurm-bash")
def test_stdio_keeps_gdb_waiting_through_the_queue_and_shows_all_output(gpurun, site, program):
    impatient = "-ex 'set remotetimeout 1'"
    target = f"target remote | gpurun debug --stdio {site.held} {program}"
    steps = " ".join(f"-ex '{step}'" for step in [target, *STEPS])
    gdb = gpurun.shell(f"gdb -nx -batch {impatient} {program} {steps} 2>&1")
    job = gpurun.await_job(state="queued")
    with pytest.raises(subprocess.TimeoutExpired):
        gdb.process.wait(5)  # Longer than all of gdb's tries.
    site.scheduler.release(job["scheduler_id"])
    assert_stepped_through(gdb.finish().out)
    assert "twice gives 42" in gdb.out and "packet error" not in gdb.out


@on("slurm-bash")
def test_a_port_serves_its_user_alone_and_none_is_open_on_the_node(gpurun, site, program):
    server = gpurun.start("debug", "--port", 0, program, "read", stdin=subprocess.PIPE)
    port = await_port(server)
    server.send(b"typed\n")
    assert listening_programs(site.account) == ["relay"]
    dial = f"exec 3<>/dev/tcp/127.0.0.1/{port}; printf '+$?#3f' >&3; cat <&3"
    assert site.account.run("bash", "-c", dial, check=False) == ""
    server.expect(f"turned away a connection to port {port} from user {site.account.uid}", "err")

    assert_stepped_through(start_gdb(gpurun, f"127.0.0.1:{port}", *STEPS).finish().out)
    assert server.finish().out == "argument <read>\ntwice gives 42\n"
    assert "on stderr: typed" in server.err


def test_a_shipped_loader_does_not_mislead_gdb(gpurun, site, program):
    site.configure(ship_glibc=True)
    result = gpurun("debug", *gdb_options(*STEPS[:3], "info sharedlibrary", "continue"), program)
    assert_stepped_through(result.out)
    assert re.search(r"target:\S.*/allocations/.*/libc.so.6", result.out)
    assert_stepped_through(
        start_gdb(gpurun, f"| gpurun debug --stdio {program}", *STEPS).finish().out
    )


@on("slurm-bash")
def test_the_module_is_found_whose_cuda_gdbserver_matches_the_laptops(gpurun, site, program):
    real = cuda_gdb_folder()
    gpurun.env["PATH"] += f":{real}"
    modules = Modules(site)
    for name in ("cuda/12.9", "cuda/13.0"):
        modules.add_toolkit(name)
    (modules.root("cuda/12.9") / "bin/cuda-gdbserver").symlink_to(real / "cuda-gdbserver")
    other = f"""#!/bin/sh\n[ $1 = --version ] || exec {real}/cuda-gdbserver "$@"
        printf 'NVIDIA (R) CUDA gdbserver\\n13.0 release\\n'"""
    gpurun.write(modules.root("cuda/13.0") / "bin/cuda-gdbserver", other, 0o755)

    result = gpurun("debug", "--hold", "5m", *gdb_options("show version", *STEPS), program)
    assert_stepped_through(result.out)
    assert "cuda-gdb 12.9" in result.out and "cuda-gdbserver is" not in result.err

    result = gpurun("debug", "--module", "cuda/13.0", *gdb_options("kill"), program)
    assert "your cuda-gdb is 12.9 and the node's cuda-gdbserver is 13.0" in result.err

    options = ["--module", "cuda/12.9", "--debugger", "gdb", *gdb_options(*STEPS)]
    result = gpurun("debug", *options, program)
    assert "plain gdb sees only host code" in result.err
    assert_stepped_through(result.out)


def test_plain_gdb_is_used_where_the_node_has_only_a_plain_gdbserver(gpurun, site, program):
    gpurun("ls")  # The gateway, and so the node, has the PATH of before.
    gpurun.env["PATH"] += f":{cuda_gdb_folder()}"
    result = gpurun("debug", *gdb_options("show version", *STEPS), program)
    assert "the node has no cuda-gdbserver, so only host code" in result.err
    assert "NVIDIA" not in result.out
    assert_stepped_through(result.out)


@on("slurm-bash")
def test_a_node_with_no_gdbserver_is_named(gpurun, site, program):
    add_entrance(site, "mount --bind /dev/null /usr/bin/gdbserver; mount -t tmpfs none /usr/local")
    intercept_submissions(site)
    assert "has neither cuda-gdbserver nor gdbserver" in gpurun.refusal("debug", program)


@on("slurm-bash")
def test_a_broken_link_ends_the_session_and_frees_the_node(gpurun, site, program):
    session = gpurun.start("debug", *gdb_options("continue"), program, "spin")
    session.expect("argument <spin>")
    kill_ssh(gpurun, site)
    assert "Remote connection closed" in session.finish(None).err
    site.await_nothing_queued()
    assert not [p for p in site.account.processes() if "a.out" in p.info["cmdline"][0]]


def test_a_debugger_that_hangs_up_without_a_word_ends_the_gdbserver(gpurun, site, program):
    server = gpurun.start("debug", "--port", 0, program)
    with socket.create_connection(("127.0.0.1", await_port(server))) as debugger:
        debugger.sendall(b"+$qC#b4")
        assert debugger.recv(1) == b"+"
    assert len(server.finish().err) < 2000


def test_what_cannot_work_is_refused_before_it_queues(gpurun, site, program):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in gpurun.refusal("debug", "--port", port, program)
    assert "'70000' is not a port" in gpurun.refusal("debug", "--port", 70000, program)
    assert "either --stdio or --port" in gpurun.refusal("debug", "--stdio", "--port", 0, program)
    assert "check --debugger" in gpurun.refusal("debug", "--debugger", BED / "none", program)
    assert "name the program" in gpurun.refusal("debug")
    assert "at a terminal" in gpurun.terminal("debug", "--stdio", program).finish(125).screen
    site.configure(direct=False)
    assert "'gpurun run --tty" in gpurun.refusal("debug", program)
    assert gpurun.json("ls") == []


def test_a_program_that_is_not_on_the_node_ends_the_wait_in_a_hold(gpurun, site, program):
    gpurun.hold()
    assert "there is no absent on" in gpurun("debug", "--remote", "absent", status=1).err
