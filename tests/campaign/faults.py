"""The faults. Each returns whether it found something to strike."""

import contextlib
import os
import signal
import socket
import sqlite3
import struct
import subprocess
import time

import psutil

from support.cluster import BED, administer
from support.waiting import await_exit, crash, eventually, kill

# The start of a frame that claims 4,000 bytes.
TORN_FRAME = struct.pack("<QIIII", 0x1234, 40, 4000, 0, 202) + b'{"job":"gpu'
DISK_SIZE = "512m"

LIAR = """lies=$HOME/lies.{0}
if lie=$(head -1 $lies) && [[ $lie ]] && sed -i 1d $lies; then
  [[ $lie == late ]] && /usr/bin/{0} "$@" >/dev/null
  [[ $lie == empty ]] && exit 0
  echo 'error: Socket timed out on send/recv operation' >&2
  exit 1
fi
exec /usr/bin/{0} "$@" """


def sever(connections):
    """Resets these, which are between the campaign's own processes."""
    ports = [connection.laddr.port for connection in connections if connection.raddr]
    return any([administer("ss", "-HKtn", f"sport = :{port}") for port in ports])


@contextlib.contextmanager
def suspended(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()


class Faults:
    def __init__(self, gpurun, site, random, trials):
        self.gpurun, self.site, self.random, self.trials = gpurun, site, random, trials
        self.account, self.scheduler = site.account, site.scheduler
        self.struck = set()
        for command in (self.scheduler.submit, self.scheduler.query):
            self.account.write(f"lies.{command}", "")
            self.account.add_command(command, LIAR.format(command))

    def states_at_hand(self):
        query = "SELECT DISTINCT state FROM jobs WHERE state IN ('staging', 'queued', 'running')"
        database = f"file:{self.gpurun.state}/gpurun.db?mode=ro"
        with contextlib.suppress(sqlite3.Error):
            with contextlib.closing(sqlite3.connect(database, uri=True)) as connection:
                return {state for (state,) in connection.execute(query)}
        return set()

    def _pause(self):
        time.sleep(self.random.uniform(0.5, 2.5))

    def _gateway(self):
        with socket.socket(socket.AF_UNIX) as connection:
            if connection.connect_ex(str(self.gpurun.state / "gateway.sock")) != 0:
                return []
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return [psutil.Process(struct.unpack("3i", peer)[0])]

    def _ssh(self):
        return [c for gateway in self._gateway() for c in gateway.children() if c.name() == "ssh"]

    def _sshd(self):
        return [p for p in self.account.processes() if p.info["cmdline"][0].startswith("sshd:")]

    def _choose_runner(self):
        """The two processes of one, and its folder."""
        runners = self.account.agents("run")
        if not runners:
            return [], None
        folder = self.random.choice(runners).info["cmdline"][2]
        halves = [runner for runner in runners if runner.info["cmdline"][2] == folder]
        # The oldest, since a child looks the same until its exec.
        variables = min(halves, key=lambda half: half.pid).environ()
        if not (job := variables.get("SLURM_JOB_ID") or variables.get("JOB_ID")):
            return [], None
        self.struck.add(job)
        return halves, folder

    @staticmethod
    def _tear(journal):
        with contextlib.suppress(OSError, ValueError):
            last = max(os.listdir(journal), key=int)
            with open(f"{journal}/{last}", "r+b") as segment:
                segment.seek(0, os.SEEK_END)
                segment.write(TORN_FRAME)

    def _fill(self, side, disk):
        unfinished = [trial for trial in self.trials if len(trial.traced()) < 2]
        filler, status = disk / "filler", os.statvfs(disk)
        with filler.open("wb") as file, contextlib.suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, status.f_bavail * status.f_frsize - (1 << 20))
            while os.pwrite(file.fileno(), bytes(4096), filler.stat().st_size):
                pass
        self._pause()
        filler.unlink()
        for trial in unfinished:
            if trial.client is not None:
                trial.full_disks.add(side)
        return True

    def kill_client(self):
        running = [t for t in list(self.trials) if t.client and t.client.returncode is None]
        if running:
            trial = self.random.choice(running)
            trial.client_was_killed = True
            trial.client.process.send_signal(signal.SIGKILL)
        return running

    def kill_gateway(self):
        kill(*(found := self._gateway()))
        return found

    def kill_ssh(self):
        kill(*(found := self._ssh()))
        return found

    def kill_relay(self):
        kill(*(found := self.account.agents("relay")))
        return found

    def kill_runner(self):
        """One of its halves, or both."""
        halves, _ = self._choose_runner()
        kill(*self.random.sample(halves, self.random.randint(min(1, len(halves)), len(halves))))
        return halves

    def cut_link(self):
        return sever([connection for ssh in self._ssh() for connection in ssh.connections("tcp")])

    def stall_link(self):
        with suspended(found := self._sshd()):
            self._pause()
        return found

    def stall_link_for_good(self):
        """No reset ever comes, and the old relay lingers beside the new one."""
        # Once a command is through, the link is open, and its sshd is there to be stopped.
        self.gpurun("site", "login", status=None)
        if old := self._ssh():
            with suspended(self._sshd()):
                eventually(lambda: not old[0].is_running(), "the gateway to give up", 200)
                self._pause()
        return old

    def laptop_sleeps(self):
        with suspended(found := self._gateway() + self._ssh()):
            self._pause()
        return found

    def demand_new_login(self):
        keys = self.account.home / ".ssh/authorized_keys"
        keys.rename(keys.with_name("revoked"))
        try:
            self.kill_ssh()
            self._pause()
        finally:
            keys.with_name("revoked").rename(keys)
        self.gpurun("site", "login", status=None)
        return True

    def drop_direct_connection(self):
        runners = self.account.agents("run")
        return sever([connection for r in runners for connection in r.connections("tcp")])

    def restart_scheduler(self):
        name = {"slurm": "slurmctld", "sge": "sge_qmaster"}[self.scheduler.name]
        ours = [p for p in psutil.process_iter() if p.name() == name and p.status() != "zombie"]
        daemon = min(ours, key=lambda process: process.pid)
        argv, environment = daemon.cmdline(), daemon.environ()
        daemon.terminate()
        await_exit(*(process.pid for process in ours))
        with (BED / f"log/{name}.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            subprocess.run(["/usr/bin/setsid", "-f", *argv], env=environment, cwd="/", **streams)
        ping = {"slurm": ["sinfo"], "sge": ["qconf", "-sh"]}[self.scheduler.name]
        eventually(lambda: administer(*ping, check=False), name)
        return True

    def scheduler_lies_about_the_queue(self):
        self.account.write(f"lies.{self.scheduler.query}", "error\nempty\n")
        return True

    def scheduler_lies_about_a_submission(self):
        self.account.write(
            f"lies.{self.scheduler.submit}", self.random.choice(["late\n", "error\n"])
        )
        return True

    def requeue_job(self):
        before = set(self.struck)
        self._choose_runner()
        for job in self.struck - before:
            if self.scheduler.name == "slurm":
                administer("scontrol", "update", f"job={job}", "requeue=1", check=False)
                administer("scontrol", "requeue", job, check=False)
                administer("scontrol", "update", f"job={job}", "starttime=now", check=False)
            else:
                administer("qmod", "-f", "-rj", job, check=False)
        return self.struck - before

    def tear_runners_journal(self):
        """As a node that crashes in mid-write."""
        halves, folder = self._choose_runner()
        if halves:
            crash(*halves)
            self._tear(f"{folder}/out")
        return halves

    def tear_relays_journal(self):
        inboxes = list(self.site.root.glob("allocations/*/in.*"))
        with suspended(self._gateway()):
            found = self.kill_relay()
            for inbox in inboxes:
                self._tear(inbox)
        return found and inboxes

    def fill_sites_disk(self):
        return self._fill("site", self.site.disk)

    def fill_laptops_disk(self):
        return self._fill("laptop", self.gpurun.state)


KILLS = ["kill_client", "kill_gateway", "kill_ssh", "kill_relay", "kill_runner"]
OTHERS = [name for name in vars(Faults) if name[0] != "_" and name not in KILLS]
OTHERS = [name for name in OTHERS if name not in ("states_at_hand", "stall_link_for_good")]


def schedule(count, random):
    """Each kind in turn, in a new order each time round. A long campaign has time for one more."""
    names = []
    while len(names) < count:
        names += random.sample(KILLS * 2 + OTHERS, 2 * len(KILLS) + len(OTHERS))
    if count >= 100:
        names[random.randrange(count // 2)] = "stall_link_for_good"
    return names[:count]
