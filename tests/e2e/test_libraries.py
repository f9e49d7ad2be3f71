"""Libraries travel with the program when the node lacks them, and only then."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.cuda import EVERY_GPU, TOOLKITS, build_library, build_probe, runtime_folder
from support.nodes import Modules, count_submissions, install_gpus, use_centos7_nodes
from support.sites import on

pytest_plugins = ["support.cuda_fixtures"]

MAPS = ["stdout", "/proc/self/maps"]


@pytest.fixture
def modules(site):
    install_gpus(site, model="a100")
    return Modules(site)


@pytest.fixture
def laptop_library(gpurun):
    """Builds a library where the laptop's loader finds it, and the cluster's accounts cannot."""

    def build(soname, *flags, folder="lib"):
        library = build_library(gpurun.root / folder, soname, "the laptop", *flags)
        os.truncate(library, 4 << 20)  # A small one would be sent along just in case.
        gpurun.env["LD_LIBRARY_PATH"] = str(library.parent)
        return library

    return build


def at_site(site, file):
    """The site's cached copies."""
    return list(site.root.glob(f"blobs/{hashlib.sha256(file.read_bytes()).hexdigest()}*"))


def mapped(maps, name):
    return {line.split(None, 5)[5] for line in maps.splitlines() if re.search(f"/{name}", line)}


@on("slurm-tcsh")
def test_the_users_libraries_travel_with_what_they_need(gpurun, site):
    inner = build_library(gpurun.root / "deep down", "libinner.so.2", "the laptop")
    needs = ["-Wl,--no-as-needed", inner, f"-Wl,-rpath,{inner.parent}"]
    outer = build_library(gpurun.root / "lib", "libouter.so", "the laptop", *needs)
    result = gpurun("submit", build_probe(gpurun, outer, "-Wl,-rpath,$ORIGIN/../lib"))
    assert result.out == "libinner.so.2 of the laptop\nlibouter.so of the laptop\n"
    assert "with your libouter.so libinner.so.2" in result.err


def test_a_relative_library_path_starts_in_the_jobs_folder(gpurun, site):
    program = build_probe(gpurun, build_library(gpurun.folder / "lib", "libmine.so", "the folder"))
    result = gpurun("submit", program, "--env", "LD_LIBRARY_PATH=lib")
    assert result.out == "libmine.so of the folder\n"


@on("slurm-bash")
def test_a_stray_colon_in_the_library_path_does_not_tie_a_program_to_a_folder(gpurun, site):
    library = build_library(gpurun.folder, "libmine.so", "the folder")
    build_probe(gpurun, library, f"-Wl,-rpath,{gpurun.folder}")
    script = gpurun.script("mkdir case; cd case; ../a.out")
    result = gpurun("submit", script, "--env", "LD_LIBRARY_PATH=/nowhere:")
    assert result.out == "libmine.so of the folder\n"


@on("sge-bash")
def test_a_toolkit_library_comes_from_the_module(gpurun, site, modules, laptop_library):
    modules.add_toolkit("CUDA/12.4.0", "libcufft.so.11")
    cufft = laptop_library("libcufft.so.11")
    assert gpurun("submit", build_probe(gpurun, cufft)).out == "libcufft.so.11 of CUDA/12.4.0\n"
    assert at_site(site, cufft) == []


@on("slurm-bash")
@pytest.mark.parametrize(
    "soname, companion",
    [("libnvrtc.so.12", "libnvrtc-builtins.so.12.9"), ("libcudnn.so.9", "libcudnn_graph.so.9")],
)
def test_what_a_toolkit_library_opens_goes_only_where_it_goes(
    gpurun, site, modules, laptop_library, soname, companion
):
    opener = gpurun.write(
        gpurun.root / "opener.c",
        f"""#include <dlfcn.h>
        __attribute__((destructor)) void late(void) {{ dlopen("{companion}", RTLD_NOW); }}""",
    )
    program = build_probe(gpurun, laptop_library(soname, opener, "-Wl,-rpath,$ORIGIN"))
    opened = laptop_library(companion)
    modules.add_toolkit("CUDA/12.4.0", soname)
    assert gpurun("submit", program, "--module", "CUDA/12.4.0").out == f"{soname} of CUDA/12.4.0\n"
    assert at_site(site, opened) == []

    modules.add_toolkit("CUDA/12.9.1")
    result = gpurun("submit", program, "--module", "CUDA/12.9.1")
    assert result.out == f"{soname} of the laptop\n{companion} of the laptop\n"


