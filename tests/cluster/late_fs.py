#!/usr/bin/python3
"""Usage: late_fs.py BACKING MOUNTPOINT

Mounts BACKING as if a login node and a GPU node shared it over NFS. A process is on the node if it
descends from a scheduler's job starter. What one side creates or appends, the other sees after a
random part of the delay, so changes arrive out of order; and a side that was told that a name is
missing is told so again for the whole delay. As on NFS, mkdir, link and O_EXCL are decided by the
server, and a file that is renamed into place is whole when it appears.

The delay is the number of seconds in BACKING/.delay; while that file is absent, nothing is late.

BACKING/.quota holds the bytes that all files may have together. As on NFS, a write past that seems
to succeed and is dropped; only the next sync or close of the file fails. A sync that has failed
leaves BACKING/.refused.
"""

import errno
import os
import random
import sys
from pathlib import Path
from time import monotonic

from fusepy import FUSE, FuseOSError, Operations, fuse_get_context

JOB_STARTERS = {"slurmstepd", "sge_shepherd"}
OTHER = {"login": "node", "node": "login"}
STAT_FIELDS = ["st_" + name for name in "mode ino nlink uid gid size atime mtime ctime".split()]


def side_of_caller():
    pid = fuse_get_context()[2]
    while pid > 1:
        # Unlike stat and environ, status can be read while the process waits for us in exec.
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        status = dict(line.split(":\t", 1) for line in lines if ":\t" in line)
        if status["Name"] in JOB_STARTERS:
            return "node"
        pid = int(status["PPid"])
    return "login"


def bytes_below(folder):
    statuses = (os.lstat(Path(top, name)) for top, _, names in os.walk(folder) for name in names)
    return sum(status.st_size for status in statuses)


class LateFiles(Operations):
    def __init__(self, backing):
        self.backing = backing
        self.hidden_until = {}  # (side, path): time
        self.missing_until = {}  # (side, path): time
        self.unseen_growth = {}  # (side, inode): [(time, size before the write)]
        self.side_of_handle = {}
        self.handles_over_quota = set()

    def __call__(self, operation, path, *arguments):
        return super().__call__(operation, path and self.backing + path, *arguments)

    def delay(self):
        setting = Path(self.backing, ".delay")
        return float(setting.read_text()) if setting.exists() else 0

    def has_room_for(self, growth):
        setting = Path(self.backing, ".quota")
        if growth <= 0 or not setting.exists():
            return True
        return bytes_below(self.backing) + growth <= int(setting.read_text())

    def arrival(self):
        return monotonic() + self.delay() * random.uniform(0.2, 1)

    def is_hidden(self, side, path):
        deadlines = (self.hidden_until, self.missing_until)
        return any(until.get((side, path), 0) > monotonic() for until in deadlines)

    def visible_size(self, side, status):
        growth = self.unseen_growth.get((side, status.st_ino), [])
        growth[:] = [(due, size) for due, size in growth if due > monotonic()]
        return min([status.st_size] + [size for _, size in growth])

    def add_name(self, path, make):
        side, is_new = side_of_caller(), not os.path.lexists(path)
        self.hidden_until.pop((side, path), None)
        self.missing_until.pop((side, path), None)
        result = make()
        if is_new:
            self.hidden_until[OTHER[side], path] = self.arrival()
            os.lchown(path, *fuse_get_context()[:2])
        for viewer in OTHER:
            self.unseen_growth.pop((viewer, os.lstat(path).st_ino), None)
        return result

    def getattr(self, path, handle=None):
        side = self.side_of_handle[handle.fh] if handle else side_of_caller()
        if not handle and (self.is_hidden(side, path) or not os.path.lexists(path)):
            if self.missing_until.get((side, path), 0) <= monotonic() and not os.path.lexists(path):
                self.missing_until[side, path] = monotonic() + self.delay()
            raise FuseOSError(errno.ENOENT)
        status = os.fstat(handle.fh) if handle else os.lstat(path)
        fields = {name: getattr(status, name) for name in STAT_FIELDS}
        return fields | {"st_size": self.visible_size(side, status)}

    def readdir(self, path, handle):
        side = side_of_caller()
        names = [n for n in os.listdir(path) if not self.is_hidden(side, os.path.join(path, n))]
        return [".", "..", *names]

    def open(self, path, handle, mode=0):
        handle.fh = os.open(path, handle.flags, mode)
        handle.direct_io = True  # the kernel's page cache would be common to both sides
        self.side_of_handle[handle.fh] = side_of_caller()

    def create(self, path, mode, handle):
        self.add_name(path, lambda: self.open(path, handle, mode))

    def read(self, path, size, offset, handle):
        end = self.visible_size(self.side_of_handle[handle.fh], os.fstat(handle.fh))
        return os.pread(handle.fh, max(0, min(size, end - offset)), offset)

    def write(self, path, data, offset, handle):
        before = os.fstat(handle.fh)
        if not self.has_room_for(offset + len(data) - before.st_size):
            self.handles_over_quota.add(handle.fh)
            return len(data)
        viewer = OTHER[self.side_of_handle[handle.fh]], before.st_ino
        self.unseen_growth.setdefault(viewer, []).append((self.arrival(), before.st_size))
        return os.pwrite(handle.fh, data, offset)

    def flush(self, path, handle):
        if handle.fh in self.handles_over_quota:
            raise FuseOSError(errno.EDQUOT)

    def fsync(self, path, data_only, handle):
        if handle.fh in self.handles_over_quota:
            self.handles_over_quota.remove(handle.fh)
            Path(self.backing, ".refused").touch()
            raise FuseOSError(errno.EDQUOT)

    def release(self, path, handle):
        self.handles_over_quota.discard(handle.fh)
        os.close(handle.fh)

    def mkdir(self, path, mode):
        self.add_name(path, lambda: os.mkdir(path, mode))

    def symlink(self, path, target):
        self.add_name(path, lambda: os.symlink(target, path))

    def link(self, path, existing):
        self.add_name(path, lambda: os.link(self.backing + existing, path))

    def rename(self, old, new):
        self.add_name(self.backing + new, lambda: os.rename(old, self.backing + new))

    def truncate(self, path, size, handle=None):
        os.truncate(path, size)

    def statfs(self, path):
        status = os.statvfs(path)
        return {name: getattr(status, name) for name in dir(status) if name.startswith("f_")}

    chmod = staticmethod(os.chmod)
    chown = staticmethod(os.lchown)
    readlink = staticmethod(os.readlink)
    rmdir = staticmethod(os.rmdir)
    unlink = staticmethod(os.unlink)
    utimens = staticmethod(os.utime)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    os.umask(0)
    FUSE(
        LateFiles(os.path.abspath(sys.argv[1])),
        sys.argv[2],
        raw_fi=True,
        foreground=True,
        nothreads=True,
        allow_other=True,
        default_permissions=True,
        use_ino=True,
        big_writes=True,
        attr_timeout=0,
        entry_timeout=0,
        negative_timeout=0,
    )
