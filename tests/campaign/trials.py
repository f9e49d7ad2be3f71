"""Jobs with known output, and the promises that each must have been kept."""

import collections
import json
import re

from support.client import ACTIVE_STATES

MANNERS = {
    "attached": ["submit"],
    "detached": ["submit", "--detach"],
    "bound": ["run"],
    "held": ["submit", "--hold", "2s"],
    "held, detached": ["submit", "--hold", "2s", "--detach"],
    "now": ["submit", "--now", "--fresh"],
}
OWN_FAILURE = 125
MOST_MOVES = 3


class Trial:
    def __init__(self, number, random, traces):
        self.name = f"trial{number}"
        self.manner = random.choice(list(MANNERS))
        self.lines = random.choice([0, 3, 100, 100, 400, 3000])
        self.pause = random.choice([0, 40, 100]) if self.lines < 1000 else 2
        self.status = random.choice([0, 0, 0, 3, 99, 100])
        self.trace = traces / self.name
        self.client = None
        self.client_was_killed = False
        self.full_disks = set()

    def start(self, gpurun):
        work = [self.trace, self.name, self.lines, self.pause, self.status]
        options = ["--quiet", "--bare", "--name", self.name]
        self.client = gpurun.start(*MANNERS[self.manner], *options, "./job", *work)

    def expected(self, on_stderr):
        numbers = (n for n in range(self.lines) if (n % 7 == 0) == on_stderr)
        return "".join(f"{self.name} {number:0100}\n" for number in numbers)

    def traced(self):
        return self.trace.read_text().splitlines() if self.trace.exists() else []


def all_jobs(gpurun):
    listing = gpurun("ls", "--all", "--json", status=None)
    return json.loads(listing.stdout) if listing.returncode == 0 else None


def all_have_ended(gpurun):
    jobs = all_jobs(gpurun)
    return jobs is not None and not any(job["state"] in ACTIVE_STATES for job in jobs)


class Audit:
    """`struck` has the scheduler's ids of the allocations that a fault has ended."""

    def __init__(self, gpurun, trials, struck):
        self.gpurun, self.struck = gpurun, struck
        self.jobs = collections.defaultdict(list)
        for job in all_jobs(gpurun):
            self.jobs[job["name"]].append(job)
        starved = [job for t in trials if "site" in t.full_disks for job in self.jobs[t.name]]
        self.starved = {job["scheduler_id"] or job["name"] for job in starved}
        self.mourned = set()
        self.outcomes = collections.Counter()
        self.breaches = []
        self.output_bytes = 0

    def check(self, trial):
        jobs = self.jobs[trial.name]
        try:
            assert trial.traced().count("started") <= 1, "it ran twice"
            assert len(jobs) <= 1, "it was accepted twice"
            self.outcomes[
                self._check_job(trial, *jobs) if jobs else self._check_refusal(trial)
            ] += 1
        except AssertionError as breach:
            said = f"[{trial.client.returncode}] {trial.client.err[-300:]}"
            self.breaches.append(f"{trial.name}, {trial.manner}: {breach}\n  {jobs}\n  {said}")

    def _check_refusal(self, trial):
        assert not trial.traced(), "it ran, and is not listed"
        assert trial.client_was_killed or trial.client.returncode == OWN_FAILURE, "it vanished"
        return "not accepted, and never ran"

    def _check_job(self, trial, job):
        log = self.gpurun("logs", job["id"])
        self.gpurun.commands.pop()
        self.output_bytes += len(log.stdout) + len(log.stderr)
        out, err = trial.expected(False), trial.expected(True)
        assert out.startswith(log.out) and err.startswith(log.program_err), "wrong bytes"
        shown = trial.client.out if "detached" not in trial.manner else ""
        assert log.out.startswith(shown), "its client showed bytes that the log lacks"
        if job["reason"] not in ("", f"exited with status {trial.status}"):
            return self._check_other_end(trial, job)

        assert job["exit_code"] == trial.status, "wrong status"
        assert job["state"] == ("failed" if trial.status else "succeeded"), "wrong state"
        assert len(trial.traced()) == 2, "it is called finished, and did not finish"
        assert (log.out, log.program_err) == (out, err), "bytes are missing"
        self._check_client(trial, log)
        self._check_result(trial, job)
        return "ran to its end, with every byte"

    def _check_client(self, trial, log):
        if "detached" in trial.manner or trial.client_was_killed:
            return
        if trial.client.returncode == OWN_FAILURE:
            assert "gpurun: " in trial.client.err, "its client failed without a word"
        else:
            assert trial.client.returncode == trial.status, "its client gave a wrong status"
            assert trial.client.out == log.out, "its client left bytes out"

    def _check_result(self, trial, job):
        if trial.traced()[-1] != "ended":
            assert "site" in trial.full_disks, "it could not write its result"
            return
        result = self.gpurun.folder / trial.name
        if not result.exists():
            self.gpurun("fetch", job["id"], status=None)
        assert result.exists(), f"its result is lost: {self.gpurun.commands[-1].err}"
        assert result.read_text() == f"result of {trial.name}\n", "its result is wrong"

    def _check_other_end(self, trial, job):
        assert job["state"] != "succeeded" and job["exit_code"] != 0, "a mishap passes for success"
        if trial.full_disks and re.search("No space|disk is full", job["reason"]):
            return f"{job['state']}: a disk was full"
        is_blamed = re.search("runner|scheduler|SIGKILL", job["reason"])
        if job["scheduler_id"] in self.struck and is_blamed:
            is_only = job["scheduler_id"] not in self.mourned - self.starved
            assert is_only, "it was lost with another job, though a runner has one at a time"
            self.mourned.add(job["scheduler_id"])
            return f"{job['state']}: its runner was killed or requeued"
        if (job["scheduler_id"] or job["name"]) in self.starved and job["state"] == "lost":
            return "lost: its runner could not write its last words, and nobody kept them"
        if "never started" in job["reason"] and len(job["notes"]) >= MOST_MOVES:
            assert not trial.traced(), "it ran, and is said not to have"
            return "failed: one hold after another was killed while it waited"
        if trial.manner == "bound" and job["state"] == "cancelled":
            assert trial.client_was_killed or trial.client.returncode == OWN_FAILURE, "cancelled"
            return "cancelled: `run` lost its client"
        raise AssertionError("no fault explains its end")
