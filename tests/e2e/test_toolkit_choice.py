"""The user names no module: gpurun finds the toolkit that suits the program, on the node."""

import pytest

from support.cuda import EVERY_GPU, build_library, build_probe
from support.nodes import Modules, count_submissions, hide_installed_toolkits, install_gpus
from support.sites import BOTH, on

pytest_plugins = ["support.cuda_fixtures"]

ENVIRONMENT_MODULES, LMOD = "sge-bash", "slurm-tcsh"
DECOYS = ["cuDNN/8.9.2.26-CUDA-12.9.0", "openmpi/cuda/12.9", "cuda-samples/12.9", "GCC/12.9.0"]

# A site's own listing, and the module there for a program that needs this library.
NAMINGS = {
    "sharc": (
        "libs/CUDA/8.0.44/binary libs/CUDA/9.1.85/binary libs/CUDA/11.3.0/binary",
        "libs/CUDA/9.1.85/binary",
        "libcublas.so.9.1",
    ),
    "bessemer": (
        "CUDA/10.0.130 CUDA/10.2.89-GCC-8.3.0 CUDAcore/11.1.1 fosscuda/2019b",
        "CUDAcore/11.1.1",
        "libcublas.so.11",
    ),
    "toolchain": ("CUDA/10.0.130 fosscuda/2019b", "fosscuda/2019b", "libcudart.so.10.1"),
    "stanage": (
        "CUDA/11.1.1-GCC-10.2.0 CUDA/12.0.0 CUDA/12.1.1",
        "CUDA/11.1.1-GCC-10.2.0",
        "libcublas.so.11",
    ),
    "myriad": (
        "cuda/10.0.130/gnu-4.9.2 cuda/11.8.0/gnu-10.2.0 cuda/12.2.2/gnu-10.2.0",
        "cuda/12.2.2/gnu-10.2.0",
        "libcublas.so.12",
    ),
    "wynton": ("cuda/7.5 cuda/10.1 cuda/11.5 cuda/12.8.1", "cuda/7.5", "libcudart.so.7.5"),
}


@pytest.fixture
def modules(site):
    install_gpus(site)
    return Modules(site)


@pytest.fixture
def program(cuda_probe):
    return cuda_probe(12, *EVERY_GPU)


def assert_runs_under(gpurun, modules, name, program, *options):
    result = gpurun("submit", program, "env", "CUDA_HOME", *options)
    assert result.out == f"{modules.root(name)}\n"
    assert name in result.err and result.program_err == ""
    return gpurun.job()["modules"]


@on(*BOTH)
@pytest.mark.parametrize("listing, wanted, soname", NAMINGS.values(), ids=NAMINGS)
def test_each_sites_naming_is_understood(gpurun, modules, listing, wanted, soname):
    for name in listing.split():
        modules.add_toolkit(name, *([soname] if name == wanted else []))
    for name in DECOYS:
        modules.add(name)
    program = build_probe(gpurun, build_library(gpurun.root / "gone", soname, "the laptop"))
    result = gpurun("submit", program)
    assert result.out == f"{soname} of {wanted}\n"
    assert wanted in result.err


@on(ENVIRONMENT_MODULES)
def test_the_programs_own_release_is_chosen_unless_the_user_names_one(gpurun, modules, program):
    for name in ("CUDA/11.8.0", "CUDA/12.4.0", "CUDA/12.9.1", "CUDA/13.0.0"):
        modules.add_toolkit(name)
    assert assert_runs_under(gpurun, modules, "CUDA/12.9.1", program) == ["CUDA/12.9.1"]
    named = assert_runs_under(gpurun, modules, "CUDA/12.4.0", program, "--module", "CUDA/12.4.0")
    assert named == ["CUDA/12.4.0"]


@on(LMOD)
def test_a_program_without_cuda_gets_no_module(gpurun, modules):
    modules.add_toolkit("CUDA/12.9.1")
    assert gpurun("submit", "./probe", "env", "CUDA_HOME").out == "(unset)\n"


@on(*BOTH)
def test_prerequisites_are_loaded_and_conflicts_unloaded(gpurun, site, modules, program):
    """As on Myriad, where every login starts with an old compiler."""
    modules.add("gcc-libs/4.9.2", "conflict gcc-libs")
    modules.add("gcc-libs/10.2.0", "conflict gcc-libs")
    modules.add("compilers/intel/2018")
    modules.add_toolkit(
        "cuda/12.2.2/gnu-10.2.0", first="conflict compilers/intel/2018\nprereq gcc-libs/10.2.0"
    )
    site.account.add_to_profile("module load gcc-libs/4.9.2 compilers/intel/2018")
    loaded = assert_runs_under(gpurun, modules, "cuda/12.2.2/gnu-10.2.0", program)
    assert loaded == ["gcc-libs/10.2.0", "cuda/12.2.2/gnu-10.2.0"]


@on(LMOD)
def test_a_module_is_found_down_a_hierarchy(gpurun, modules, program):
    stack, compiled = modules.home / "stack", modules.home / "compiled"
    modules.add("ncarenv/24.12", f"prepend-path MODULEPATH {stack}")
    modules.add("gcc/12.4.0", f"prepend-path MODULEPATH {compiled}", tree=stack)
    modules.add_toolkit("cuda/12.3.2", tree=compiled)
    loaded = assert_runs_under(gpurun, modules, "cuda/12.3.2", program)
    assert loaded == ["ncarenv/24.12", "gcc/12.4.0", "cuda/12.3.2"]


