"""Tests wait for conditions, never for a length of time."""

import contextlib
import os
import time

import psutil
import pytest

# Tells "soon" from "never", even for a sanitized build on a loaded machine.
PATIENCE = int(os.environ.get("GPURUN_TEST_PATIENCE", 60))


def eventually(condition, what, patience=PATIENCE):
    """Returns the first true value of condition()."""
    __tracebackhide__ = True
    deadline, pause = time.monotonic() + patience, 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {patience} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def await_exit(*pids):
    __tracebackhide__ = True
    eventually(lambda: not any(map(is_alive, pids)), f"processes {pids} to end")


def kill(*processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    await_exit(*(process.pid for process in processes))


def crash(*processes):
    """Kills them as if at once. Children first: one whose parent dies is woken, and could act."""
    for process in processes:
        process.suspend()
    kill(*sorted(processes, key=lambda process: -len(process.parents())))
