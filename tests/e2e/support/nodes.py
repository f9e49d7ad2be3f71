"""Gives an account's jobs the GPUs, modules, CPU or glibc of another cluster's nodes."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.cuda import TOOLKITS, Nvcc, build_library
from support.sites import toml

MODELS = {
    "k80": ("Tesla K80", "3.7"),
    "v100": ("Tesla V100-SXM2-32GB", "7.0"),
    "a100": ("NVIDIA A100-SXM4-80GB", "8.0"),
    "h100": ("NVIDIA H100 80GB HBM3", "9.0"),
}
DRIVERS = {"11.2": "460.32.03", "12.0": "525.105.17", "12.9": "575.57.08", "13.0": "580.65.06"}

NVIDIA_SMI = r"""
index=${SLURM_JOB_GPUS:-0}
index=${index%%,*}
case $SLURM_JOB_PARTITION in
  cpu) echo "NVIDIA-SMI couldn't communicate with the NVIDIA driver."; exit 9 ;;
  small) gpu=("${v100[@]}") ;;
  gpu) if ((index < 16)); then gpu=("${a100[@]}"); else gpu=("${h100[@]}"); fi ;;
  *) gpu=("${other[@]}") ;;
esac
declare -A facts=([index]=$index [uuid]=GPU-$USER-$index [name]=${gpu[0]} [driver_version]=${gpu[2]}
  [memory.total]=32768 [memory.used]=0 [utilization.gpu]=0)
