"""The user's side: a gateway of its own, sites, and a program to rebuild."""

import json
import os
import random
import tempfile
from pathlib import Path
from typing import Any

from cluster import HERE, Cluster, Command, Link, run

PROGRAM_SIZE = 1_000_000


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
        (self.home / "ballast").write_bytes(random.randbytes(PROGRAM_SIZE))

    def run(self, command: Command) -> str:
        return run(command, self.project, self.env)

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run(["gpurun", *arguments, "--json"]))

    def rebuild(self) -> str:
        """Builds a.out with a small change, and returns what it prints."""
        build = random.randrange(1 << 30)
        run(["cc", f"-DBUILD={build}", HERE / "program.c", "-o", self.project / "a.out"], self.home)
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
