"""The edit-run loop, with real kernels: holds, --now, results and a terminal."""

import os
import pty
import subprocess
import termios

NVCC = "/usr/local/cuda/bin/nvcc"


def build_saxpy(user, mark):
    user.write_saxpy(f'#include <cstdio>\nint mark = std::fputs("{mark}\\n", stderr);\n')
    subprocess.run([NVCC, "saxpy.cu"], cwd=user.folder, check=True)


def count_bytes_sent(user):
    """Puts a tee before ssh, and returns a function that reads the count."""
    ssh, sent = user.home / "bin/ssh", user.home / "sent"
    real = ssh.readlink()
    ssh.unlink()
    # Without cat, ssh would make the socket that it shares with tee non-blocking.
    ssh.write_text(f'#!/bin/sh\ntee -a "{sent}" | "{real}" "$@" | cat\n')
    ssh.chmod(0o755)
    user.run("gateway", "stop")
    return lambda: sent.stat().st_size


def scheduler_jobs():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i"], text=True).split()


def test_rebuilt_program_goes_to_the_hold_as_a_delta(user, gpu):
    bytes_sent = count_bytes_sent(user)
    build_saxpy(user, "first build")
    gpu.assert_computed(user.run("submit", "./a.out", "--hold", "5m").stdout)
    first, before = user.json("status", "last"), bytes_sent()

    build_saxpy(user, "second build")
    result = user.run("submit", "./a.out")

    gpu.assert_computed(result.stdout)
    assert "second build" in result.stderr
    # Compression alone does not get it this small.
    assert 0 < bytes_sent() - before < (user.folder / "a.out").stat().st_size / 10
    second = user.json("status", "last")
    assert first["hold"] and second["hold"] == first["hold"]
    assert scheduler_jobs() == [first["scheduler_id"]] == [second["scheduler_id"]]
    user.run("release")
    assert user.json("ls", "--holds") == []


def test_now_starts_a_kernel_without_a_batch_job(user, gpu):
    gpu.assert_computed(user.submit("saxpy", "--now").stdout)
    job = user.json("status", "last")["scheduler_id"]
    assert "BatchFlag=0" in subprocess.check_output(["scontrol", "show", "job", job], text=True)


def test_result_of_a_kernel_comes_back_as_a_file(user, gpu):
    user.add_program("saxpy")
    script = user.folder / "job.sh"
    script.write_text("#!/bin/sh\nmkdir results && ./saxpy >results/saxpy.txt\n")
    assert user.run("submit", "./job.sh").stdout == ""
    gpu.assert_computed((user.folder / "results/saxpy.txt").read_text())


def test_tty_shows_nvidia_smi(user, gpu):
    screen, terminal = pty.openpty()
    try:
        user.run("run", "--tty", "--remote", "nvidia-smi", "-L", stdin=terminal, stdout=terminal)
        os.set_blocking(screen, False)
        shown = os.read(screen, 1 << 16).decode()
        is_restored = termios.tcgetattr(terminal)[3] & termios.ECHO
    finally:
        os.close(screen)
        os.close(terminal)
    # Ours is raw meanwhile, so the node's terminal has added the carriage return.
    assert f"{gpu.uuid})\r\n" in shown
    assert is_restored
