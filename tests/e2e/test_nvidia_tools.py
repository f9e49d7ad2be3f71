"""nvprof, nsys, ncu and compute-sanitizer, with stand-ins; tests/gpu has the real ones."""

import pytest

from support.cuda import EVERY_GPU
from support.nodes import Modules, count_submissions, install_gpus
from support.sites import BOTH, on

pytest_plugins = ["support.cuda_fixtures"]

# Like the real ones, it talks on stdout, writes a report, and has an exit status of its own.
TOOL = r"""#!/bin/bash
options=()
while [[ $1 != /bin/sh && $1 != ./* ]]; do options+=("$1") && shift; done
[[ ${0##*/} != nvprof ]] || exec 3>&1 >&2
printf '<%s>' "${options[@]}" && echo "$SAYS"
[[ -z $GIVES_UP ]] || exit 2
"$@" >&3
status=$?
for ((i = 0; i < ${#options[@]}; i++)); do
  case ${options[i]} in
    --output) echo report | tee "${options[i + 1]}".{nsys-rep,sqlite} ;;
    --export) echo report >"${options[i + 1]}.ncu-rep" ;;
    --export-profile) echo report >"${options[i + 1]}" ;;
  esac
done
exit "${STATUS:-$status}"
"""


@pytest.fixture
def tools(gpurun):
    """Options that put all four on the job's PATH."""
    for name in ("nvprof", "nsys", "ncu", "compute-sanitizer"):
        gpurun.write(gpurun.root / "tools" / name, TOOL, 0o755)
    return ["--env", f"PATH={gpurun.root}/tools:/usr/bin:/bin"]


def add_tool(gpurun, modules, module, name):
    gpurun.write(modules.root(module) / "bin" / name, TOOL, 0o755)


def reports(gpurun):
    return sorted(path.name for path in gpurun.folder.glob("*-[0-9]*"))


@pytest.mark.parametrize(
    "option, given, report",
    [
        ("--profile=nsys", "<profile><--stats><true><--output>", ["probe-1.nsys-rep"]),
        ("--profile=ncu", "<--page><details>", ["probe-1.ncu-rep"]),
        ("--sanitize", "<--tool><memcheck>", []),
        ("--sanitize=racecheck", "<--tool><racecheck>", []),
    ],
)
def test_stdout_and_status_stay_the_programs(gpurun, site, tools, option, given, report):
    steps = ["say", "it's $HOME", "exit", 3]
    options = [option, *tools, "--env", "STATUS=0", "--out", "*.csv"]
    result = gpurun("submit", "./probe", *steps, *options, status=3)
    assert result.out == "it's $HOME\n"
    assert given in result.err
    assert reports(gpurun) == report
    assert not gpurun.job()["has_profile"]


def test_a_tools_text_shows_while_it_runs_and_ctrl_c_reaches_the_program(gpurun, site, tools):
    terminal = gpurun.terminal("submit", "./probe", "say", "ready", "hang", "--sanitize", *tools)
    terminal.expect("<memcheck>")
    terminal.expect("ready")
    terminal.sendintr()
    terminal.finish(130)


def test_the_users_options_replace_gpuruns(gpurun, site, tools):
    arguments = ["--tool-arg=--stats=false", "--tool-arg", "--trace cuda", "--tool-arg=--note=a b"]
    result = gpurun("submit", "./probe", "--profile=nsys", *arguments, *tools)
    assert "<--stats=false><--trace><cuda><--note=a b>" in result.err
    assert "<--stats>" not in result.err


def test_the_sanitizer_follows_children_and_waits_for_them(gpurun, site, tools):
    only = "--tool-arg=--target-processes-filter=probe"
    result = gpurun("submit", "./probe", "--sanitize", only, *tools)
    assert "<--target-processes><all><--launch-timeout><0>" in result.err


def test_closed_counters_are_explained_and_leave_the_status_alone(gpurun, site, tools):
    refusal = ["--env", "SAYS===ERROR== ERR_NVGPUCTRPERM - no permission", "--env", "STATUS=1"]
    result = gpurun("submit", "./probe", "say", "ran", "--profile=ncu", *tools, *refusal)
    assert result.out == "ran\n"
    assert "only the site can open them" in result.err
    assert "the program succeeded, but ncu ended with status 1" in result.err


def test_the_sanitizers_status_counts_when_it_is_asked_for(gpurun, site, tools):
    options = ["--sanitize", "--tool-arg=--error-exitcode=9", "--env", "STATUS=9"]
    gpurun("submit", "./probe", *options, *tools, status=9)


def test_a_tool_that_never_starts_the_program_is_gpuruns_failure(gpurun, site, tools):
    result = gpurun("submit", "./probe", "--profile=ncu", *tools, "--env=GIVES_UP=1", status=125)
    assert "ncu ended with status 2 before the program did" in result.err


@on("slurm-bash")
def test_nvprof_serves_a_v100_and_the_tracer_an_a100(gpurun, site, cuda_probe):
    install_gpus(site, "12.9")
    modules = Modules(site)
    modules.add_toolkit("CUDA/12.9.0")
    add_tool(gpurun, modules, "CUDA/12.9.0", "nvprof")
    command = ["submit", cuda_probe(12, *EVERY_GPU), "say", "ran", "--profile=nvprof"]
    command += ["--tool-arg", "--unified-memory-profiling off"]

    old = gpurun(*command, "--partition", "small")
    assert old.out == "ran\n"
    assert "a.out-1.nvvp><--print-summary><--unified-memory-profiling><off>" in old.err
    assert reports(gpurun) == ["a.out-1.nvvp"]

    new = gpurun(*command, "--gpu-type", "a100")
    assert (new.out, new.program_err) == ("ran\n", "")
    assert "nvprof refuses GPUs of compute capability 8.0 and later" in new.err
    assert "the profile is empty" in new.err


@on(*BOTH)
def test_a_tool_is_found_in_any_module(gpurun, site):
    modules = Modules(site)
    for name in ("CUDA/11.8.0", "CUDA/12.4.0"):
        modules.add_toolkit(name)
    add_tool(gpurun, modules, "CUDA/11.8.0", "nsys")
    assert gpurun("submit", "./probe", "say", "ran", "--profile=nsys").out == "ran\n"
    assert gpurun.read("probe-1.nsys-rep") == "report\n"


@on("slurm-bash")
def test_a_missing_tool_is_named_before_queueing_once_that_is_known(gpurun, site, tracer):
    install_gpus(site)
    Modules(site).add_toolkit("CUDA/12.4.0")
    submissions = count_submissions(site)
    command = ["submit", "./probe", "say", "ran", "--partition", "small"]
    assert "ncu is in none of the CUDA toolkits" in gpurun.refusal(*command, "--profile=ncu")
    assert "has no nvprof" in gpurun(*command, "--profile=nvprof").err
    assert submissions() == 2

    assert "toolkits of hpc; name a --module" in gpurun.refusal(*command, "--profile=ncu")
    gpurun("site", "probe", "--partition", "small")
    assert "compute-sanitizer is in none" in gpurun.refusal(*command, "--sanitize")
    assert submissions() == 3
    gpurun(*command, "--sanitize", "--env", "CUDA_HOME=/opt/my-cuda", "--dry-run")