@on(*BOTH)
def test_a_broken_module_is_passed_over(gpurun, modules, program):
    modules.add_toolkit("CUDA/12.9.1", first="error {this installation was removed}")
    modules.add_toolkit("CUDA/12.4.0")
    assert assert_runs_under(gpurun, modules, "CUDA/12.4.0", program) == ["CUDA/12.4.0"]


@on(ENVIRONMENT_MODULES)
def test_the_nodes_listing_counts_and_not_the_login_nodes(gpurun, site, modules, program):
    modules.add_toolkit("CUDA/12.9.1")
    modules.add_toolkit("CUDA/12.1.1", tree=modules.home / "znver3")
    site.account.add_to_profile("[[ $JOB_ID ]] && MODULEPATH=~/znver3")
    gpurun.stop_gateway()
    assert_runs_under(gpurun, modules, "CUDA/12.1.1", program)


@on("slurm-bash")
def test_plain_paths_serve_where_there_are_no_modules(gpurun, site):
    install_gpus(site)
    hide_installed_toolkits(site)
    local = site.account.home / "usr/local"
    for version in ("4.2", "5.0", "5.5"):
        build_library(local / f"cuda-{version}/lib64", f"libcudart.so.{version}", "the node")
    site.account.add_to_profile("unset -f module ml _module_raw")
    site.configure(cuda_paths=[f"{local}/cuda-*"])
    program = build_probe(gpurun, local / "cuda-5.0/lib64/libcudart.so.5.0")
    result = gpurun("submit", program, "env", "CUDA_HOME")
    assert result.out == f"libcudart.so.5.0 of the node\n{local}/cuda-5.0\n"
    assert f"{local}/cuda-5.0" in result.err


@on(*BOTH)
def test_a_forward_compatibility_libcuda_lifts_an_old_driver(gpurun, site, modules, program):
    install_gpus(site, "11.2")
    compat = build_library(modules.home / "compat", "libcuda.so.1", "the module").parent
    modules.add_toolkit("CUDA/12.9.1")
    modules.add_toolkit("CUDA/12.4.0", first=f"prepend-path LD_LIBRARY_PATH {compat}")
    for _ in ("before anything is known", "and after"):
        result = gpurun("submit", program, "env", "LD_LIBRARY_PATH")
        assert str(compat) in result.out
        assert "forward-compatibility libcuda of CUDA/12.4.0" in result.err


@on(ENVIRONMENT_MODULES)
@pytest.mark.parametrize("way", ["module", "option", "profile"])
def test_a_libcuda_from_outside_a_toolkit_lifts_it_too(gpurun, site, modules, program, way):
    install_gpus(site, "11.2")
    compat = build_library(modules.home / "compat", "libcuda.so.1", "the module").parent
    modules.add("cuda-compat/12.9", f"prepend-path LD_LIBRARY_PATH {compat}")
    options = {
        "module": ["--module=cuda-compat/12.9"],
        "option": [f"--env=LD_LIBRARY_PATH={compat}"],
    }
    if way == "profile":
        site.account.add_to_profile(f"export LD_LIBRARY_PATH={compat}")
    for _ in ("before anything is known", "and after"):
        result = gpurun("submit", program, "env", "LD_LIBRARY_PATH", *options.get(way, []))
        assert str(compat) in result.out


@on(LMOD)
def test_a_named_module_that_is_no_toolkit_may_bring_its_libraries(gpurun, modules):
    modules.add_toolkit("nvhpc/24.5", "libcublas.so.12")
    program = build_probe(gpurun, build_library(gpurun.root / "gone", "libcublas.so.12", "here"))
    result = gpurun("submit", program, "--module", "nvhpc/24.5")
    assert result.out == "libcublas.so.12 of nvhpc/24.5\n"


@on(ENVIRONMENT_MODULES)
def test_the_old_driver_on_the_path_does_not_lift_itself(gpurun, site, modules, program):
    install_gpus(site, "11.2")
    for soname in ("libcuda.so.1", "libnvidia-ml.so.1"):
        build_library(modules.home / "driver", soname, "the node")
    site.account.add_to_profile(f"export LD_LIBRARY_PATH={modules.home}/driver")
    modules.add_toolkit("CUDA/12.9.1")
    assert "install CUDA 11.8" in gpurun.refusal("submit", program)


@on(ENVIRONMENT_MODULES)
def test_a_new_module_alone_does_not_lift_an_old_driver(gpurun, site, modules, program):
    install_gpus(site, "11.2")
    stubs = build_library(modules.home / "stubs", "libcuda.so.1", "the stubs").parent
    modules.add_toolkit("CUDA/12.9.1", first=f"prepend-path LD_LIBRARY_PATH {stubs}")
    submissions = count_submissions(site)
    for _ in ("on the node", "and before queueing"):
        assert "install CUDA 11.8" in gpurun.refusal("submit", program)
        assert submissions() == 1
