"""A work folder in which files show up late, and a full quota is told late, as on NFS."""

import subprocess

import pytest

from support.cluster import SCRIPTS, administer
from support.waiting import eventually


class LateFolder:
    def __init__(self, account):
        account.run("mkdir", "server", "nfs")
        self.backing, self.path = account.home / "server", account.home / "nfs"
        self.process = subprocess.Popen([SCRIPTS / "late_fs.py", self.backing, self.path])
        eventually(self.path.is_mount, "late_fs.py to mount")

    def _set(self, name, value):
        (self.backing / ".new").write_text(str(value))
        (self.backing / ".new").rename(self.backing / name)

    def set_delay(self, seconds):
        self._set(".delay", seconds)

    def leave_room(self, size):
        sizes = administer("find", self.backing, "!", "-type", "d", "-printf", "%s ")
        self._set(".quota", sum(map(int, sizes.split())) + size)

    def has_refused_a_sync(self):
        return (self.backing / ".refused").exists()

    def close(self):
        administer("umount", "--lazy", self.path)
        self.process.kill()
        self.process.wait()


def on_late(*names):
    """Runs a test for each SCHEDULER-SHELL-direct|blocked, with the fixture `late`."""
    return pytest.mark.parametrize("late", names, indirect=True)
