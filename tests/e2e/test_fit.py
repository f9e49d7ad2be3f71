"""Node facts, and what follows from them: steering, or a refusal with the fix."""

import re
import subprocess
from pathlib import Path

import pytest

from support.api import Api
from support.cuda import EVERY_GPU, install_nvcc, machine_code
from support.nodes import Modules, count_submissions, describe_nodes, install_gpus, remove_toolkits
from support.sites import ClusterSite, on

pytest_plugins = ["support.cuda_fixtures"]

DAY = 24 * 3600


def kinds(gpurun):
    listed = gpurun.json("site", "show")["kinds"]
    return {(kind["partition"], kind["gpu_type"]): kind for kind in listed}


def place_of(job):
    return job["resources"]["partition"], job["resources"]["gpu_type"]


def suggested_flags(message):
    return re.search(r"`nvcc ([^`]+)`", message)[1].split()


def assert_nothing_was_sent(gpurun, site):
    assert [path for path in gpurun.state.glob("blobs/**/*") if path.is_file()] == []
    assert list(site.root.glob("blobs/*")) == []
    assert gpurun.json("ls") == []


@on("slurm-tcsh")
def test_a_probe_looks_at_each_kind_of_node(gpurun, site):
    install_gpus(site, "12.9", h100="13.0")
    modules = Modules(site)
    modules.add_toolkit("CUDA/12.4.0", "libcufft.so.11")
    gpurun.write(modules.root("CUDA/12.4.0") / "bin/nsys", "#!/bin/sh\n", 0o755)

    report = gpurun("site", "probe").out
    for fact in ("NVIDIA A100-SXM4-80GB", "compute capability 9.0", "CUDA up to 13.0", "nsys"):
        assert fact in report
    known = kinds(gpurun)
    (a100,), (h100,) = known["gpu", "a100"]["seen"], known["gpu", "h100"]["seen"]
    assert (a100["driver"], h100["driver"]) == ("575.57.08", "580.65.06")
    assert [gpu["compute_capability"] for gpu in a100["gpus"] + h100["gpus"]] == ["8.0", "9.0"]
    glibc = subprocess.check_output(["getconf", "GNU_LIBC_VERSION"], text=True).split()[1]
    assert (a100["architecture"], a100["glibc"], a100["profilers"]) == ("x86_64", glibc, ["nsys"])
    assert a100["cpu"] in Path("/proc/cpuinfo").read_text()
    assert [(t["module"], t["libraries"]) for t in a100["toolkits"]] == [
        ("CUDA/12.4.0", ["libcufft.so.11"])
    ]
    assert gpurun.json("ls") == []


@on("slurm-bash")
def test_an_ordinary_job_leaves_facts_that_outlast_the_gateway(gpurun, site):
    install_gpus(site)
    assert "Tesla V100" in gpurun("submit", "./probe", "--partition", "small").err
    gpurun.stop_gateway()
    known = kinds(gpurun)
    assert [node["driver"] for node in known["small", "v100"]["seen"]] == ["580.65.06"]
    assert known["gpu", "a100"]["seen"] == []


@on("slurm-bash")
def test_the_api_lists_nodes_and_surveys_a_site(gpurun, site):
    install_gpus(site)
    gpurun("site", "probe", "--gpu-type", "h100")
    api = Api(gpurun)

    def listed(query):
        found = api("get", f"/v1/nodes{query}")["kinds"]
        return [(kind["gpu_type"], len(kind["seen"])) for kind in found]

    surveyed = api("post", "/v1/sites/hpc/survey")["kinds"]
    assert [kind["gpu_type"] for kind in surveyed] == ["a100", "h100", "v100"]
    assert listed("") == [("a100", 0), ("h100", 1)]
    assert listed("?site=hpc&partition=small") == [("v100", 0)]
    assert listed("?gpu_type=h100") == [("h100", 1)]
    api("get", "/v1/nodes?site=nowhere", status=404)
    api("get", "/v1/nodes?partition=a%20b", status=400)
    api("post", "/v1/sites/nowhere/survey", status=404)


@on("slurm-tcsh")
def test_a_program_is_steered_to_the_gpu_type_that_it_fits(gpurun, site, cuda_probe):
    install_gpus(site)
    result = gpurun("submit", cuda_probe(12, *machine_code(90)), "say", "hello")
    assert result.out == "hello\n"
    assert "h100" in result.err and "NVIDIA H100" in result.err
    assert place_of(gpurun.job()) == ("gpu", "h100")


