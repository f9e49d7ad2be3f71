"""The test cluster, made fit for timing: a home on a disk, a slow link, and stamps."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ACCOUNT = "bedbash"
ROUND_TRIP = 0.040

Command = Sequence[str | Path]


def run(command: Command, folder: Path | None = None, env: dict[str, str] | None = None) -> str:
    result = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if result.returncode != 0:
        raise RuntimeError(f"{shlex.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


@dataclass(frozen=True)
class Link:
    title: str
    host: str


LOOPBACK = Link("Loopback", "near")
SLOW = Link(f"{ROUND_TRIP * 1000:.0f} ms", "far")
LINKS = [LOOPBACK, SLOW]


class Stamp:
    """A file in which a script of two lines notes the time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()
        path.chmod(0o666)

    def write_script(self, script: Path, then: str = "") -> None:
        script.write_text(f"#!/bin/bash\necho $EPOCHREALTIME >>{self.path}\n{then}\n")
        script.chmod(0o755)

    def latest(self) -> float:
        return float(["0", *self.path.read_text().split()][-1])


class Cluster:
    """Its mounts and its proxy end with the namespaces that isolated.sh made."""

    def __init__(self, disk: Path) -> None:
        self.bed = Path(os.environ["GPURUN_BED"])
        self.disk = disk
        self.home = self.bed / "home" / ACCOUNT
        self.ssh_config = disk / "ssh_config"
        self.submitted = Stamp(self.bed / "submitted")
        self.started = Stamp(self.bed / "started")
        run(["cp", "--archive", self.home, disk / "home"])
        run(["mount", "--bind", disk / "home", self.home])
        self._add_links()
        self._stamp_submissions()
        self._stamp_starts()

    def administer(self, script: str) -> str:
        return run(["bash", "-ec", f". {self.bed}/env.sh; {script}"])

    def ssh(self, shared: bool = False) -> str:
        """The options for ssh and scp; `shared` keeps one connection open for all commands."""
        master = f"-o ControlMaster=auto -o ControlPersist=yes -o ControlPath={self.disk}/%n.sock"
        return f"-F {self.ssh_config} {master if shared else ''}"

    def trigger_grid_engine_after(self, moment: float) -> None:
        """Has the next job that is submitted scheduled at once."""
        deadline = time.monotonic() + 10
        while self.submitted.latest() < moment and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(0.3)
        self.administer("qconf -tsm")

    def _add_links(self) -> None:
        settings = run(["ssh", "-F", self.bed / "ssh/config", "-G", "bed"])
        port = re.findall(r"^port (\d+)$", settings, re.MULTILINE)[0]
        proxy = subprocess.Popen(
            [sys.executable, HERE / "slow_link.py", port, str(ROUND_TRIP)], stdout=subprocess.PIPE
        )
        assert proxy.stdout
        slow_port = int(proxy.stdout.readline())
        keys = (self.bed / "ssh/known_hosts").read_text()
        (self.disk / "known_hosts").write_text(keys + keys.replace(f":{port} ", f":{slow_port} "))
        self.ssh_config.write_text(
            f"Host {LOOPBACK.host}\n  Port {port}\n"
            f"Host {SLOW.host}\n  Port {slow_port}\n"
            f"Host *\n  HostName 127.0.0.1\n  User {ACCOUNT}\n  BatchMode yes\n"
            f"  IdentityFile {self.bed}/ssh/id_ed25519\n"
            f"  UserKnownHostsFile {self.disk}/known_hosts\n"
        )

    def _stamp_submissions(self) -> None:
        wrappers = self.bed / "wrappers"
        wrappers.mkdir()
        for name in ["sbatch", "srun", "qsub", "qrsh"]:
            self.submitted.write_script(wrappers / name, f'exec {shutil.which(name)} "$@"')
        first_on_path = "/usr/local/bin"
        layers = f"lowerdir={wrappers}:{first_on_path}"
        run(["mount", "-t", "overlay", "-o", layers, "wrappers", first_on_path])

    def _stamp_starts(self) -> None:
        prolog = self.bed / "prolog"
        self.started.write_script(prolog)
        self.administer(
            f'echo TaskProlog={prolog} >>"$SLURM_CONF"; scontrol reconfigure; '
            f"qconf -mattr queue prolog {prolog} gpu.q small.q"
        )
