"""cuda-gdb stops inside a kernel, and NVIDIA's tools work in a login."""

import re
import subprocess

import pytest

STEPS = [
    "set breakpoint pending on",
    "break scale",
    "continue",
    "print factor",
    "delete",
    "continue",
]


@pytest.fixture
def debugging(user):
    user.add_program("scale-debug")
    return user


def assert_stopped_in_kernel(output):
    assert re.search(r"CUDA thread hit Breakpoint 1.*scale<<<\(2,1,1\),\(32,1,1\)>>>", output)
    assert "$1 = 21" in output
    assert "scaled: 42" in output and "exited normally" in output


def debug(user, program, *options):
    words = ["-batch", *(f"-ex={step}" for step in STEPS)]
    return user.run("debug", *options, *(f"--gdb-arg={word}" for word in words), program)


def test_cuda_gdb_stops_in_a_kernel_and_prints_its_argument(debugging):
    result = debug(debugging, "./scale-debug")
    assert_stopped_in_kernel(result.stdout)
    assert "cuda-gdbserver" not in result.stderr


def test_it_does_so_on_a_shipped_loader(debugging):
    debugging.configure_site("ship_glibc = true")
    assert_stopped_in_kernel(debug(debugging, "./scale-debug").stdout)
    assert "glibc" in debugging.json("status", "last")["shipped"]


def test_the_users_own_cuda_gdb_does_so_through_stdio(debugging):
    target = f"target remote | {debugging.pack}/prefix/bin/gpurun debug --stdio ./scale-debug"
    steps = [f"-ex={step}" for step in [target, *STEPS]]
    output = subprocess.run(
        ["/usr/local/cuda/bin/cuda-gdb", "-batch", "scale-debug", *steps],
        cwd=debugging.folder,
        env=debugging.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=90,
    ).stdout
    print(output)
    assert_stopped_in_kernel(output)


def test_a_login_has_the_gpu_and_the_toolkit(user, gpu):
    program = user.pack / "programs/saxpy"
    gpu.assert_computed(user.run("ssh", program).stdout)
    assert "release 13" in user.run("ssh", "nvcc --version").stdout
    user.run("release")
