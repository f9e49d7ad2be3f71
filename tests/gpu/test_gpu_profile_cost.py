"""What profiling costs. The figures are printed, and not asserted; pytest's -rP shows them."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

import pytest

import nsys

pytestmark = pytest.mark.usefixtures("held")


@pytest.fixture
def held(user):
    user.add_program("workloads")
    user.run("hold", "--cpus", "4")
    user.is_verbose = False


def medians(rounds, *ways):
    """Of each way's figure. They take turns, after one round that is not counted."""
    figures = [[way() for way in ways] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*figures[1:])]


def seconds_of(user, *arguments):
    def measure():
        start = time.monotonic()
        user.run("run", "--quiet", *arguments)
        return time.monotonic() - start

    return measure


@pytest.mark.parametrize("launches", ["20", "200000"])
def test_time_from_submit_to_summary(user, tmp_path, launches):
    program = ["./workloads", "launches", launches]
    with_nsys = seconds_of(user, "--remote", *nsys.PROFILE, "-o", tmp_path / "r", *program)
    theirs, ours = medians(3, with_nsys, seconds_of(user, "--profile", *program))
    print(f"{launches} launches: {ours:.3f} s, nsys {theirs:.3f} s, {theirs / ours:.1f} times")
    assert [row["calls"] for row in user.json("profile", "last")["gpu"]] == [int(launches)]


def test_time_added_to_a_short_program(user):
    program = ["./workloads", "launches", "20"]
    plain, traced = medians(15, seconds_of(user, *program), seconds_of(user, "--profile", *program))
    print(f"20 launches: {plain * 1e3:.0f} ms, traced {traced * 1e3:.0f} ms")
    assert user.json("profile", "last")["state"] == "complete"


def test_time_added_to_a_launch(user):
    def per_launch(*options):
        command = ["run", *options, "./workloads", "launches", "200000"]
        return lambda: json.loads(user.run(*command).stdout)["loop_ns"] / 199999

    plain, traced = medians(5, per_launch(), per_launch("--profile"))
    print(f"a launch: {plain:.0f} ns, traced {traced:.0f} ns")
    assert user.json("profile", "last")["dropped"] == 0


def peaks_of_gpurun():
    """The most memory that each of its running processes has had, in MB."""
    pids = subprocess.check_output(["pgrep", "^gpurun"], text=True).split()
    for process in (Path("/proc", pid) for pid in pids):
        words = (process / "cmdline").read_text().split("\0")
        kib = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
        yield f"{Path(words[0]).name} {words[1]}", round(kib * 1.024e-3)


def test_ten_million_launches_have_exact_totals_in_bounded_memory(user):
    result = user.run("run", "--profile", "./workloads", "launches", "10000000")
    user.run("profile", "last", "--trace", "/dev/null")
    peaks = [("program", round(json.loads(result.stdout)["peak_kib"] * 1.024e-3))]
    peaks += peaks_of_gpurun()
    profile = user.json("profile", "last")
    print(f"peaks in MB: {peaks}; {profile['timeline_events']} of {profile['events']} events")

    counts = {row["name"]: row["calls"] for row in profile["gpu"] + profile["api"]}
    assert counts["tick()"] == counts["cudaLaunchKernel"] == 10_000_000
    assert "the timeline is thinned" in result.stderr
    assert max(megabytes for _, megabytes in peaks) < 200


def test_processor_time_of_sampling(user):
    job = "./workloads busy 11 & ticks() { cut -d' ' -f14,15 /proc/$(pgrep -x nvidia-smi)/stat; }"
    job += "; sleep 2; ticks; sleep 8; ticks; wait"
    first, last = user.run("run", "--remote", "sh", "-c", job).stdout.splitlines()
    start, later = (
        sum(map(int, line.split())) / os.sysconf("SC_CLK_TCK") for line in (first, last)
    )
    print(f"nvidia-smi: {start:.2f} s of processor time to start, {later - start:.2f} s in 8 s")
    assert user.json("status", "last")["gpu_peaks"]["use_percent"] > 90