@on("slurm-bash")
def test_a_program_is_steered_away_from_the_sites_partition(gpurun, site, cuda_probe):
    install_gpus(site)
    site.configure(partition="small")
    assert "partition gpu" in gpurun("submit", cuda_probe(12, *machine_code(80))).err
    assert place_of(gpurun.job()) == ("gpu", "a100")


@on("slurm-bash")
def test_a_program_that_fits_everywhere_is_not_steered(gpurun, site, cuda_probe):
    plan = gpurun.json("submit", "--dry-run", cuda_probe(12, *EVERY_GPU))
    assert (place_of(plan), plan["notes"]) == (("gpu", None), [])


@on("slurm-bash")
def test_the_wrong_gpu_is_refused_at_once_with_flags_that_work(gpurun, site, cuda_probe):
    install_gpus(site)
    install_nvcc(gpurun, 12)
    submissions = count_submissions(site)
    message = gpurun.refusal("submit", cuda_probe(12, *machine_code(80)), "--partition", "small")
    assert "sm_80" in message and "sm_70" in message
    assert "--partition gpu --gpu-type a100" in message
    assert submissions() == 0
    assert_nothing_was_sent(gpurun, site)

    rebuilt = cuda_probe(12, *suggested_flags(message))
    assert gpurun("submit", rebuilt, "say", "hello", "--partition", "small").out == "hello\n"


@on("slurm-bash")
def test_an_nvcc_that_cannot_target_the_gpu_is_not_given_flags(gpurun, site, cuda_probe):
    install_nvcc(gpurun, 13)
    message = gpurun.refusal("submit", cuda_probe(13), "--partition", "small")
    assert "install CUDA 12.9" in message and "gpurun submit FILE.cu" in message


@on("sge-bash")
def test_a_driver_too_old_is_met_once_and_then_refused_at_once(gpurun, site, cuda_probe):
    install_gpus(site, "11.2", "k80")
    Modules(site).add_toolkit("libs/CUDA/11.3.0/binary")
    submissions, runs = count_submissions(site), site.marks()
    program = cuda_probe(12, *EVERY_GPU)
    for _ in range(2):
        message = gpurun.refusal("submit", program, "mark", runs)
        assert "460.32.03" in message and "--no-check" in message
        assert "install CUDA 11.8" in message and "code=sm_37" in message
        assert (submissions(), runs.pids()) == (1, [])

    gpurun("submit", program, "mark", runs, "--no-check")
    assert len(runs.pids()) == 1


@on("sge-tcsh")
def test_ptx_newer_than_the_driver_needs_machine_code(gpurun, site, cuda_probe):
    install_gpus(site, "12.0")
    Modules(site).add_toolkit("CUDA/12.9.0")
    message = gpurun.refusal("submit", cuda_probe(12, "-arch=native"))
    assert "PTX needs CUDA 12.9" in message and "module" not in message
    assert gpurun("submit", cuda_probe(12, *suggested_flags(message)), "say", "a").out == "a\n"


@on("slurm-bash")
def test_arch_native_without_a_gpu_is_shown_to_rely_on_jit(gpurun, site, cuda_probe):
    install_gpus(site)
    program = cuda_probe(12, "-arch=native")
    for text in (gpurun("inspect", program).out, gpurun("submit", program).err):
        assert "sm_52" in text and "compute_52" in text and "JIT" in text


@on("slurm-bash")
def test_a_job_that_meets_an_unfit_node_moves_and_runs_once(gpurun, site, cuda_probe):
    install_gpus(site, "13.0", a100="12.0")
    remove_toolkits(site)
    submissions, runs, program = count_submissions(site), site.marks(), cuda_probe(13)
    with (gpurun.write("input", "typed\n")).open() as stdin:
        result = gpurun("submit", program, "mark", runs, "cat", stdin=stdin)
    assert result.out == "typed\n" and "queued again" in result.err
    assert (submissions(), len(runs.pids())) == (2, 1)
    assert [place_of(job) for job in gpurun.json("ls")] == [("gpu", "h100")]

    assert "queued again" not in gpurun("submit", program).err
    assert submissions() == 3


@on("slurm-bash")
def test_no_check_neither_refuses_nor_steers(gpurun, site, cuda_probe):
    install_gpus(site)
    program = cuda_probe(12, *machine_code(90))
    assert gpurun("submit", program, "say", "a", "--no-check", "--partition", "small").out == "a\n"
    assert place_of(gpurun.json("submit", "--dry-run", program, "--no-check")) == ("gpu", None)


