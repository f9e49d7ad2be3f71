"""The places where a test's jobs run, named SCHEDULER-SHELL[-TRANSPORT] or `local`."""

import json
import os
import secrets
import tomllib

import pytest

from support.cluster import SCHEDULERS
from support.ssh import SshFiles
from support.waiting import eventually

BOTH = ("slurm-tcsh", "sge-bash")
ALL_PAIRS = ("slurm-bash", "slurm-tcsh", "sge-bash", "sge-tcsh")
OTHER_LINKS = ("slurm-tcsh-libssh2", "sge-bash-libssh2", "slurm-bash-child", "sge-tcsh-child")


def on(*names):
    """Runs a test once for each of these values of the fixture `site`."""
    return pytest.mark.parametrize("site", names, indirect=True)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


class SharedFile(os.PathLike):
    """A file that both the test and its job can reach, for the probe's steps."""

    def __init__(self, folder):
        self.path = folder / secrets.token_hex(4)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__


class Gate(SharedFile):
    """Holds a job at `await GATE`."""

    def open(self):
        self.path.touch()


class Marks(SharedFile):
    """The processes that have passed `mark MARKS`."""

    def pids(self):
        return [int(pid) for pid in self.path.read_text().split()] if self.path.exists() else []

    def wait(self, count=1):
        eventually(lambda: len(self.pids()) >= count, f"{count} of the job's processes to start")
        return self.pids()


class Site:
    def __init__(self, shared):
        self.shared = shared

    def configure(self, **settings):
        self.settings_file.parent.mkdir(exist_ok=True)
        self.settings_file.touch()
        settings = tomllib.loads(self.settings_file.read_text()) | settings
        self.settings_file.write_text("".join(f"{k} = {toml(v)}\n" for k, v in settings.items()))

    def leftovers(self):
        """What jobs have left at the site."""
        folders = [self.root / name for name in ("allocations", "jobs", "blobs", "blobs/partial")]
        return [path for folder in folders for path in folder.glob("*") if path not in folders]

    def await_nothing_queued(self):
        eventually(lambda: not self.queued(), "the scheduler's jobs to end")

    def gate(self):
        return Gate(self.shared)

    def marks(self):
        return Marks(self.shared)

    def file(self, content):
        path = SharedFile(self.shared).path
        path.write_bytes(content)
        path.chmod(0o755)
        return path


class LocalSite(Site):
    name = "local"

    def __init__(self, gpurun):
        super().__init__(gpurun.root)
        self.settings_file = gpurun.home / "sites/local.toml"
        self.root = gpurun.state / "local/.gpurun"
        gpurun.write(gpurun.home / "config.toml", 'site = "local"\n')

    def queued(self):
        return []


class ClusterSite(Site):
    def __init__(self, gpurun, account, scheduler, transport="openssh", name="hpc"):
        super().__init__(account.home)
        self.name, self.gpurun, self.account = name, gpurun, account
        self.scheduler = SCHEDULERS[scheduler]
        self.settings_file = gpurun.home / f"sites/{name}.toml"
        self.root = account.home / ".gpurun"
        self.options = ["--scheduler", scheduler]
        if transport == "child":
            gpurun.become(account)
        else:
            self.ssh = SshFiles(gpurun.root / f"ssh-{name}", account)
            self.options += self.ssh.options(transport)

    def add(self, *options):
        self.gpurun("site", "add", self.name, *self.options, *options)
        self.configure(query_interval="4s")
        return self

    @property
    def held(self):
        """The option that keeps a job in the queue until the scheduler's release()."""
        return f"--scheduler-arg={self.scheduler.hold_option}"

    def queued(self):
        return self.scheduler.jobs(self.account)
