"""Jobs under faults, on a cluster that is the campaign's alone. run.sh starts it."""

import collections
import contextlib
import itertools
import os
import subprocess
import threading
import time
from pathlib import Path
from random import Random

import psutil
import pytest

from faults import DISK_SIZE, KILLS, Faults, schedule
from support.cluster import administer
from support.sites import ClusterSite
from support.waiting import eventually
from trials import Audit, Trial, all_have_ended

JOBS, FAULTS, SEED = map(int, os.environ["GPURUN_CAMPAIGN"].split())
CLIENTS = 8
# Slurm holds a requeued job back for two minutes.
PATIENCE = 300


@contextlib.contextmanager
def small_disk(folder, owner):
    folder.mkdir(parents=True)
    administer("mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE},mode=700,uid={owner}", "x", folder)
    try:
        yield
    finally:
        administer("umount", "--lazy", folder)


@pytest.fixture(params=["slurm", "sge"])
def site(request, gpurun, new_account):
    site = ClusterSite(gpurun, new_account(), request.param)
    site.disk = site.account.home / "disk"
    site.root = site.disk / ".gpurun"
    with small_disk(site.disk, site.account.uid), small_disk(gpurun.state, 0):
        site.add("--work-dir", site.disk).configure(query_interval="1s", file_delay="3s")
        yield site
        gpurun.close()


class Clients:
    """Starts the trials, a few at a time and as the faults allow, so that the two end together."""

    def __init__(self, gpurun, trials):
        self.gpurun, self.waiting = gpurun, collections.deque(trials)
        self.allowance = threading.Semaphore(0)
        self.threads = [threading.Thread(target=self._work, daemon=True) for _ in range(CLIENTS)]
        for thread in self.threads:
            thread.start()

    def _work(self):
        with contextlib.suppress(IndexError):
            while self.allowance.acquire():
                trial = self.waiting.popleft()
                trial.start(self.gpurun)
                trial.client.process.wait()

    def finish(self):
        self.allowance.release(len(self.waiting) + CLIENTS)
        eventually(lambda: not any(t.is_alive() for t in self.threads), "the clients", PATIENCE)


def strike(faults, name):
    with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        return bool(getattr(faults, name)())
    return False


def inflict(faults, clients, random):
    """Returns how often each fault struck, and the states that jobs were in then."""
    counts, states = collections.Counter(), collections.defaultdict(set)
    for number, name in enumerate(schedule(FAULTS, random)):
        share = JOBS * (number + 1) // FAULTS - JOBS * number // FAULTS
        clients.allowance.release(max(share, 1))
        time.sleep(random.choice([0.02, 0.1, 0.4, 1.0, 1.5]))
        for tries in itertools.count():
            at_hand = faults.states_at_hand()
            if strike(faults, name):
                counts[name] += 1
                states[name] |= at_hand
                break
            if tries > 40:
                break
            if tries % 10 == 9:
                clients.allowance.release()
            time.sleep(0.1)
    return counts, states


def test_every_promise_holds(gpurun, site):
    source = Path(__file__).with_name("job.c")
    subprocess.run(["cc", "-Wall", source, "-o", gpurun.folder / "job"], check=True)
    site.account.run("mkdir", "traces")
    random = Random(f"{SEED} {site.scheduler.name}")
    trials = [Trial(number, random, site.account.home / "traces") for number in range(JOBS)]
    faults, clients = Faults(gpurun, site, random, trials), Clients(gpurun, trials)

    counts, states = inflict(faults, clients, random)
    gpurun("site", "login")
    clients.finish()
    eventually(lambda: all_have_ended(gpurun), "all jobs to end", PATIENCE)

    audit = Audit(gpurun, trials, faults.struck)
    for trial in trials:
        audit.check(trial)
    print(f"\n{site.scheduler.name}: {JOBS} jobs, {counts.total()} faults, seed {SEED}")
    for name, count in sorted(counts.items()):
        print(f"{count:5} {name}", *sorted(states[name]) if name in KILLS else [])
    for outcome, count in audit.outcomes.most_common():
        print(f"{count:5} {outcome}")
    print(f"{audit.output_bytes:,} bytes compared")
    assert not audit.breaches, "\n".join(audit.breaches)
    assert counts.total() >= FAULTS * 3 // 4

    def leftovers():
        names = [" ".join(process.info["cmdline"]) for process in site.account.processes()]
        strays = [name for name in names if not name.startswith("sshd:") and " relay" not in name]
        return site.queued() + list(site.root.glob("allocations/*")) + gpurun.holds() + strays

    with contextlib.suppress(pytest.fail.Exception):
        eventually(lambda: not leftovers(), "the site to be clean")
    assert leftovers() == [], "\n".join(map(site.scheduler.describe, site.queued()))
