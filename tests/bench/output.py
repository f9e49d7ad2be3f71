"""How soon, and how fast, a job's stdout arrives."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from typing import IO

from cluster import LINKS, LOOPBACK, SLURM_GPU
from laptop import Laptop, write_random
from report import Table, judged_ratio, milliseconds, ratio, verdict
from ways import Way, few

LINES_A_ROUND = 10
FLOOD_MIB = 1024


@contextlib.contextmanager
def stdout_of(laptop: Laptop, script: str) -> Iterator[IO[bytes]]:
    with subprocess.Popen(
        ["sh", "-ec", script],
        cwd=laptop.project,
        env=laptop.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as process:
        assert process.stdout
        yield process.stdout
    if process.returncode != 0:
        raise RuntimeError(f"{script} failed")


def line_delays(laptop: Laptop, script: str, count: int) -> list[float]:
    with stdout_of(laptop, f"{script} {count}") as lines:
        delays = [time.time() - float(line) for line in lines]
    if len(delays) != count:
        raise RuntimeError(f"{script} gave {len(delays)} of {count} lines")
    return delays


def latency(laptop: Laptop, rounds: int) -> Iterator[Table]:
    table = Table(
        "From `printf` to the laptop",
        ["Link", "Workflow", "Delay", "Ratio", "Target, slowest line"],
    )
    laptop.rebuild()
    ssh = laptop.cluster.ssh()
    for link in LINKS:
        laptop.shell(f"scp {ssh} a.out {link.host}:")
        gpurun = "gpurun run --quiet --now --site {} ./a.out".format
        ways = [
            ("gpurun, openssh", gpurun(laptop.add_site(link)), 50),
            ("gpurun, libssh2", gpurun(laptop.add_site(link, transport="libssh2")), 50),
            ("gpurun, journal only", gpurun(laptop.add_site(link, direct=False)), 1000),
            ("`ssh srun --unbuffered`", f"ssh {ssh} {link.host} srun -u {SLURM_GPU} ./a.out", None),
        ]
        results = [line_delays(laptop, script, rounds * LINES_A_ROUND) for _, script, _ in ways]
        for (title, _, target), delays in zip(ways, results):
            judged = verdict(1000 * max(delays), target, "ms") if target else ""
            table.add(link.title, title, milliseconds(delays), ratio(delays, results[0]), judged)
    yield table


def throughput(laptop: Laptop, rounds: int) -> Iterator[Table]:
    flood = laptop.cluster.home / "flood"
    write_random(flood, FLOOD_MIB << 20)
    received = laptop.home / "received"
    launchers = {
        f"gpurun, {name}": laptop.hold(laptop.add_site(LOOPBACK, transport=name)) + " --remote"
        for name in ["openssh", "libssh2"]
    }
    ssh = laptop.open_shared_ssh(LOOPBACK)
    launchers["`ssh srun cat`"] = f"{ssh} {LOOPBACK.host} {laptop.cluster.allocate()}"
    ways = [
        Way(title, LOOPBACK, f"{launcher} cat {flood} >{received}")
        for title, launcher in launchers.items()
    ]
    for way in ways * few(rounds):
        os.sync()  # Or a run would pay for the writes of the one before.
        way.measure(laptop, "")
        laptop.run(["cmp", flood, received])
        received.unlink()
        if way.is_ours:
            laptop.run(["gpurun", "rm", "last"])
    flood.unlink()
    table = Table("1 GiB of stdout to a file", ["Workflow", "MiB/s", "Time", "Ratio", "Target"])
    for way in ways:
        rate = f"{FLOOD_MIB / statistics.median(way.total):.0f}"
        judged = judged_ratio(way.total, ways[0].total, None if way.is_ours else 2)
        table.add(way.title, rate, milliseconds(way.total), *judged)
    yield table
