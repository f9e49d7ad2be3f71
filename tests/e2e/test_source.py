"""`gpurun submit FILE.cu` compiles here or on the node, and `gpurun flags` serves other builds."""

import pytest

from support.cuda import Nvcc, install_nvcc, remove_nvcc
from support.nodes import Modules, count_submissions, hide_installed_toolkits, install_gpus
from support.sites import on

pytest_plugins = ["support.cuda_fixtures"]

SOURCE = """#include "../common files/answer.h"
#include <cstdio>
__global__ void kernel(int* p) { *p = 1; }
int main(int argc, char** argv) {
  int never_used;
  std::printf("%d %s\\n", ANSWER, argv[argc - 1]);
  return argc - 2;
}
"""
BROKEN = "__global__ void kernel() {\n  misspelt();\n}\nint main() {}\n"


@pytest.fixture(autouse=True)
def laptop_without_nvcc(gpurun):
    """A test that wants one installs it."""
    remove_nvcc(gpurun)


def write_from_windows(gpurun, name, text):
    gpurun.write(name, "\ufeff" + text.replace("\n", "\r\n"))


def set_answer(gpurun, answer):
    write_from_windows(gpurun, "../common files/answer.h", f"#define ANSWER {answer}\n")


def assert_builds_and_caches(gpurun, nvcc, *options):
    write_from_windows(gpurun, "my kernel.cu", SOURCE)
    set_answer(gpurun, 41)
    first = gpurun("submit", "my kernel.cu", "first", *options)
    assert first.out == "41 first\n"
    assert "my kernel.cu(5)" in first.err and "never_used" in first.err

    assert gpurun("submit", "my kernel.cu", "a", "second", *options, status=1).out == "41 second\n"
    assert len(nvcc.compilations()) == 1

    set_answer(gpurun, 42)
    assert gpurun("submit", "my kernel.cu", "third", *options).out == "42 third\n"
    assert len(nvcc.compilations()) == 2
    assert not (gpurun.folder / "my kernel").exists()
    return first


@on("slurm-tcsh")
def test_source_is_compiled_here_for_the_sites_gpus(gpurun, site):
    install_gpus(site)
    nvcc = install_nvcc(gpurun, 12)
    assert "compiling here" in assert_builds_and_caches(gpurun, nvcc).err
    assert all(f"code=sm_{target}" in nvcc.compilations()[0] for target in (80, 90))


@on("sge-tcsh")
def test_source_is_compiled_on_the_node_by_a_toolkit_that_suits_it(gpurun, site):
    install_gpus(site, model="v100")
    modules = Modules(site)
    suitable, too_new = modules.add_compiler("CUDA/12.9.1", 12), modules.add_compiler(
        "CUDA/13.0", 13
    )
    assert "CUDA/12.9.1" in assert_builds_and_caches(gpurun, suitable).err
    assert "code=sm_70" in suitable.compilations()[0]
    assert too_new.compilations() == []


@on("sge-bash")
def test_a_build_from_here_that_does_not_fit_is_made_again_on_the_node(gpurun, site):
    install_gpus(site, "12.9", "a100")
    here, there = install_nvcc(gpurun, 13), Modules(site).add_compiler("CUDA/12.9.1", 12)
    submissions = count_submissions(site)
    gpurun.write("k.cu", SOURCE)
    set_answer(gpurun, "FROM_OPTION")
    assert gpurun("submit", "k.cu", "a", "--nvcc-arg=-DFROM_OPTION=7").out == "7 a\n"
    assert submissions() == 1

    known = gpurun("submit", "k.cu", "b", "--nvcc-arg=-DFROM_OPTION=7")
    assert known.out == "7 b\n" and "compiled on the node" in known.err
    assert (len(here.compilations()), len(there.compilations())) == (1, 1)


@on("slurm-bash")
def test_a_compiler_error_here_queues_nothing(gpurun, site):
    install_nvcc(gpurun, 12)
    gpurun.write("k.cu", BROKEN)
    message = gpurun.refusal("submit", "k.cu")
    assert "k.cu(2)" in message and "misspelt" in message and "did not compile" in message
    assert gpurun.json("ls") == []


@on("slurm-bash")
def test_a_compiler_error_on_the_node_fails_the_job(gpurun, site):
    install_gpus(site)
    Modules(site).add_compiler("CUDA/13.0", 13)
    gpurun.write("k.cu", BROKEN)
    message = gpurun.refusal("submit", "k.cu")
    assert "k.cu(2)" in message and "misspelt" in message and "did not compile" in message
    assert gpurun.job()["state"] == "failed"


