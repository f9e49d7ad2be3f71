"""What gpurun learns, refuses, ships and compiles agrees with what a real driver does."""

import json
import re
import subprocess
from pathlib import Path

TOOLKIT = Path("/usr/local/cuda")
SYSTEM_LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")


def build_and_submit(user, flags):
    user.write_saxpy()
    subprocess.run([TOOLKIT / "bin/nvcc", *flags, "saxpy.cu"], cwd=user.folder, check=True)
    return user.run("submit", "./a.out").stdout


def program_for_another_gpu(gpu):
    return "saxpy-sm_90" if gpu.capability.startswith("8.") else "saxpy-sm_80"


def test_probe_reports_the_gpu_and_the_driver(user, gpu):
    facts = json.dumps(user.json("site", "probe"))
    assert f'"name": "{gpu.name}"' in facts
    assert f'"compute_capability": "{gpu.capability}"' in facts
    assert f'"driver": "{gpu.driver}"' in facts


def test_code_for_another_gpu_is_refused_with_flags_that_work(user, gpu):
    user.run("site", "probe")
    refusal = user.submit(program_for_another_gpu(gpu), status=125)
    assert refusal.stdout == ""
    flags = re.findall(r"-gencode[ =]arch=\w+,code=(?:\w+|\[[\w,]+\])|-arch[ =]\w+", refusal.stderr)
    assert flags
    gpu.assert_computed(build_and_submit(user, " ".join(flags).split()))


def test_refused_program_does_fail_on_the_gpu(user, gpu):
    failure = user.submit(program_for_another_gpu(gpu), "--no-check", status=1)
    assert "no kernel image" in failure.stderr


def test_ptx_alone_is_compiled_by_the_driver(user, gpu):
    user.run("site", "probe")
    gpu.assert_computed(user.submit("saxpy-ptx").stdout)


def test_cuda_12_program_runs_on_a_newer_driver(user, gpu):
    gpu.assert_computed(user.submit("saxpy-cuda12").stdout)


def test_cublas_comes_from_the_toolkit_of_the_node(user, gpu):
    result = user.submit("gemm", "--env", "LD_DEBUG=libs")
    gpu.assert_computed(result.stdout, "gemm", 256 * 256)
    loaded = Path(re.search(r"calling init: (.*/libcublas\.so\.\d+)", result.stderr)[1])
    assert loaded.samefile(TOOLKIT / "lib64" / loaded.name)


def test_source_is_compiled_here_if_nvcc_is_on_path(user, gpu):
    user.env["PATH"] = f"{TOOLKIT}/bin:{user.env['PATH']}"
    user.env["NVCC_APPEND_FLAGS"] = "-DON_LAPTOP"
    user.write_saxpy("#ifndef ON_LAPTOP\n#error compiled on the node\n#endif\n")
    gpu.assert_computed(user.run("submit", "saxpy.cu").stdout)


def test_source_is_compiled_on_the_node_if_not(user, gpu):
    user.env["NVCC_APPEND_FLAGS"] = "-DON_LAPTOP"
    user.write_saxpy("#ifdef ON_LAPTOP\n#error compiled on the laptop\n#endif\n")
    gpu.assert_computed(user.run("submit", "saxpy.cu").stdout)


def test_flags_build_machine_code_for_the_gpu(user, gpu):
    user.env["PATH"] = f"{TOOLKIT}/bin:{user.env['PATH']}"
    user.run("site", "probe")
    gpu.assert_computed(build_and_submit(user, user.run("flags").stdout.split()))
    assert "sm_" + gpu.capability.replace(".", "") in user.json("inspect", "a.out")["sass"]


def test_doctor_reaches_the_gpu(user, gpu):
    user.env["PATH"] = f"{TOOLKIT}/bin:{user.env['PATH']}"
    report = user.run("doctor")
    assert gpu.name in report.stdout + report.stderr


def test_opencl_finds_the_driver_that_the_site_names(user, gpu):
    # Khronos's loader reads the first variable, and ocl-icd the second.
    names = ["OCL_ICD_FILENAMES", "OCL_ICD_VENDORS"]
    user.configure_site(*(f'env.{name} = "libnvidia-opencl.so.1"' for name in names))
    gpu.assert_computed(user.submit("vector_add").stdout, "vector_add", 1 << 16)


def test_libc_of_the_node_is_used_when_it_will_do(user):
    assert SYSTEM_LIBC.samefile(json.loads(user.submit("witness").stdout)["libc"])


def test_driver_works_under_a_shipped_loader(user):
    user.configure_site("ship_glibc = true")
    seen = json.loads(user.submit("witness").stdout)
    assert seen["result"] == 42
    assert seen["libc"].startswith("/")
    assert Path(seen["libc"]) != SYSTEM_LIBC.resolve()
