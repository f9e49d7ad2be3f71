"""A group's gateway under load; group_load.sh starts this beside a cluster."""

import argparse
import collections
import contextlib
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from main import describe_machine
from report import Table, outcome, verdict
from support.client import Gpurun
from support.cluster import Account
from support.group import Group
from support.waiting import eventually

USERS, JOBS, CLIENTS = 25, 1000, 500
REQUESTS_A_SECOND, REPLACEMENTS_A_SECOND = 100, 2
LINE_BYTES = 80
TICKER = f"$| = 1; while (1) {{ print 'x' x {LINE_BYTES - 1}, qq(\\n); sleep 1 }}"


class User:
    """One of the group, with the API at hand: a process for each request would load the machine."""

    def __init__(self, group: Any, name: str, gpus: list[int]) -> None:
        self.laptop = group.member(name)
        self.laptop("site", "login")
        self.api = self.laptop.api()
        self.gpus = gpus
        self.jobs: list[str] = []

    def request(self, method: str, target: str, body: object = None) -> Any:
        status, _, reply = self.api.unchecked(method, target, body and json.dumps(body))
        if status >= 300:
            raise RuntimeError(f"{method} {target}: {status} {reply}")
        return json.loads(reply)

    def submit(self, gpus: int) -> str:
        resources = {"gpus": gpus, "mem": 64 << 20} | ({} if gpus else {"partition": "cpu"})
        spec = {"program": "perl", "args": ["-e", TICKER], "remote": True, "resources": resources}
        return str(self.request("post", "/v1/jobs", spec)["id"])

    def submit_all(self) -> None:
        self.jobs = [self.submit(gpus) for gpus in self.gpus]

    def states(self) -> dict[str, str]:
        jobs = self.request("get", "/v1/jobs?limit=1000")["jobs"]
        return {job["id"]: job["state"] for job in jobs}

    def attach(self, count: int, folder: Path) -> list[subprocess.Popen[bytes]]:
        """To running jobs first."""
        states, clients = self.states(), []
        for job in sorted(self.jobs, key=lambda job: states[job] != "running")[:count]:
            with (folder / f"{self.laptop.name}-{job}").open("w") as out:
                argv, env = self.laptop.argv("logs", "-f", job), self.laptop.env
                streams: Any = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
                clients.append(subprocess.Popen(argv, env=env, start_new_session=True, **streams))
        return clients


def count_states(users: list[User]) -> collections.Counter[str]:
    return collections.Counter(state for user in users for state in user.states().values())


def count_lines(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir()) // LINE_BYTES


def put_first(pid: int) -> None:
    """Ahead of the cluster and the clients, which would have machines of their own."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, int(thread.name), -20)
    # Where Linux shares the CPU out by session, only this counts.
    if (session := Path(f"/proc/{pid}/autogroup")).exists():
        session.write_text("-20")


def churn(users: list[User], done: threading.Event) -> None:
    while not done.wait(1 / REPLACEMENTS_A_SECOND):
        user = random.choice(users)
        user.request("post", f"/v1/jobs/{user.submit(user.gpus[-1])}/cancel", {"force": False})


def time_status(user: User, due: float) -> float | None:
    """From when it was due, so that a stall counts against every request that it holds up."""
    try:
        user.request("get", f"/v1/jobs/{random.choice(user.jobs)}")
    except (OSError, RuntimeError) as error:
        print(error, file=sys.stderr)
        return None
    return time.monotonic() - due


def measure(users: list[User], seconds: int) -> list[float | None]:
    done, start, asked = threading.Event(), time.monotonic(), []
    with ThreadPoolExecutor(16) as pool:
        churning = pool.submit(churn, users, done)
        for number in range(seconds * REQUESTS_A_SECOND):
            due = start + number / REQUESTS_A_SECOND
            time.sleep(max(0, due - time.monotonic()))
            asked.append(pool.submit(time_status, random.choice(users), due))
        done.set()
        churning.result()
    return [request.result() for request in asked]


def load(group: Any, scheduler: str, seconds: int, stack: contextlib.ExitStack) -> Table:
    group.site.configure(scheduler=scheduler, query_interval="30s")
    gpus = [number % 2 if scheduler == "slurm" else 0 for number in range(JOBS // USERS)]
    users = [User(group, f"user{number}", gpus) for number in range(USERS)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(User.submit_all, users))
    # The test cluster's Slurm has room for 64 jobs without a GPU, and for 32 with one.
    running = 96 if scheduler == "slurm" else JOBS
    settled = {"running": running, "queued": JOBS - running}
    eventually(lambda: count_states(users) == collections.Counter(settled), "the jobs", 600)

    gateway = group.admin.gateway()
    (printed := group.admin.root / "printed").mkdir()
    clients = [client for user in users for client in user.attach(CLIENTS // USERS, printed)]
    for client in clients:
        stack.callback(client.kill)
    audit = group.admin.state / "audit.log"
    eventually(lambda: audit.read_text().count('/stream"') == CLIENTS, "the clients", 120)

    os.setsid()
    put_first(os.getpid())
    put_first(gateway.pid)
    cpu, lines = sum(gateway.cpu_times()[:2]), count_lines(printed)
    samples = measure(users, seconds)
    cpu = (sum(gateway.cpu_times()[:2]) - cpu) / seconds
    lines = (count_lines(printed) - lines) // seconds
    times = sorted(1000 * sample for sample in samples if sample is not None)
    slowest_hundredth = statistics.quantiles(times, n=100)[-1]
    peak = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{gateway.pid}/status").read_text())[0])
    peak_mb = peak * 1024 / 1e6
    errors = {
        "requests that failed": len(samples) - len(times),
        "clients that ended": sum(client.poll() is not None for client in clients),
        "clients that had to reconnect": audit.read_text().count('/stream"') - CLIENTS,
        "jobs that ended": sum(
            states[job] not in ("queued", "running")
            for user, states in ((user, user.states()) for user in users)
            for job in user.jobs
        ),
        "warnings in the log": (group.admin.state / "gateway.log").read_text().count(" warning "),
    }

    title = f"{USERS} users, {JOBS} jobs ({running} running), {CLIENTS} clients, {seconds} s"
    table = Table(title, ["", "Measured", "Target"])
    table.add("Peak memory", f"{peak_mb:.0f} MB", verdict(peak_mb, 300, "MB"))
    table.add("Status, median", f"{statistics.median(times):.1f} ms", "")
    table.add("Status, 99%", f"{slowest_hundredth:.1f} ms", verdict(slowest_hundredth, 50, "ms"))
    table.add("Status, slowest", f"{times[-1]:.1f} ms", "")
    table.add("CPU", f"{cpu:.0%} of a core", "")
    table.add("Lines that reached clients", f"{lines} a second", "")
    for name, count in errors.items():
        table.add(name.capitalize(), str(count), outcome("0", count == 0))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/group_load.sh")
    parser.add_argument("--scheduler", choices=["slurm", "local"], default="slurm")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        root = stack.enter_context(tempfile.TemporaryDirectory(prefix="gpurun-", dir="/var/tmp"))
        print(f"{describe_machine(root)}.\n", flush=True)
        admin = stack.enter_context(
            contextlib.closing(Gpurun(Path(os.environ["GPURUN_PREFIX"]), Path(root)))
        )
        admin.write("probe", "")
        group = stack.enter_context(contextlib.closing(Group(admin, lambda: Account("bash"))))
        print(load(group, options.scheduler, options.seconds, stack), flush=True)


if __name__ == "__main__":
    main()
