"""--tty gives the program a full terminal."""

import signal
import termios

from support.sites import BOTH, on
from support.waiting import await_exit, eventually

PROMPT = "node> "
SHELL = ["--tty", "--env", f"PS1={PROMPT}", "--remote", "bash", "--norc"]


@on("local", *BOTH)
def test_a_shell_on_the_node_has_a_size_job_control_and_ctrl_c(gpurun, site):
    runs = site.marks()
    terminal = gpurun.terminal("run", *SHELL)
    terminal.answer(PROMPT, "test -t 0 -a -t 1 -a -t 2 && echo $TERM $(stty size </dev/tty)")
    terminal.expect("xterm 40 132\r\n")

    terminal.answer(PROMPT, "until [[ $(stty size) = '25 91' ]]; do sleep 0.05; done")
    terminal.setwinsize(25, 91)

    terminal.answer(PROMPT, f"./probe mark {runs} cat")
    runs.wait()
    terminal.sendcontrol("z")
    terminal.expect("Stopped")
    terminal.answer(PROMPT, "fg")
    terminal.answer(" cat\r\n", "again")
    terminal.expect("again(?s:.*)again")
    terminal.sendintr()
    await_exit(*runs.pids())

    terminal.answer(PROMPT, "echo $? >status; exit 4")
    terminal.finish(4)
    assert gpurun.read("status") == "130\n"
    site.await_nothing_queued()


def test_the_program_is_told_of_a_resize_and_gets_single_keys(gpurun, site):
    script = gpurun.script(
        """trap 'resized=1' WINCH; echo ready
        until [[ $resized ]]; do sleep 0.05; done
        stty size raw -echo; echo keys; head -c 3 | od -An -tx1"""
    )
    terminal = gpurun.terminal("submit", "--tty", script, "--hold", "5m")
    terminal.expect("ready")
    terminal.setwinsize(30, 100)
    terminal.expect("30 100(?s:.*)keys")
    terminal.send(b"\x03\r\x1a")
    assert "03 0d 1a" in terminal.finish().screen


def test_the_local_terminal_is_as_it_was_afterwards(gpurun, site):
    line = "before=$(stty -g); gpurun run --tty ./probe abort; [[ $(stty -g) = $before ]]"
    gpurun.shell(line, terminal=True).finish()


def test_a_client_that_is_terminated_restores_the_terminal_and_ends_the_shell(gpurun, site):
    runs = site.marks()
    terminal = gpurun.terminal("run", *SHELL)
    terminal.answer(PROMPT, f"./probe mark {runs} hang")
    runs.wait()
    terminal.kill(signal.SIGTERM)
    eventually(lambda: termios.tcgetattr(terminal)[3] & termios.ICANON, "line editing to be back")
    gpurun.await_job(state="cancelled")
    await_exit(*runs.pids())


def test_it_works_from_a_pipe_and_not_detached(gpurun, site):
    client = gpurun.shell("echo 7 | gpurun run --tty ./probe ask '' cat terminals")
    assert "got 7\r\nstdout=1 stderr=1" in client.finish().out
    assert "--detach" in gpurun.refusal("submit", "--tty", "--detach", "./probe")
