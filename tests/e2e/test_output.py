"""stdout and stderr are the program's: byte for byte, apart and live."""

import os
import signal

import pytest

from support.sites import ALL_PAIRS, BOTH, on
from support.waiting import eventually, is_alive

ABORTED = 128 + signal.SIGABRT
# What a terminal driver or a text codec would change, and no final newline.
AWKWARD = bytes(range(256)) + b"\r\n\n\r\x04\x1b[2J\xff\xfe"


@on("local", *ALL_PAIRS, "sge-tcsh-libssh2")
@pytest.mark.parametrize("raw_terminals", [False, True], ids=["pipes", "terminals"])
def test_output_is_exact_and_the_streams_stay_apart(gpurun, site, raw_terminals):
    out, err = os.urandom(3 << 20) + AWKWARD, os.urandom(1 << 20) + AWKWARD
    steps = ["stderr", site.file(err), "stdout", site.file(out)]
    result = gpurun("submit", "--quiet", "./probe", *steps, raw_terminals=raw_terminals)
    stored = gpurun("logs", "last")
    exact = [result.stdout == out, result.stderr == err, stored.stdout == out, stored.stderr == err]
    assert all(exact)


def test_the_program_sees_no_terminal_if_the_user_has_none(gpurun, site):
    assert gpurun("submit", "./probe", "terminals").out == "stdout=0 stderr=0 0x0\n"


@on("local", "slurm-tcsh")
def test_the_program_sees_the_users_terminal(gpurun, site):
    screen = gpurun.terminal("submit", "./probe", "terminals", "env", "TERM").finish().screen
    assert "stdout=1 stderr=1 40x132\r\nxterm\r\n" in screen


def test_a_redirected_stream_is_no_terminal_and_gets_no_status_line(gpurun, site):
    gpurun.shell("gpurun submit ./probe terminals >out", terminal=True).finish()
    assert (gpurun.folder / "out").read_bytes() == b"stdout=0 stderr=1 0x0\n"

    screen = gpurun.shell("gpurun submit ./probe terminals 2>err", terminal=True).finish().screen
    assert screen == "stdout=1 stderr=0 40x132\r\n"
    assert not {"\r", "\x1b"} & set((gpurun.folder / "err").read_bytes().decode())


@on("local", *BOTH)
@pytest.mark.parametrize("program", ["./probe", "./probe-static"])
def test_a_printf_line_shows_at_once_and_survives_abort(gpurun, site, program):
    gate = site.gate()
    client = gpurun.start("submit", program, "say", "a", "await", gate, "say", "b", "abort")
    client.expect("a\n")
    gate.open()
    assert client.finish(ABORTED).out == "a\nb\n"


@pytest.mark.parametrize("program", ["./probe", "./probe-static"])
def test_a_detached_jobs_printf_line_shows_at_once_and_survives_abort(gpurun, site, program):
    gate = site.gate()
    job = gpurun.detach(program, "say", "a", "await", gate, "say", "b", "abort")
    eventually(lambda: gpurun("logs", job).out == "a\n", "the first line")
    gate.open()
    gpurun("wait", job, status=ABORTED)
    assert gpurun("logs", job).out == "a\nb\n"


def test_lines_are_live_from_a_program_that_a_script_starts(gpurun, site):
    gate, probe = site.gate(), site.file((gpurun.folder / "probe").read_bytes())
    client = gpurun.start("submit", gpurun.script(f"{probe} say a await {gate}"))
    client.expect("a\n")
    gate.open()
    client.finish()


def test_a_reader_that_leaves_ends_the_client_quietly(gpurun, site):
    pipeline = gpurun.shell(f"gpurun run --quiet {gpurun.script('yes')} | head -n 1").finish()
    assert (pipeline.out, pipeline.err) == ("y\n", "")
    eventually(lambda: gpurun.job()["ended_at"], "the job to end")


@on("slurm-bash")
def test_a_stalled_reader_does_not_hold_up_the_job(gpurun, site):
    data, done = os.urandom(48 << 20), site.marks()
    ours, theirs = os.pipe()
    steps = ["stdout", site.file(data), "mark", done]
    client = gpurun.start("submit", "./probe", *steps, stdout=theirs)
    os.close(theirs)
    with open(ours, "rb") as pipe:
        done.wait()
        is_exact = pipe.read() == data
    client.finish()
    assert is_exact


def test_a_full_disk_under_stdout_is_no_success(gpurun, site):
    with open("/dev/full", "wb") as full:
        assert "No space" in gpurun.refusal("submit", "./probe", "say", "lost", stdout=full)


@on("local", "slurm-bash")
def test_a_background_child_does_not_keep_the_job_open(gpurun, site):
    result = gpurun("submit", gpurun.script("sleep 300 & echo $!"))
    assert not is_alive(int(result.out))


def test_within_a_pipeline_only_the_systems_tools_keep_their_full_buffer(gpurun, site):
    gate = site.gate()
    lines = f"{{ echo line; ./probe await {gate}; }}"
    script = f"""{lines} | sed s/line/inner/ | cat &
        {lines} | sed s/line/last/ &
        ./probe say mine await {gate} | tee log; wait"""
    client = gpurun.start("submit", gpurun.script(script)).expect("last").expect("mine")
    assert "inner" not in client.out
    gate.open()
    assert "inner" in client.finish().out
