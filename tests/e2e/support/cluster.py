"""The cluster of tests/cluster, as its administrator sees it."""

import contextlib
import os
import pwd
import secrets
import shutil
import subprocess
from pathlib import Path

import psutil

from support.waiting import PATIENCE, kill

SCRIPTS = Path(__file__).resolve().parents[2] / "cluster"
BED = Path(os.environ.get("GPURUN_BED", "/nonexistent"))
SSH_PORT = 22200
DAEMON_PORTS = "22200-22207"


def is_up():
    return (BED / "env.sh").exists()


def scheduler_environment():
    lines = (BED / "env.sh").read_text().splitlines()
    return dict(line.removeprefix("export ").split("=", 1) for line in lines)


def administer(*command, check=True, **options):
    environment = os.environ | scheduler_environment()
    result = subprocess.run(
        command, env=environment, capture_output=True, errors="replace", timeout=PATIENCE, **options
    )
    assert not check or result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


class Slurm:
    name = "slurm"
    commands = {"sacct", "salloc", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun"}
    submit, query = "sbatch", "squeue"
    hold_option = "--hold"
    small_partition = "small"

    def jobs(self, account):
        return administer("squeue", "-h", "-u", account.name, "-o", "%i").split()

    def describe(self, job):
        return administer("scontrol", "show", "job", job)

    def release(self, job):
        administer("scontrol", "release", job)

    def delete(self, job):
        administer("scancel", job, check=False)


class GridEngine:
    name = "sge"
    commands = {"qacct", "qconf", "qdel", "qhost", "qrsh", "qselect", "qstat", "qsub"}
    submit, query = "qsub", "qstat"
    hold_option = "-h"
    small_partition = "small.q"

    def jobs(self, account):
        rows = administer("qstat", "-u", account.name).splitlines()[2:]
        return [row.split()[0] for row in rows]

    def describe(self, job):
        return administer("qstat", "-j", job)

    def release(self, job):
        administer("qrls", job)

    def delete(self, job):
        administer("qdel", job, check=False)


SCHEDULERS = {"slurm": Slurm(), "sge": GridEngine()}


class Account:
    """A new user, so that a test has a home, processes and scheduler jobs that are its alone."""

    def __init__(self, shell):
        self.name = f"bed{secrets.token_hex(4)}"
        administer(SCRIPTS / "cluster.sh", "account", self.name, shell)
        entry = pwd.getpwnam(self.name)
        self.uid, self.home = entry.pw_uid, Path(entry.pw_dir)
        self.profile = self.home / {"bash": ".bash_profile", "tcsh": ".cshrc"}[shell]
        self.launcher = ["/usr/bin/setpriv", f"--reuid={self.uid}", f"--regid={entry.pw_gid}"]
        self.launcher += ["--clear-groups"]
        identity = {"HOME": entry.pw_dir, "USER": self.name, "SHELL": entry.pw_shell}
        self.environment = scheduler_environment() | identity

    def run(self, *command, **options):
        return administer(*self.launcher, *command, cwd=self.home, **options)

    def write(self, name, content, mode=0o644):
        path = self.home / name
        path.write_bytes(os.fsencode(content))
        path.chmod(mode)
        shutil.chown(path, self.name, self.name)
        return path

    def add_to_profile(self, lines):
        with self.profile.open("a") as profile:
            print(lines, file=profile)

    def add_command(self, name, body):
        """Puts a shell script first on the login PATH."""
        return self.write(f"bin/{name}", f"#!/bin/bash\n{body}\n", 0o755)

    def set_password(self, password):
        administer("flock", BED / "run/useradd.lock", "chpasswd", input=f"{self.name}:{password}")

    def block_connections(self):
        """Drops its TCP connections to all but the daemons. Returns a count of the attempts."""
        rules = f"""table inet {self.name} {{ chain out {{
            type filter hook output priority 0;
            meta skuid {self.uid} tcp flags == syn tcp dport != {DAEMON_PORTS} counter drop;
        }}; }}"""
        administer("nft", "-f", "-", input=rules)

        def attempts():
            words = administer("nft", "list", "table", "inet", self.name).split()
            return int(words[words.index("packets") + 1])

        return attempts

    def processes(self):
        found = psutil.process_iter(["uids", "cmdline", "ppid"])
        return [p for p in found if p.info["uids"].real == self.uid and p.info["cmdline"]]

    def agents(self, role):
        """Its processes `gpurun-agent relay` or `gpurun-agent run`."""
        return [p for p in self.processes() if p.info["cmdline"][1:2] == [role]]

    def relay(self):
        """A child of the relay looks the same until its exec."""
        found = self.agents("relay")
        pids = [process.pid for process in found]
        (relay,) = (process for process in found if process.info["ppid"] not in pids)
        return relay

    def logs(self):
        logs = {}
        for path in self.home.glob(".gpurun/logs/*"):
            with contextlib.suppress(FileNotFoundError):
                logs[f"cluster {path.name}"] = path.read_text(errors="replace")
        return logs

    def close(self):
        for scheduler in SCHEDULERS.values():
            for job in scheduler.jobs(self):
                scheduler.delete(job)
        kill(*self.processes())
        shutil.rmtree(self.home, ignore_errors=True)
