"""The user's side: a gateway of its own, sites, and a program to rebuild."""

import json
import os
import random
import shutil
import tempfile
from pathlib import Path
from typing import Any

from cluster import ACCOUNT, HERE, Cluster, Command, Link, run

PROGRAM_SIZE = 1_000_000


class Unavailable(Exception):
    """This machine lacks what a scenario needs."""


def cuda_toolkit() -> Path:
    if not (toolkits := os.environ.get("GPURUN_TOOLKITS")):
        raise Unavailable("tests/toolkits.sh needs micromamba")
    return Path(toolkits, "cuda13")


def write_random(path: Path, size: int) -> None:
    with path.open("wb") as file:
        for left in range(size, 0, -(1 << 24)):
            file.write(os.urandom(min(left, 1 << 24)))


class Laptop:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.home = Path(tempfile.mkdtemp(dir=cluster.disk))
        self.project = self.home / "project"
        self.project.mkdir()
        self.env = {
            "PATH": f"{os.environ['GPURUN_PREFIX']}/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "GPURUN_HOME": str(self.home / "gpurun"),
        }
        write_random(self.home / "ballast", PROGRAM_SIZE)

    def run(self, command: Command) -> str:
        return run(command, self.project, self.env)

    def shell(self, script: str) -> str:
        return self.run(["sh", "-ec", script])

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run(["gpurun", *arguments, "--json"]))

    def rebuild(self, *more_inputs: str | Path) -> str:
        """Builds a.out with a small change, and returns what it prints."""
        build = random.randrange(1 << 30)
        compiler: Command = ["cc", f"-DBUILD={build}", HERE / "program.c", *more_inputs]
        run([*compiler, "-o", self.project / "a.out"], self.home)
        return f"build {build}\n"

    def add_site(
        self, link: Link, scheduler: str = "slurm", transport: str = "openssh", direct: bool = True
    ) -> str:
        name = f"{link.host}-{scheduler}-{transport}-{'direct' if direct else 'journal'}"
        self.run(
            ["gpurun", "site", "add", name, "--ssh", link.host]
            + ["--ssh-config", str(self.cluster.ssh_config)]
            + ["--scheduler", scheduler, "--transport", transport]
            + ["--partition", "gpu" if scheduler == "slurm" else "gpu.q"]
        )
        if not direct:
            settings = self.home / f"gpurun/sites/{name}.toml"
            settings.write_text("direct = false\n" + settings.read_text())
        return name

    def hold(self, site: str) -> str:
        """Returns the command that runs a program in the new hold."""
        self.run(["gpurun", "hold", "--site", site])
        return f"gpurun run --quiet --site {site}"

    def open_shared_ssh(self, link: Link) -> str:
        """Returns the ssh command, without its host."""
        ssh = f"ssh {self.cluster.ssh(shared=True)}"
        self.shell(f"{ssh} {link.host} true")
        return ssh

    def close(self) -> None:
        self.run(["gpurun", "release"])
        self.run(["gpurun", "gateway", "stop"])
        self.cluster.administer(f"scancel --user {ACCOUNT}")
        shutil.rmtree(self.home)
