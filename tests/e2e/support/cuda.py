"""Programs that are really built by nvcc, and the toolkits that build them."""

import os
import subprocess
from pathlib import Path

import pytest

TOOLKITS = Path(os.environ.get("GPURUN_TOOLKITS", "/var/tmp/gpurun-toolkits"))
PROBE = Path(__file__).parent / "probe.c"
KERNEL = "__global__ void kernel(int* p) { *p = 1; }\n"


def machine_code(*targets):
    return [f"-gencode=arch=compute_{target},code=sm_{target}" for target in targets]


EVERY_GPU = machine_code(70, 80, 90)


def toolkit(major):
    folder = TOOLKITS / f"cuda{major}"
    if not (folder / "bin/nvcc").exists():
        pytest.skip("needs nvcc: run tests/toolkits.sh")
    return folder


def runtime_folder(major):
    return next(toolkit(major).glob("targets/*/lib"))


def build_probe(gpurun, *inputs, name="a.out"):
    command = ["cc", PROBE, "-Wl,--no-as-needed", *inputs, "-o", name]
    subprocess.run(command, cwd=gpurun.folder, check=True)
    return f"./{name}"


def build_library(folder, soname, origin, *flags):
    """A library that prints its soname and origin when it is loaded."""
    folder.mkdir(parents=True, exist_ok=True)
    source = f"""int puts(const char*);
        __attribute__((constructor)) static void greet(void) {{ puts("{soname} of {origin}"); }}"""
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-xnone", f"-Wl,-soname,{soname}", *flags]
    subprocess.run([*command, "-o", folder / soname], input=source, text=True, check=True)
    return folder / soname


class Nvcc:
    """Puts a real nvcc into a folder, behind a script that notes each compilation."""

    def __init__(self, folder, major):
        self.log = folder / "compilations"
        folder.mkdir(parents=True, exist_ok=True)
        self.log.touch()
        self.log.chmod(0o666)
        (folder / "nvcc").write_text(
            f'#!/bin/sh\n[ "$1" = --version ] || echo "$*" >>"{self.log}"\n'
            f'exec {toolkit(major)}/bin/nvcc -Wno-deprecated-gpu-targets "$@"\n'
        )
        (folder / "nvcc").chmod(0o755)

    def compilations(self):
        return self.log.read_text().splitlines()


def remove_nvcc(gpurun):
    """From the laptop, where this machine has one."""
    folders = gpurun.env["PATH"].split(":")
    gpurun.env["PATH"] = ":".join(f for f in folders if not Path(f, "nvcc").exists())


def install_nvcc(gpurun, major):
    """On the laptop."""
    folder = gpurun.root / f"cuda{major}/bin"
    gpurun.env["PATH"] = f"{folder}:{gpurun.env['PATH']}"
    return Nvcc(folder, major)
