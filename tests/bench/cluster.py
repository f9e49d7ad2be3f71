"""The test cluster, made fit for timing: a home on a disk, a slow link, and stamps."""

import contextlib
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ACCOUNT = "bedbash"
ROUND_TRIP = 0.040
SLURM_GPU = "-p gpu --gres=gpu:1"
SGE_GPU = "-q gpu.q -l gpu=1"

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


class Proxy:
    """The slow link."""

    def __init__(self, to_port: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, HERE / "slow_link.py", to_port, str(ROUND_TRIP)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._bits_a_second = math.inf
        self.port = self._read_number()

    def carried(self) -> int:
        """Bytes so far, both ways."""
        print(self._bits_a_second, file=self._process.stdin, flush=True)
        return self._read_number()

    @contextlib.contextmanager
    def limited(self, bits_a_second: float) -> Iterator[None]:
        self._set_rate(bits_a_second)
        try:
            yield
        finally:
            self._set_rate(math.inf)

    def _set_rate(self, bits_a_second: float) -> None:
        self._bits_a_second = bits_a_second
        self.carried()

    def _read_number(self) -> int:
        assert self._process.stdout
        return int(self._process.stdout.readline())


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

    def administer(self, script: str) -> str:
        return run(["bash", "-ec", f". {self.bed}/env.sh; {script}"])

    def ssh(self, shared: bool = False) -> str:
        """The options for ssh and scp; `shared` keeps one connection open for all commands."""
        master = f"-o ControlMaster=auto -o ControlPersist=yes -o ControlPath={self.disk}/%n.sock"
        return f"-F {self.ssh_config} {master if shared else ''}"

    def allocate(self) -> str:
        """Holds a GPU by hand, and returns the command that runs a program on it."""
        salloc = f"salloc --no-shell {SLURM_GPU} 2>&1"
        reply = run(["ssh", *self.ssh().split(), LOOPBACK.host, salloc])
        job = re.findall(r"Granted job allocation (\d+)", reply)[0]
        return f"srun --jobid {job}"

    @contextlib.contextmanager
    def stamping(self) -> Iterator[None]:
        """Only for a while, since each stamp costs a job the start of a shell."""
        with self._stamping_submissions(), self._stamping_starts():
            yield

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
        self.proxy = Proxy(port)
        slow_port = self.proxy.port
        keys = (self.bed / "ssh/known_hosts").read_text()
        (self.disk / "known_hosts").write_text(keys + keys.replace(f":{port} ", f":{slow_port} "))
        self.ssh_config.write_text(
            f"Host {LOOPBACK.host}\n  Port {port}\n"
            f"Host {SLOW.host}\n  Port {slow_port}\n"
            f"Host *\n  HostName 127.0.0.1\n  User {ACCOUNT}\n  BatchMode yes\n"
            f"  IdentityFile {self.bed}/ssh/id_ed25519\n"
            f"  UserKnownHostsFile {self.disk}/known_hosts\n"
        )

    @contextlib.contextmanager
    def _stamping_submissions(self) -> Iterator[None]:
        wrappers = self.bed / "wrappers"
        wrappers.mkdir(exist_ok=True)
        for name in ["sbatch", "srun", "qsub", "qrsh"]:
            self.submitted.write_script(wrappers / name, f'exec {shutil.which(name)} "$@"')
        first_on_path = "/usr/local/bin"
        layers = f"lowerdir={wrappers}:{first_on_path}"
        run(["mount", "-t", "overlay", "-o", layers, "wrappers", first_on_path])
        try:
            yield
        finally:
            run(["umount", "--lazy", first_on_path])

    @contextlib.contextmanager
    def _stamping_starts(self) -> Iterator[None]:
        prolog = self.bed / "prolog"
        self.started.write_script(prolog)
        apply = "; scontrol reconfigure; qconf -mattr queue prolog {} gpu.q small.q".format
        self.administer(f'echo TaskProlog={prolog} >>"$SLURM_CONF"' + apply(prolog))
        try:
            yield
        finally:
            self.administer('sed -i /^TaskProlog=/d "$SLURM_CONF"' + apply("NONE"))
