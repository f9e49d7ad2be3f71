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


def find_agent(role: str) -> Path:
    """The newest agent in that role; the benchmark's namespace holds no stranger's."""
    for process in sorted(Path("/proc").glob("[0-9]*"), key=lambda path: -int(path.name)):
        with contextlib.suppress(OSError):
            program, *arguments = (process / "cmdline").read_text().split("\0")
            if "agent" in program and arguments[:1] == [role]:
                return process
    raise RuntimeError(f"no `gpurun-agent {role}` is running")


def status_total(path: Path, name: str) -> int:
    return sum(map(int, re.findall(rf"{name}:\s+(\d+)", (path / "status").read_text())))


def wake_ups(process: Path) -> int:
    return sum(status_total(thread, "ctxt_switches") for thread in (process / "task").iterdir())


def watch(table: Table, state: str, processes: dict[str, Path], seconds: float) -> None:
    time.sleep(SETTLING_SECONDS)
    before = {name: wake_ups(process) for name, process in processes.items()}
    time.sleep(seconds)
    for name, process in processes.items():
        rate = (wake_ups(process) - before[name]) / seconds
        megabytes = status_total(process, "VmRSS") * 1024 / 1e6
        judged = verdict(megabytes, LIMITS_MB[name], "MB")
        table.add(state, name, f"{megabytes:.1f} MB", judged, f"{rate:.1f}")


def idle(laptop: Laptop, rounds: int) -> Iterator[Table]:
    table = Table("At rest", ["State", "Process", "Resident", "Target", "Wake-ups a second"])
    for direct, state in [(False, "A silent job, journal only"), (True, "A silent job")]:
        site = laptop.add_site(LOOPBACK, direct=direct)
        job = laptop.run(["gpurun", "run", "--detach", "--site", site, "--remote", "sleep", "1000"])
        while laptop.json("status", job.strip())["state"] in ("staging", "queued"):
            time.sleep(0.2)
        gateway = Path(f"/proc/{laptop.json('gateway', 'status')['pid']}")
        lasting = {"gateway": gateway, "relay": find_agent("relay")}
        watch(table, state, {**lasting, "runner": find_agent("run")}, seconds=rounds)
        laptop.run(["gpurun", "cancel", job.strip()])
    watch(table, "Connected, no job", lasting, seconds=rounds)
    yield table