((${gpu[2]%%.*} < 510)) || facts[compute_cap]=${gpu[1]}
fields=${1#--query-gpu=}
for field in ${fields//,/ }; do
  [[ ${facts[$field]} ]] || { echo "Field \"$field\" is not a valid field to query."; exit 2; }
  row+=${row:+, }${facts[$field]}
done
echo "$row"
"""


def install_gpus(site, driver="13.0", model="v100", **drivers):
    """A stand-in nvidia-smi. Drivers are named by their newest CUDA, and may differ by GPU type.

    Under Slurm it shows the type that was granted, and elsewhere `model`.
    """
    kinds = {"v100": "v100", "a100": "a100", "h100": "h100", "other": model}
    table = "".join(
        f"{name}=('{MODELS[kind][0]}' {MODELS[kind][1]} {DRIVERS[drivers.get(kind, driver)]})\n"
        for name, kind in kinds.items()
    )
    site.account.add_command("nvidia-smi", table + NVIDIA_SMI)


def describe_nodes(site, *nodes):
    """Adds [[nodes]] to the site's file, after all other settings."""
    with site.settings_file.open("a") as file:
        print(f"nodes = [{', '.join(map(toml, nodes))}]", file=file)


def intercept_submissions(site):
    """Notes each one. Its script, agent and all, runs behind the entrance if there is one."""
    name, home = site.scheduler.submit, site.account.home
    body = rf"""echo >>{home}/submissions
        [[ -e {home}/entrance ]] || exec /usr/bin/{name} "$@"
        script=$(mktemp {home}/script.XXXXXX) && cat >$script
        printf '#!/bin/sh\nexec {home}/entrance /bin/sh %s' $script | /usr/bin/{name} "$@" """
    site.account.add_command(name, body)


def count_submissions(site):
    """Returns a function that counts the calls of sbatch or qsub from now on."""
    intercept_submissions(site)
    log = site.account.write("submissions", "")
    return lambda: len(log.read_text())


class Modules:
    """A module tree that holds the node's only toolkits. Both module systems read Tcl files."""

    def __init__(self, site):
        self.home = site.account.home
        self.tree = self.home / "modulefiles"
        self.tree.mkdir()
        hide_installed_toolkits(site)
        is_tcsh = site.account.profile.name == ".cshrc"
        site.account.add_to_profile(
            f"setenv MODULEPATH {self.tree}" if is_tcsh else f"export MODULEPATH={self.tree}"
        )

    def root(self, name):
        return self.home / "software" / name

    def add(self, name, body="", tree=None):
        path = (tree or self.tree) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#%Module1.0\n{body}\n")

    def add_toolkit(self, name, *sonames, first="", tree=None):
        """Its libraries say that they are this module's."""
        root = self.root(name)
        for folder in ("bin", "lib64"):
            (root / folder).mkdir(parents=True)
        for soname in sonames:
            build_library(root / "lib64", soname, name)
        lines = [first, f"setenv CUDA_HOME {root}", f"prepend-path PATH {root}/bin"]
        self.add(name, "\n".join([*lines, f"prepend-path LD_LIBRARY_PATH {root}/lib64"]), tree)

    def add_compiler(self, name, major):
        self.add_toolkit(name)
        return Nvcc(self.root(name) / "bin", major)


def remove_toolkits(site):
    Modules(site)


def add_entrance(site, preparation, *options):
    """A command that runs its arguments in private mounts, which `preparation` makes as root."""
    user = f"--map-user={site.account.name} --map-group={site.account.name}"
    script = f'{preparation}\nexec unshare {user} {" ".join(options)} "$@"'
    prepare = site.account.write("prepare", script)
    enter = f'#!/bin/sh\nexec unshare -rm /bin/bash -e {prepare} "$@"'
    return site.account.write("entrance", enter, 0o755)


def hide_installed_toolkits(site):
    """So that the node has no CUDA but the test's, whatever this machine has."""
    commands = [*Path("/usr/local/bin").glob("nvcc"), *Path("/usr/bin").glob("nvcc")]
    folders = [*Path("/usr/local").glob("cuda*"), *Path("/opt").glob("cuda*")]
    mounts = [f"mount --bind /dev/null {command}" for command in commands]
    mounts += [f"mount -t tmpfs none {folder}" for folder in folders]
    if mounts:
        add_entrance(site, "\n".join(mounts))
        intercept_submissions(site)


def transplant(program, copy, root):
    """Copies a program of this machine, which takes its libraries from a folder of their own."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    libraries = re.findall(r"(/\S+) \(0x", listing)
    shutil.copy(program, copy)
    copy.chmod(0o755)
    if libraries:
        for library in libraries:
            shutil.copy(library, root / "debian")
        edit = ["--set-interpreter", "/debian/ld-linux-x86-64.so.2", "--force-rpath"]
        subprocess.run(["patchelf", *edit, "--set-rpath", "/debian", copy], check=True)
    return copy


def use_centos7_nodes(site):
    """Slurm jobs run in a root whose /lib64 is a real glibc 2.17, with no libstdc++.

    That has no shell, so one is brought in. So is a sanitized agent's runtime; the released agent
    is static, and runs there as it is.
    """
    glibc, home = TOOLKITS / "glibc217", site.account.home
    if not glibc.exists():
        pytest.skip("needs glibc 2.17: run tests/toolkits.sh")
    root = home / "centos7"
    shared = {"lib64": glibc / "lib64", "usr/bin": glibc / "usr/bin", "proc": "/proc"}
    shared |= {"dev": "/dev", "tmp": "/tmp"}
    for folder in (*shared, "bin", "debian"):
        (root / folder).mkdir(parents=True)
    for name in ("sh", "bash", "uname"):
        transplant(f"/bin/{name}", root / "bin" / name, root)
    (agent,) = site.root.glob("agents/*/gpurun-agent-x86_64")
    shared[f".{home}"] = home
    shared[f".{agent}"] = transplant(agent, home / "agent", root)
    (root / f".{home}").mkdir(parents=True)
    mounts = [f"mount --rbind {source} {root}/{target}" for target, source in shared.items()]
    add_entrance(site, "\n".join(mounts), f"--root={root}")
    intercept_submissions(site)


def add_arm_entrance(site):
    """Behind it, aarch64 programs run under qemu-user, and `uname` is one of them."""
    agent = site.gpurun.prefix / "libexec/gpurun/gpurun-agent-aarch64"
    if not agent.exists() or not shutil.which("qemu-aarch64"):
        pytest.skip("needs qemu-user and the aarch64 agent, which tests/run.sh builds")
    source = """#include <stdio.h>
        #include <sys/utsname.h>
        int main(void) { struct utsname names; return uname(&names) || puts(names.machine) < 0; }"""
    uname = site.account.home / "uname"
    command = ["aarch64-linux-gnu-gcc", "-static", "-xc", "-", "-o", uname]
    subprocess.run(command, input=source, text=True, check=True)
    # An ELF header's type, with its lowest bit masked, and machine.
    rule = r":aarch64:M:16:\x02\x00\xb7\x00:\xfe\xff\xff\xff:/usr/bin/qemu-aarch64:"
    preparation = f"""mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        echo '{rule}' >/proc/sys/fs/binfmt_misc/register
        mount --bind {uname} /usr/bin/uname"""
    return add_entrance(site, preparation)