@on("sge-bash")
def test_a_toolkit_library_that_no_module_has_is_sent_once(gpurun, site, modules, laptop_library):
    modules.add_toolkit("CUDA/12.4.0", "libcublasLt.so.12")
    cublas = laptop_library("libcublasLt.so.13")
    program, runs = build_probe(gpurun, cublas), site.marks()
    assert gpurun("submit", program, "mark", runs).out == "libcublasLt.so.13 of the laptop\n"
    assert len(runs.pids()) == 1
    (cached,) = at_site(site, cublas)

    with cached.open() as first:  # While it is open, no new file can have its number.
        submissions = count_submissions(site)
        gpurun.stop_gateway()
        assert gpurun("submit", program).out == "libcublasLt.so.13 of the laptop\n"
        assert os.path.samestat(os.fstat(first.fileno()), cached.stat())
    assert submissions() == 1


@on("sge-tcsh")
def test_every_unmet_need_is_listed_at_once(gpurun, site, modules, laptop_library):
    install_gpus(site, "12.9", "a100")
    modules.add_toolkit("CUDA/12.4.0", "libcublasLt.so.12")
    libraries = [laptop_library(name) for name in ("libcublasLt.so.13", "libcufft.so.12")]
    libraries.append(build_library(gpurun.root / "gone", "libcutensor.so.1", "the laptop"))
    message = gpurun.refusal("submit", build_probe(gpurun, *libraries))
    assert all(library.name in message for library in libraries)
    assert "driver 580" in message
    assert not any(at_site(site, library) for library in libraries)


@on("slurm-bash")
def test_a_library_that_is_nowhere_is_named(gpurun, site):
    lost, runs = build_library(gpurun.root / "gone", "liblost.so.3", "the laptop"), site.marks()
    message = gpurun.refusal("submit", build_probe(gpurun, lost), "mark", runs)
    assert "liblost.so.3" in message and "LD_LIBRARY_PATH" in message
    assert runs.pids() == []


@on("sge-bash")
def test_a_shared_runtime_is_resolved_on_the_node(gpurun, site, modules, cuda_probe):
    login_only = build_library(modules.home / "login", "libcudart.so.12", "the login node").parent
    site.account.add_to_profile(f"[[ $JOB_ID ]] || export LD_LIBRARY_PATH={login_only}")
    gpurun.stop_gateway()
    modules.add_toolkit("CUDA/12.9.1")
    runtime = shutil.copy(
        runtime_folder(12) / "libcudart.so.12", modules.root("CUDA/12.9.1") / "lib64"
    )
    program = cuda_probe(12, *EVERY_GPU, link=["-lcudart"])
    assert mapped(gpurun("submit", program, *MAPS).out, "libcudart") == {runtime}


@on("slurm-tcsh")
def test_a_runtime_older_than_the_program_is_not_used(gpurun, modules, cuda_probe):
    modules.add_toolkit("CUDA/12.1.1", "libcudart.so.12")
    gpurun.env["LD_LIBRARY_PATH"] = str(runtime_folder(12))
    program = cuda_probe(12, *EVERY_GPU, link=["-lcudart"])
    assert gpurun("submit", program, "say", "hello").out == "hello\n"
    assert gpurun.job()["shipped"] == ["libcudart.so.12"]


@on("slurm-bash")
@pytest.mark.parametrize("folder", ["stubs", "wsl", "absent"])
def test_the_driver_is_always_the_nodes(gpurun, site, modules, laptop_library, folder):
    sonames = ["libcuda.so.1", "libnvidia-ml.so.1"]
    # WSL's driver brings libraries with other names too.
    sonames += ["libdxcore.so"] if folder == "wsl" else []
    libraries = [laptop_library(soname, folder=folder) for soname in sonames]
    program = build_probe(gpurun, *libraries)
    if folder == "absent":
        del gpurun.env["LD_LIBRARY_PATH"]
    if folder == "wsl":
        layers = gpurun.root / "layers"
        shutil.copytree(gpurun.root / "wsl", layers / "wsl/lib")
        mount = f'mount -t overlay -o lowerdir={layers}:/usr/lib wsl /usr/lib; exec "$@"'
        gpurun.launcher = ["unshare", "--mount", "sh", "-ec", mount, "sh"]
        gpurun.env["LD_LIBRARY_PATH"] = "/usr/lib/wsl/lib"
    for soname in sonames:
        build_library(modules.home / "driver", soname, "the node")
    site.account.add_to_profile("export LD_LIBRARY_PATH=~/driver")

    loaded = gpurun("submit", program).out.splitlines()
    assert sorted(loaded) == sorted(f"{soname} of the node" for soname in sonames)
    assert not any(at_site(site, library) for library in libraries)


@on("sge-bash")
def test_a_stub_of_a_toolkit_library_is_never_sent(gpurun, site, modules, laptop_library):
    stub = laptop_library("libcublas.so.12", folder="stubs")
    assert "libcublas.so.12" in gpurun.refusal("submit", build_probe(gpurun, stub))
    assert at_site(site, stub) == []


