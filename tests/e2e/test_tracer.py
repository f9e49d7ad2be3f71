"""The real tracer on a stand-in CUPTI: how it is found, loaded and flushed."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.cuda import TOOLKITS
from support.mishaps import kill_gateway
from support.nodes import Modules, remove_toolkits, use_centos7_nodes
from support.sites import BOTH, on
from support.waiting import eventually

SUPPORT = Path(__file__).parent / "support"
HEADERS = Path("/usr/local/cuda/include")
OLD_GLIBC = TOOLKITS / "glibc217"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """For glibc 2.17, but for `kernels-new`."""
    if not (HEADERS / "cupti_activity.h").exists() or not OLD_GLIBC.exists():
        pytest.skip("needs CUPTI's headers in /usr/local/cuda, and tests/toolkits.sh")
    folder = tmp_path_factory.mktemp("tracer")
    libraries = [OLD_GLIBC / "lib64" / name for name in ("libdl.so.2", "libpthread.so.0")]
    old = [f"--sysroot={OLD_GLIBC}", f"-B{OLD_GLIBC}/usr/lib64", f"-L{OLD_GLIBC}/usr/lib64"]
    cupti = ["-shared", "-fPIC", f"-I{HEADERS}", "-Wl,-soname,libstand-in.so"]
    for source, name, flags in [
        ("stand_in_cupti.c", "libcupti.so.12", [*old, *cupti, *libraries]),
        ("kernels.c", "kernels", [*old, *libraries]),
        ("kernels.c", "kernels-new", []),
    ]:
        subprocess.run(["cc", SUPPORT / source, *flags, "-o", folder / name], check=True)
    return folder


@pytest.fixture
def laptop(gpurun, built):
    """Has the stand-in for its CUPTI, and ./kernels."""
    (gpurun.root / "lib").mkdir()
    shutil.copy(built / "libcupti.so.12", gpurun.root / "lib")
    gpurun.env["LD_LIBRARY_PATH"] = str(gpurun.root / "lib")
    shutil.copy(built / "kernels", gpurun.folder)


def kernels(gpurun, job="last"):
    return {row["name"]: row["calls"] for row in gpurun.json("profile", job)["gpu"]}


def await_kernels(gpurun, job, wanted):
    gpurun.await_job(job, has_profile=True)
    eventually(lambda: kernels(gpurun, job) == wanted, "the kernels to show in the profile")


@on(*BOTH)
def test_the_laptops_cupti_serves_a_node_without_one(gpurun, site, laptop):
    remove_toolkits(site)
    result = gpurun("submit", "./kernels", "launch", "_Z4tickv", 3, "--profile")
    assert result.out == ""
    assert result.program_err.splitlines()[1].split() == (
        "GPU activities: 100.00% 3.0000us 3 1.0000us 1.0000us 1.0000us tick()".split()
    )
    event = gpurun.json("profile", "last", "--gpu-trace")["events"][0]
    assert (event["grid"], event["block"], event["stream"]) == ([70000, 2, 3], [4, 5, 6], 7)


@on("slurm-tcsh")
def test_a_module_gives_cupti_and_is_not_loaded_for_the_program(gpurun, site, built):
    modules = Modules(site)
    modules.add_toolkit("CUDA/12.9.0")
    modules.add_toolkit("CUDA/12.4.0")
    folder = modules.root("CUDA/12.4.0") / "extras/CUPTI/lib64"
    folder.mkdir(parents=True)
    shutil.copy(built / "libcupti.so.12", folder)
    # The laptop's real CUPTI is newer, so it is tried first; with no driver it does not start.
    program = site.file((built / "kernels").read_bytes())
    gpurun("submit", "--remote", program, "launch", "k", 2, "--profile")
    assert kernels(gpurun) == {"k": 2}
    assert gpurun.job()["modules"] == []


@on("slurm-bash")
def test_it_loads_on_glibc_2_17_and_on_a_shipped_loader(gpurun, site, laptop, built):
    use_centos7_nodes(site)
    site.account.write(".bash_profile", "export PATH=/usr/bin:/bin\n")
    shutil.copy(built / "kernels-new", gpurun.folder)
    for program, shipped in [("./kernels", []), ("./kernels-new", ["glibc"])]:
        gpurun("submit", program, "launch", "k", 2, "--profile", "--hold", "1m")
        assert (kernels(gpurun), gpurun.job()["shipped"]) == ({"k": 2}, shipped)


def test_it_loads_behind_a_launch_wrapper(gpurun, site, laptop):
    site.configure(launch_wrapper=["unshare", "--map-root-user", "--net", "env", "-i"])
    gpurun("submit", "./kernels", "launch", "k", 2, "--profile")
    assert kernels(gpurun) == {"k": 2}


def test_processes_that_run_side_by_side_are_all_counted(gpurun, site, laptop):
    name = "n" * 10_000
    line = f"for i in 1 2 3 4; do ./kernels launch k$i 5000 fork launch {name} 1 & done; wait"
    gpurun("submit", gpurun.script(line), "--profile")
    assert kernels(gpurun) == {"k1": 5000, "k2": 5000, "k3": 5000, "k4": 5000, name: 4}
    profile = gpurun.json("profile", "last")
    assert (profile["state"], profile["processes"], profile["notes"]) == ("complete", 4, [])


def test_a_crash_leaves_all_that_came_before_it(gpurun, site, laptop):
    result = gpurun("submit", "./kernels", "launch", "k", 7, "abort", "--profile", status=134)
    assert "the profile is partial" in result.err and "SIGABRT" in result.err
    assert kernels(gpurun) == {"k": 7}


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_a_running_job_has_a_profile_that_outlasts_a_cancel(gpurun, site, laptop, options):
    job = gpurun.detach("./kernels", "launch", "k", 7, "hang", "--profile")
    await_kernels(gpurun, job, {"k": 7})
    assert "still running" in gpurun("profile", job).err
    gpurun("cancel", job, *options)
    assert (gpurun.json("profile", job)["state"], kernels(gpurun, job)) == ("partial", {"k": 7})


def test_the_time_limit_leaves_a_profile(gpurun, site, laptop):
    steps = ["launch", "k", 7, "hang"]
    assert (
        "partial" in gpurun("submit", "./kernels", *steps, "--profile", "--time=2s", status=124).err
    )
    assert kernels(gpurun) == {"k": 7}


@on("slurm-bash")
def test_nothing_is_lost_or_doubled_when_the_gateway_dies(gpurun, site, laptop):
    gate = site.gate()
    lines = f"./kernels launch a 10000; ./probe await {gate}; ./kernels launch b 10000"
    job = gpurun.detach(gpurun.script(lines), "--profile")
    await_kernels(gpurun, job, {"a": 10000})
    kill_gateway(gpurun, site)
    gate.open()
    assert "GPU activities" in gpurun("wait", job).err
    assert kernels(gpurun, job) == {"a": 10000, "b": 10000}
    assert gpurun("profile", job, "--gpu-trace", "--csv").out.count("\nkernel,") == 20000


def test_what_is_missing_from_the_totals_is_counted(gpurun, site, laptop):
    result = gpurun("submit", "./kernels", "launch", "k", 1, "drop", 12, "queue", "k", "--profile")
    assert "12 records were dropped" in result.err
    assert "still under way at the end: 1" in result.err
    assert kernels(gpurun) == {"k": 1}


def test_a_long_job_has_exact_totals_and_a_thinned_timeline(gpurun, site, laptop):
    result = gpurun("submit", "./kernels", "launch", "k", 1_000_000, "--profile")
    profile = gpurun.json("profile", "last")
    assert [(row["calls"], row["total_ns"]) for row in profile["gpu"]] == [(10**6, 10**9)]
    assert 600_000 < profile["timeline_events"] < 800_000
    assert f"thinned to {profile['timeline_events']} of 1000000 events" in result.err


def test_a_cupti_that_does_not_start_is_named_and_the_program_runs(gpurun, site, laptop):
    steps = ["launch", "k", 1, "--env", "CUPTI_REFUSES=1"]
    assert (
        "CUPTI did not start (CUPTI_ERROR_"
        in gpurun("submit", "./kernels", *steps, "--profile").err
    )
    assert kernels(gpurun) == {}


def test_an_empty_profile_is_reported_as_such(gpurun, site, tracer):
    result = gpurun("submit", "./probe", "say", "hello", "--profile")
    assert (result.out, result.program_err) == ("hello\n", "")
    assert "the profile is empty" in result.err
