"""Fixtures for the tests that name this module in `pytest_plugins`."""

import fcntl
import hashlib
import os
import subprocess

import pytest

from support.cuda import KERNEL, build_probe, runtime_folder, toolkit


@pytest.fixture(scope="session")
def compile_kernel(tmp_path_factory):
    """Each object is made once in a run, by the first worker that needs it."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def compile_once(major, flags):
        nvcc = toolkit(major) / "bin/nvcc"
        kernel = shared / f"kernel-{hashlib.sha256(repr((major, flags)).encode()).hexdigest()}.o"
        with kernel.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not kernel.exists():
                source = kernel.with_suffix(".cu")
                source.write_text(KERNEL)
                subprocess.run([nvcc, "-c", source, *flags, "-o", kernel], check=True)
        return kernel

    return compile_once


@pytest.fixture
def cuda_probe(gpurun, compile_kernel):
    """Builds the probe with a kernel that it never launches, so that it runs without a GPU."""

    def build(major, *flags, link=(), name="a.out"):
        runtime = [] if "-lcudart" in link else ["-lcudart_static"]
        libraries = [*link, f"-L{runtime_folder(major)}", *runtime, "-lstdc++"]
        return build_probe(gpurun, compile_kernel(major, flags), *libraries, name=name)

    return build
