"""What gpurun's processes cost while nothing happens."""

import contextlib
import re
import time
from collections.abc import Iterator
from pathlib import Path

from cluster import LOOPBACK
from laptop import Laptop
from report import Table, verdict

LIMITS_MB = {"gateway": 30, "relay": 15, "runner": 15}
SETTLING_SECONDS = 2


def find_agents(role: str) -> list[Path]:
    """Oldest first; the namespace holds only ours. A runner is two processes."""
    found = []
    for process in sorted(Path("/proc").glob("[0-9]*"), key=lambda path: int(path.name)):
        with contextlib.suppress(OSError):
            program, *arguments = (process / "cmdline").read_text().split("\0")
            if "gpurun-agent" in program and arguments[:1] == [role]:
                found.append(process)
    if not found:
        raise RuntimeError(f"no `gpurun-agent {role}` is running")
    return found


def status_total(tasks: list[Path], name: str) -> int:
    statuses = "".join((task / "status").read_text() for task in tasks)
    return sum(map(int, re.findall(rf"{name}:\s+(\d+)", statuses)))


def wake_ups(processes: list[Path]) -> int:
    threads = [thread for process in processes for thread in (process / "task").iterdir()]
    return status_total(threads, "ctxt_switches")


def watch(table: Table, state: str, parts: dict[str, list[Path]], seconds: float) -> None:
    time.sleep(SETTLING_SECONDS)
    before = {name: wake_ups(processes) for name, processes in parts.items()}
    time.sleep(seconds)
    for name, processes in parts.items():
        rate = (wake_ups(processes) - before[name]) / seconds
        megabytes = status_total(processes, "VmRSS") * 1024 / 1e6
        judged = verdict(megabytes, LIMITS_MB[name], "MB")
        table.add(state, name, f"{megabytes:.1f} MB", judged, f"{rate:.1f}")


def idle(laptop: Laptop, rounds: int) -> Iterator[Table]:
    table = Table("At rest", ["State", "Process", "Resident", "Target", "Wake-ups a second"])
    for direct, state in [(False, "A silent job, journal only"), (True, "A silent job")]:
        site = laptop.add_site(LOOPBACK, direct=direct)
        laptop.run(["gpurun", "run", "--detach", "--site", site, "--remote", "sleep", "1000"])
        while laptop.json("status", "last")["state"] in ("staging", "queued"):
            time.sleep(0.2)
        gateway = Path(f"/proc/{laptop.json('gateway', 'status')['pid']}")
        lasting = {"gateway": [gateway], "relay": find_agents("relay")[-1:]}
        watch(table, state, {**lasting, "runner": find_agents("run")}, seconds=rounds)
        laptop.run(["gpurun", "cancel", "last"])
    watch(table, "Connected, no job", lasting, seconds=rounds)
    yield table
