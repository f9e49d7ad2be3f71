"""The tracer, NVIDIA's tools and the sampler, with real kernels."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import nsys


def calls(rows):
    return {row["name"]: row["calls"] for row in rows}


def of_kind(profile, kind):
    return [row for row in profile["gpu"] if row["kind"] == kind]


def without_cupti_of_node():
    """A launcher, behind which only the CUPTI that came with the job loads."""
    mounts = "mount --bind /dev/null $(realpath /usr/local/cuda/lib64/libcupti.so.13)"
    return ["unshare", "--mount", "sh", "-c", f'{mounts} && exec "$@"', "sh"]


@pytest.mark.parametrize(
    "command",
    [
        "workloads-libraries blas 20",
        "workloads-libraries fft 100",
        "workloads streams 200000",
        "workloads graphs 50",
        "workloads-cuda12 graphs 50",
    ],
)
def test_counts_equal_those_of_nsys_and_kernel_times_agree(user, tmp_path, command):
    program, *arguments = command.split()
    user.submit(program, *arguments, "--profile", "--hold", "1m")
    ours = user.json("profile", "last")
    user.run("run", "--remote", *nsys.PROFILE, "-o", tmp_path / "r", f"./{program}", *arguments)
    theirs = nsys.Report(tmp_path / "r.sqlite")

    assert (ours["state"], ours["notes"]) == ("complete", [])
    # nsys leaves out calls that only ask, such as cuDeviceGetAttribute; the tracer leaves out one.
    theirs.api_calls.pop("cuKernelGetName", None)
    assert theirs.api_calls.items() <= calls(ours["api"]).items()
    assert sum(row["calls"] for row in of_kind(ours, "copy")) == theirs.copies
    assert sum(row["calls"] for row in of_kind(ours, "memset")) == theirs.memsets
    kernels = sorted((row["calls"], row["total_ns"]) for row in of_kind(ours, "kernel"))
    assert [count for count, _ in kernels] == [count for count, _ in theirs.kernels]
    totals = [sum(time for _, time in side) for side in (kernels, theirs.kernels)]
    print(f"kernel totals of {command}: {totals[0] / totals[1] - 1:+.3%} against nsys")
    assert totals[0] == pytest.approx(totals[1], rel=0.02)


def test_the_summary_is_nvprofs_and_leaves_the_output_alone(user, gpu):
    result = user.submit("saxpy", "--profile=nvprof")
    gpu.assert_computed(result.stdout)
    assert "nvprof refuses GPUs of compute capability 8.0" in result.stderr
    assert re.search(r"(?m)^ GPU activities: +[\d.]+% ", result.stderr)
    assert re.search(r"(?m)s  saxpy\(int, float, float const\*, float\*\)$", result.stderr)


def test_ranges_graphs_and_launch_details_are_recorded(user):
    user.submit("workloads-libraries", "fft", "5", "--profile", "--hold", "1m")
    ranges = user.json("profile", "last")["ranges"]
    assert calls(ranges) == {"whole run": 1, 'transform, "forward"': 5}

    user.submit("workloads", "graphs", "4", "--profile")
    kernels = [e for e in user.json("profile", "last", "--gpu-trace")["events"] if "grid" in e]
    assert [(e["grid"], e["block"]) for e in kernels] == [([16384, 1, 1], [256, 1, 1])] * 12
    assert len({kernel["correlation"] for kernel in kernels}) == 4


def test_child_processes_are_traced(user):
    user.submit("workloads", "children", "20", "--profile")
    profile = user.json("profile", "last")
    assert (profile["state"], profile["processes"]) == ("complete", 2)
    assert calls(profile["gpu"]) == {"tick()": 40}


def test_a_crash_leaves_all_that_came_before_it(user):
    assert "partial" in user.submit("workloads", "crash", "20", "--profile", status=134).stderr
    assert calls(user.json("profile", "last")["gpu"]) == {"tick()": 20}


@pytest.mark.parametrize("end", ["cancel", "cancel --force", "time limit"])
def test_a_job_that_is_cut_short_has_a_profile_and_peaks(user, end):
    limit = ["--time", "4s"] if end == "time limit" else []
    job = user.submit("workloads", "busy", "60", "--profile", "--detach", *limit).stdout.strip()
    deadline = time.monotonic() + 30
    while not (user.json("status", job)["gpu_peaks"] or {}).get("use_percent"):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    live = user.json("profile", job)
    assert live["state"] == "running"
    if not limit:
        user.run(*end.split(), job)
    assert "partial" in user.run("wait", job, status=None).stderr

    (before,), (after,) = of_kind(live, "kernel"), of_kind(user.json("profile", job), "kernel")
    assert 0 < before["calls"] <= after["calls"]
    peaks = user.json("status", job)["gpu_peaks"]
    assert 2**30 < peaks["memory"] < 2**31 and peaks["power_watts"] > 100


def test_the_tracer_loads_on_a_shipped_loader(user):
    user.configure_site("ship_glibc = true")
    user.submit("workloads", "launches", "20", "--profile")
    assert "glibc" in user.json("status", "last")["shipped"]
    assert calls(user.json("profile", "last")["gpu"]) == {"tick()": 20}


def test_the_laptops_cupti_serves_a_node_without_one(user):
    user.add_program("workloads")
    user.run("run", "--profile", "--remote", *without_cupti_of_node(), "./workloads", "launches")
    assert calls(user.json("profile", "last")["gpu"]) == {"tick()": 1}


@pytest.mark.parametrize("release", ["11.8", "12.9"])
def test_an_older_cupti_serves_too(user, tmp_path, release):
    cupti = shutil.copy(Path(nsys.NSYS).with_name(f"libcupti.so.{release}"), tmp_path)
    user.add_program("workloads-cuda12")
    command = ["env", f"GPURUN_CUPTI={cupti}", "./workloads-cuda12", "streams", "100"]
    user.run("run", "--profile", "--remote", *command)
    assert sorted(calls(user.json("profile", "last")["gpu"]).values()) == [4, 40, 40, 40, 40]


def test_pytorch_is_traced_through_its_own_cupti(user):
    python = shutil.which("python3")
    if subprocess.run([python, "-c", "import torch"]).returncode != 0:
        pytest.skip("needs PyTorch")
    code = "import torch; print(torch.ones(1000, device='cuda').sum().item())"
    assert user.run("run", "--profile", "--remote", python, "-c", code).stdout == "1000.0\n"
    profile = user.json("profile", "last")
    assert profile["state"] == "complete"
    assert any("reduce_kernel" in row["name"] for row in profile["gpu"])


def test_nsys_reports_on_stderr_and_its_file_comes_back(user, gpu):
    result = user.submit("saxpy", "--profile=nsys", "--tool-arg=--trace cuda")
    gpu.assert_computed(result.stdout)
    assert "cudaLaunchKernel" in result.stderr
    (report,) = user.folder.glob("saxpy-*")
    assert report.suffix == ".nsys-rep"
    assert "saxpy(int" in subprocess.check_output([nsys.NSYS, "stats", report], text=True)


def test_ncu_reports_on_stderr_and_its_file_comes_back(user):
    options = ["--profile=ncu", "--tool-arg=--clock-control none"]
    result = user.submit("workloads", "launches", "2", *options)
    assert "loop_ns" in json.loads(result.stdout)
    assert "Speed Of Light" in result.stderr
    (report,) = user.folder.glob("*.ncu-rep")
    assert "tick()" in subprocess.check_output(["ncu", "--import", report], text=True)


def test_the_sanitizer_finds_a_read_out_of_bounds(user):
    result = user.submit("workloads", "out-of-bounds", "--sanitize", status=3)
    assert result.stdout == "" and "Invalid __global__ read" in result.stderr
    result = user.submit("workloads", "streams", "1", "--sanitize=racecheck")
    assert "0 hazards" in result.stderr