@on("slurm-bash")
def test_the_nodes_compiler_is_heard_while_it_runs(gpurun, site):
    install_gpus(site)
    gate, modules = site.gate(), Modules(site)
    modules.add_compiler("CUDA/13.0", 13)
    gpurun.write("k.cu", BROKEN)
    waits = f"echo slow host compiler >&2; until [ -e {gate} ]; do sleep 0.05; done; exit 1"
    host_compiler = site.account.add_command("slow-g++", waits)
    client = gpurun.start("submit", "k.cu", "--env", f"NVCC_CCBIN={host_compiler}")
    client.expect("slow host compiler", "err")
    assert gpurun.job()["state"] in ("queued", "running")
    gate.open()
    client.finish(125)


@on("sge-bash")
def test_with_no_compiler_anywhere_the_ways_to_get_one_are_named(gpurun, site):
    install_gpus(site)
    hide_installed_toolkits(site)
    gpurun.write("k.cu", BROKEN)
    message = gpurun.refusal("submit", "k.cu")
    assert "no nvcc" in message and "--module" in message and "gpurun flags" in message


@pytest.mark.parametrize(
    "header, option, variables",
    [
        ("answer.h", "-Iother,inc", {}),
        ("answer.h", "--include-path=inc", {}),
        ("answer.h", "-isystem=inc", {}),
        ("alias/first.h", "-O0", {}),
        ("answer.h", "-O0", {"CPATH": "../my project/inc"}),
        ("<inc/answer.h>", "-O0", {"CPATH": ":/nowhere"}),
        ("<cstdio>", "-O0", {"NVCC_APPEND_FLAGS": "-include inc/answer.h"}),
    ],
)
def test_an_edited_header_is_noticed_however_it_is_found(gpurun, site, header, option, variables):
    install_nvcc(gpurun, 12)
    gpurun.env |= variables
    gpurun.write("inc/deep/first.h", '#include "../answer.h"\n')
    (gpurun.folder / "alias").symlink_to("inc/deep")
    operand = header if header.startswith("<") else f'"{header}"'
    gpurun.write("main.cu", f"#include {operand}\nint main() {{ return ANSWER; }}\n")
    for answer in (41, 42):
        gpurun.write("inc/answer.h", f"#define ANSWER {answer}\n")
        gpurun("submit", "--no-check", "main.cu", f"--nvcc-arg={option}", status=answer)


def test_source_saved_as_utf_16_is_explained(gpurun, site):
    gpurun.write("k.cu", BROKEN.encode("utf-16"))
    assert "save it as UTF-8" in gpurun.refusal("submit", "k.cu")


@on("slurm-bash")
def test_flags_make_a_program_that_fits_every_gpu(gpurun, site, cuda_probe):
    install_nvcc(gpurun, 12)
    flags = gpurun("flags").out.split()
    assert flags == gpurun.json("flags")["flags"]
    facts = gpurun.json("inspect", cuda_probe(12, *flags))
    assert facts["sass"] == ["sm_80", "sm_90"]
    assert gpurun.json("submit", "--dry-run", "./a.out")["notes"] == []
    assert gpurun("flags", "--gpu-type", "h100").out == "-gencode arch=compute_90,code=sm_90\n"


@on("slurm-bash")
@pytest.mark.parametrize("major", [13, None])
def test_flags_name_the_toolkit_to_install(gpurun, site, major):
    if major:
        install_nvcc(gpurun, major)
    assert "CUDA 12.9" in gpurun("flags", "--partition", "small", status=125 if major else 0).err


@on("sge-bash")
def test_flags_need_a_probe_where_the_scheduler_names_no_gpu(gpurun, site):
    install_gpus(site, "11.2", "k80")
    assert "gpurun site probe" in gpurun.refusal("flags")
    gpurun("site", "probe")
    result = gpurun("flags")
    assert "code=sm_37" in result.out and "CUDA 11.8" in result.err


@on("slurm-bash")
def test_with_a_launch_wrapper_the_compiler_is_the_one_inside(gpurun, site):
    install_gpus(site)
    inside = Nvcc(site.account.home / "image/bin", 13)
    site.configure(launch_wrapper=["env", "-i", f"PATH={site.account.home}/image/bin:/usr/bin"])
    gpurun.write("src/k.cu", "#include <say.h>\nint main() { say(); }")
    gpurun.write("my include/say.h", "void say();")
    gpurun.write("say.cpp", '#include <cstdio>\nvoid say() { std::puts("hello"); }')
    options = ["--nvcc-arg=-Imy include", "--nvcc-arg=say.cpp"]
    assert gpurun("submit", "src/k.cu", *options).out == "hello\n"
    assert len(inside.compilations()) == 1