@on("slurm-bash")
def test_glibc_is_the_nodes_unless_the_site_says_otherwise(gpurun, site):
    own = mapped(Path("/proc/self/maps").read_text(), r"libc\.so")
    assert mapped(gpurun("submit", "./probe", *MAPS).out, r"libc\.so") == own
    site.configure(ship_glibc=True)
    result = gpurun("submit", "./probe", *MAPS)
    assert not mapped(result.out, "usr/lib/") and "with your glibc" in result.err


@pytest.fixture(scope="session")
def new_program(tmp_path_factory):
    source = Path(__file__).parent / "support/old_node.cpp"
    program = tmp_path_factory.mktemp("new") / "new"
    subprocess.run(["c++", "-std=c++17", source, "-o", program], check=True)
    return program


@pytest.fixture
def centos7(gpurun, site, new_program):
    """Its driver needs libraries that a new glibc has folded into libc. Gives `new`'s output."""
    use_centos7_nodes(site)
    folded = [
        TOOLKITS / "glibc217/lib64" / name
        for name in ("libpthread.so.0", "libdl.so.2", "librt.so.1")
    ]
    flags = ["-nostdlib", "-Wl,--no-as-needed", *folded, TOOLKITS / "glibc217/lib64/libc.so.6"]
    build_library(site.account.home / "driver", "libcuda.so.1", "the node", *flags)
    site.account.write(".bash_profile", "export PATH=/usr/bin:/bin LD_LIBRARY_PATH=~/driver\n")
    shutil.copy(new_program, gpurun.folder)
    return f"own glibc {platform.libc_ver()[1]}\nself new\nlibcuda.so.1 of the node\nglibc 2.17\n"


@on("slurm-bash")
def test_a_new_program_runs_on_glibc_2_17(gpurun, site, centos7):
    unaided = site.file((gpurun.folder / "probe").read_bytes())
    assert "GLIBC_2.34' not found" in gpurun("submit", "--remote", unaided, status=1).err

    result = gpurun("submit", "./new")
    assert (result.out, result.program_err) == (centos7, "")
    assert {"glibc", "libstdc++.so.6"} <= set(gpurun.job()["shipped"])
    kinds = gpurun.json("site", "show")["kinds"]
    assert {node["glibc"] for kind in kinds for node in kind["seen"]} == {"2.17"}


@on("slurm-bash")
def test_a_program_started_by_a_script_runs_on_glibc_2_17(gpurun, centos7):
    (gpurun.folder / "build dir").mkdir()
    (gpurun.folder / "new").rename(gpurun.folder / "build dir/new")
    script = gpurun.script("cd 'build dir' && ./new && ../probe say done")
    result = gpurun("submit", script, "--in", "build dir", "--in", "probe")
    assert (result.out, result.program_err) == (centos7 + "done\n", "")


@on("slurm-bash")
def test_glibc_follows_when_a_node_is_older_than_those_seen(gpurun, site):
    gpurun("submit", "./probe", "--partition", "small")
    use_centos7_nodes(site)
    runs = site.marks()
    result = gpurun("submit", "./probe", "mark", runs, "--partition", "small")
    assert "with your glibc" in result.err
    assert len(runs.pids()) == 1


@on("slurm-bash")
def test_a_launch_wrapper_runs_the_program_with_all_that_it_needs(gpurun, site, laptop_library):
    inside = ["GPUS={visible_gpus}", "USER={uid}", "ROOT={root}"]
    site.configure(launch_wrapper=["unshare", "--map-root-user", "env", "-i", "-C", "/", *inside])
    program = build_probe(gpurun, laptop_library("libown.so"))
    names = ["HOME", "GPUS", "USER", "ROOT", "MINE"]
    steps = [word for name in names for word in ("env", name)]
    gpurun.write("data", "read\n")
    options = ["--env", "MINE=a b", "--in", "data"]
    result = gpurun("submit", program, *steps, "stdout", "data", "exit", 3, *options, status=3)
    job = gpurun.job()
    values = ["(unset)", job["visible_gpus"], str(site.account.uid), str(site.root), "a b"]
    assert sorted(result.out.splitlines()) == sorted(["libown.so of the laptop", "read", *values])
    assert "glibc" in job["shipped"]


@on("sge-bash")
def test_a_launch_wrapper_that_is_wrong_is_explained(gpurun, site):
    site.configure(launch_wrapper=["env", "IMAGE={image}"])
    message = gpurun.refusal("submit", "./probe")
    assert "{image}" in message and "visible_gpus" in message
    site.configure(launch_wrapper=["no-such-docker", "run"])
    assert "no-such-docker" in gpurun.refusal("submit", "./probe")