@on("sge-bash")
def test_a_probe_replaces_facts_that_are_no_longer_true(gpurun, site, cuda_probe):
    install_gpus(site, "12.0", "a100")
    remove_toolkits(site)
    gpurun("site", "probe")
    assert "gpurun site probe" in gpurun.refusal("submit", cuda_probe(13))
    assert_nothing_was_sent(gpurun, site)
    install_gpus(site, "13.0", "a100")
    gpurun("site", "probe")
    gpurun("submit", "./a.out")


def test_stale_facts_never_refuse(gpurun, new_account, cuda_probe):
    clock, shift = gpurun.root / "shifted_clock.so", gpurun.write(gpurun.root / "shift", "0")
    source = Path(__file__).parent / "support/shifted_clock.c"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", clock], check=True)
    gpurun.env |= {"LD_PRELOAD": str(clock), "CLOCK_SHIFT_FILE": str(shift)}
    gpurun.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    site = ClusterSite(gpurun, new_account(), "sge").add()
    install_gpus(site, "12.0", "a100")
    remove_toolkits(site)
    gpurun("site", "probe")
    install_gpus(site, "13.0", "a100")

    gpurun.write(gpurun.root / "new", str(6 * DAY)).rename(shift)
    assert "driver 580" in gpurun.refusal("submit", cuda_probe(13))
    gpurun.write(gpurun.root / "new", str(8 * DAY)).rename(shift)
    assert gpurun("submit", "./a.out", "say", "upgraded").out == "upgraded\n"


@on("slurm-bash")
def test_documented_facts_warn_but_never_refuse(gpurun, site, cuda_probe):
    install_gpus(site)
    describe_nodes(site, {"partition": "gpu", "gpu": "K80", "driver": "418.67"})
    result = gpurun("submit", cuda_probe(13), "say", "hello")
    assert result.out == "hello\n"
    assert "418.67" in result.err


@on("slurm-bash")
def test_documented_facts_steer(gpurun, site, cuda_probe):
    site.configure(partition="small")
    describe_nodes(site, {"partition": "small", "gpu": "V100"}, {"partition": "gpu", "gpu": "A100"})
    plan = gpurun.json("submit", "--dry-run", cuda_probe(12, *machine_code(80)))
    assert "--partition=gpu" in plan["command"]


@on("local", "slurm-bash")
def test_a_cuda_program_is_told_that_there_is_no_gpu(gpurun, site, cuda_probe):
    if Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists():
        pytest.skip("needs a machine without a GPU")
    runs, program = site.marks(), cuda_probe(13)
    message = gpurun.refusal("submit", program, "mark", runs)
    assert "has no NVIDIA GPU" in message and "wrong results" in message
    assert ("gpurun site add" if site.name == "local" else "--partition") in message
    assert runs.pids() == []

    assert "no GPU was asked for" in gpurun("submit", program, "mark", runs, "--gpus", 0).err
    assert len(runs.pids()) == 1


def test_a_windows_program_is_refused_before_anything_starts(gpurun):
    header = b"MZ".ljust(0x3C, b"\0") + (0x40).to_bytes(4, "little") + b"PE\0\0\x64\x86"
    gpurun.write("kernel.exe", header.ljust(1024, b"\0"), 0o755)
    message = gpurun.refusal("submit", "kernel.exe")
    assert "Windows" in message and "gpurun submit FILE.cu" in message
    assert gpurun.gateway() is None


@pytest.mark.parametrize("kept", [40, 5000, 500_000])
def test_a_truncated_program_is_refused_before_anything_starts(gpurun, cuda_probe, kept):
    gpurun.write("cut", (gpurun.folder / cuda_probe(13)).read_bytes()[:kept], 0o755)
    assert "truncated or corrupt" in gpurun.refusal("submit", "./cut")
    assert gpurun.gateway() is None


@on("slurm-bash")
def test_a_script_is_steered_and_warned_but_never_refused(gpurun, site, cuda_probe):
    install_gpus(site)
    Modules(site).add_toolkit("CUDA/12.9.1")
    job = [gpurun.script("./a.out env CUDA_HOME"), "--in", cuda_probe(12, *machine_code(90))]
    assert gpurun("submit", *job).out.endswith("/CUDA/12.9.1\n")
    assert place_of(gpurun.job()) == ("gpu", "h100")
    assert "code=sm_70" in gpurun("submit", *job, "--partition", "small").err
