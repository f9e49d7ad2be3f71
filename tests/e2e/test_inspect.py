"""`gpurun inspect` on programs built by CUDA 12 and 13, against what cuobjdump reads."""

import os
import re
import subprocess
from pathlib import Path

import pytest

TOOLKITS = Path(os.environ.get("GPURUN_TOOLKITS", "/var/tmp/gpurun-toolkits"))

SOURCES = {
    "kernel.cu": "__global__ void k(int* p) { *p = 1; } int main() { k<<<1, 1>>>(nullptr); }",
    "host.cu": "int count() { int n = 0; cudaGetDeviceCount(&n); return n; }",
    "launch.cu": "__global__ void k() {} void launch() { k<<<1, 1>>>(); }",
    "main.cpp": "void launch(); int main() { launch(); }",
    "count.cpp": "int count(); int main() { return count(); }",
    "nested.cu": """
        __device__ void work();
        __global__ void child() { work(); }
        __global__ void parent() { child<<<1, 1>>>(); }
        int main() { parent<<<1, 1>>>(); }""",
    "work.cu": "__device__ void work() {}",
}


class Toolkit:
    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder
        self.version = re.search(r"release ([\d.]+),", self.run("nvcc", "--version"))[1]

    def run(self, tool, *arguments):
        command = [self.prefix / "bin" / tool, *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def build(self, output, flags):
        self.run("nvcc", "-Wno-deprecated-gpu-targets", "-o", output, *flags.split())
        return self.folder / output

    def dump(self, *files):
        """All device code in the files, in the form of one of gpurun's fat binaries."""
        text = "".join(self.run("cuobjdump", "--all-fatbin", file) for file in files)
        pattern = r"Fatbin (elf|ptx) code:\n=+\narch = sm_(\d+)(\w?)\ncode version = \[(\d+),(\d+)"
        images = sorted(re.findall(pattern, text), key=lambda image: (int(image[1]), image[2]))
        assert images, text

        def targets(kind, prefix):
            return list(dict.fromkeys(prefix + i[1] + i[2] for i in images if i[0] == kind))

        versions = [f"{image[3]}.{image[4]}" for image in images if image[0] == "ptx"]
        return {
            "sass": targets("elf", "sm_"),
            "ptx": targets("ptx", "compute_"),
            "ptx_isa": min(versions, default=None),
        }


@pytest.fixture(params=["cuda12", "cuda13"])
def cuda(request, gpurun):
    prefix = TOOLKITS / request.param
    if not (prefix / "bin/nvcc").exists():
        pytest.skip("needs nvcc: run tests/toolkits.sh")
    for name, source in SOURCES.items():
        (gpurun.folder / name).write_text(source)
    return Toolkit(prefix, gpurun.folder)


def fat_binaries(facts):
    return [{"ptx_isa": None, **binary} for binary in facts["fat_binaries"]]


def library(facts, soname):
    return next(entry for entry in facts["libraries"] if entry["soname"] == soname)


@pytest.mark.parametrize(
    "flags",
    [
        # With no GPU to ask, nvcc warns and builds its default.
        "-arch=native -Xlinker -s",
        "-arch=compute_86 -G",
        "-gencode arch=compute_90a,code=[sm_90a,compute_90a] -Xfatbin -compress-all"
        " -gencode arch=compute_100f,code=[sm_100f,compute_100f]",
    ],
    ids=["default-stripped", "ptx-only", "suffixes-compressed"],
)
def test_reads_what_cuobjdump_reads(gpurun, cuda, flags):
    program = cuda.build("a.out", f"kernel.cu {flags}")
    expected = cuda.dump(program)
    facts = gpurun.json("inspect", program)
    assert fat_binaries(facts) == [expected]
    assert (facts["sass"], facts["ptx"]) == (expected["sass"], expected["ptx"])
    assert (facts["cuda_version"], facts["cuda_runtime"]) == (cuda.version, "linked_in")


def test_code_without_kernels_does_not_count(gpurun, cuda):
    kernels = cuda.build("kernel.o", "-c kernel.cu -gencode arch=compute_80,code=sm_80")
    program = cuda.build("a.out", "kernel.o host.cu -arch=sm_90 -G -Xfatbin -compress-all")
    assert cuda.dump(program)["sass"] == ["sm_80", "sm_90"]
    assert fat_binaries(gpurun.json("inspect", program)) == [cuda.dump(kernels)]


def test_relocatable_code_has_its_own_ptx_and_not_the_device_runtimes(gpurun, cuda):
    objects = [cuda.build(f"{name}.o", f"-dc -arch=sm_80 {name}.cu") for name in ("nested", "work")]
    program = cuda.build("a.out", "-arch=sm_80 host.cu nested.o work.o")
    assert "sm_120" in cuda.dump(program)["sass"]
    assert fat_binaries(gpurun.json("inspect", program)) == [cuda.dump(*objects)]


def test_the_users_library_counts_and_names_the_shared_runtime(gpurun, cuda):
    runtimes = next(cuda.prefix.glob("targets/*/lib"))
    own = cuda.build(
        "libown.so",
        f"launch.cu -arch=sm_89 -shared -Xcompiler -fPIC -cudart shared -Xlinker -rpath={runtimes}",
    )
    link = ["c++", "main.cpp", "-L.", "-lown", "-Wl,-rpath,$ORIGIN"]
    subprocess.run(link, cwd=cuda.folder, check=True)
    facts = gpurun.json("inspect", cuda.folder / "a.out")
    assert fat_binaries(facts) == [cuda.dump(own)]
    assert (facts["cuda_version"], facts["cuda_runtime"]) == (cuda.version, "shared")
    assert library(facts, "libown.so")["kind"] == "own"
    assert library(facts, f"libcudart.so.{cuda.version.split('.')[0]}")["kind"] == "toolkit"


def test_a_program_linked_with_the_drivers_stub_and_no_kernels(gpurun, cuda):
    program = cuda.build("a.out", "host.cu count.cpp -Xlinker --no-as-needed -lcuda")
    facts = gpurun.json("inspect", program)
    assert facts["driver_api"]
    assert library(facts, "libcuda.so.1")["kind"] == "driver"
    assert (facts["cuda_version"], facts["sass"], facts["ptx"]) == (cuda.version, [], [])


def test_a_truncated_program_is_refused(gpurun):
    (gpurun.folder / "cut").write_bytes((gpurun.folder / "probe").read_bytes()[:5000])
    assert "cut is truncated or corrupt" in gpurun.refusal("inspect", "cut")
