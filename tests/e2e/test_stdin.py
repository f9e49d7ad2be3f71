"""The program reads the user's stdin."""

import os
from subprocess import PIPE

import pytest

from support.sites import BOTH, on


@on("local", *BOTH)
def test_a_prompt_shows_before_scanf_waits(gpurun, site):
    terminal = gpurun.terminal("submit", "./probe", "ask", "size? ", "ask", "steps? ")
    terminal.answer("size\\? ", "512").answer("steps\\? ", "7")
    assert "size? 512\r\ngot 512\r\nsteps? 7\r\ngot 7\r\n" in terminal.finish().screen


def test_ctrl_d_ends_stdin(gpurun, site):
    terminal = gpurun.terminal("submit", "./probe", "ask", "size? ")
    terminal.expect("size\\? ")
    terminal.sendeof()
    assert "got nothing" in terminal.finish().screen


@on("local", "sge-tcsh")
def test_a_pipe_is_a_conversation(gpurun, site):
    client = gpurun.start("submit", "./probe", "cat", stdin=PIPE)
    for line in ("one\n", "two\n"):
        client.send(line.encode())
        client.expect(line)
    client.process.stdin.close()
    assert client.finish().out == "one\ntwo\n"


@on("local", "slurm-bash", "sge-bash-libssh2")
@pytest.mark.parametrize("source", ["cat data | {}", "{} <data"], ids=["pipe", "file"])
def test_a_large_input_arrives_whole(gpurun, site, source):
    data = os.urandom(20 << 20)
    gpurun.write("data", data)
    is_exact = gpurun.shell(source.format("gpurun submit ./probe cat")).finish().stdout == data
    assert is_exact


def test_a_file_is_read_from_where_the_shell_left_it(gpurun, site):
    gpurun.write("data", "header\nbody\n")
    assert gpurun.shell("{ read -r; gpurun submit ./probe cat; } <data").finish().out == "body\n"


@pytest.mark.parametrize("redirection", ["</dev/null", "<&-"])
def test_an_empty_or_closed_stdin_is_at_its_end(gpurun, site, redirection):
    client = gpurun.shell(f"gpurun submit ./probe cat say end {redirection}")
    assert client.finish().out == "end\n"


def test_input_that_is_never_read_holds_nothing_up(gpurun, site):
    assert gpurun.shell("yes | gpurun submit ./probe say done").finish().out == "done\n"


def test_an_open_pipe_with_nothing_in_it_holds_nothing_up(gpurun, site):
    assert gpurun("submit", "./probe", "say", "done", stdin=PIPE).out == "done\n"


def test_a_detached_job_and_its_rerun_get_a_redirected_file(gpurun, site):
    with gpurun.write("data", "1 2 3\n").open() as stdin:
        job = gpurun.detach("./probe", "cat", stdin=stdin)
    assert gpurun("logs", "-f", job).out == "1 2 3\n"
    assert gpurun("rerun", job).out == "1 2 3\n"


def test_a_client_in_the_shells_background_is_not_stopped_by_the_terminal(gpurun, site):
    gate = site.gate()
    line = f"set -m; gpurun submit ./probe say up await {gate} say done & wait $!"
    terminal = gpurun.shell(line, terminal=True)
    terminal.answer("up\r\n", "meant for the shell")
    terminal.expect("meant for the shell")
    gate.open()
    assert "done\r\n" in terminal.finish().screen
