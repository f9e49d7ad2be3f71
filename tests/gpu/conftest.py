"""A user with a site on the Slurm that gpu-node.sh started. run.sh runs these tests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SSH_CONFIG = "/tmp/gpurun-gpu/ssh_config"


class User:
    """Has a gateway and a project folder of their own, and no nvcc on PATH."""

    def __init__(self, pack, home, folder):
        self.pack = pack
        self.home = home
        self.folder = folder
        self.is_verbose = True
        path = [entry for entry in os.get_exec_path() if not Path(entry, "nvcc").exists()]
        # ssh may lie beside nvcc.
        (home / "bin").mkdir()
        (home / "bin/ssh").symlink_to(shutil.which("ssh"))
        self.env = {
            "HOME": str(Path.home()),
            "GPURUN_HOME": str(home),
            "PATH": os.pathsep.join([str(home / "bin"), *path]),
        }

    def run(self, *arguments, status=0, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE):
        result = subprocess.run(
            [self.pack / "prefix/bin/gpurun", *arguments],
            cwd=self.folder,
            env=self.env,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=90,
        )
        if self.is_verbose:
            print("$ gpurun", *arguments, f"\n{result.stdout}{result.stderr}")
        assert status is None or result.returncode == status, result.stderr[-2000:]
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def add_program(self, program):
        """One of the packed programs."""
        shutil.copy(self.pack / "programs" / program, self.folder)

    def submit(self, program, *arguments, status=0):
        self.add_program(program)
        return self.run("submit", f"./{program}", *arguments, status=status)

    def configure_site(self, *lines):
        settings = self.home / "sites/gpu.toml"
        settings.write_text("\n".join([*lines, settings.read_text()]))

    def write_saxpy(self, first_lines=""):
        (self.folder / "saxpy.cu").write_text(first_lines + (EXAMPLES / "saxpy.cu").read_text())


@pytest.fixture
def user(tmp_path_factory):
    user = User(Path(os.environ["GPURUN_PACK"]), *map(tmp_path_factory.mktemp, ["home", "project"]))
    try:
        user.run("site", "add", "gpu", "--ssh", "gpu", "--ssh-config", SSH_CONFIG)
        yield user
    finally:
        # The node has one GPU, which a failed test must not keep from the next.
        subprocess.run(["scancel", "--partition", "gpu"], check=True)
        if user.is_verbose:
            print((user.home / "state/gateway.log").read_text())
        user.run("gateway", "stop")


class Gpu:
    """The machine's first GPU, as nvidia-smi describes it."""

    def __init__(self):
        self.name = self.query("name")
        self.uuid = self.query("uuid")
        self.driver = self.query("driver_version")
        self.capability = self.query("compute_cap")

    def query(self, field):
        command = ["nvidia-smi", "--id=0", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
        return subprocess.check_output(command, text=True).strip()

    def used_mib(self):
        return int(self.query("memory.used"))

    def assert_computed(self, output, example="saxpy", results=1 << 20):
        device, verdict = output.splitlines()
        assert device.startswith(f"Device: {self.name}")
        assert verdict == f"{example}: {results} of {results} results are correct"


@pytest.fixture(scope="session")
def gpu():
    return Gpu()
