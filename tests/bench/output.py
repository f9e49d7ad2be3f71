"""How soon, and how fast, a job's stdout arrives."""

import contextlib
import os
import random
import statistics
import subprocess
import time
from collections.abc import Iterator
from typing import IO

from cluster import LINKS
from laptop import Laptop
from report import Table, milliseconds, ratio, verdict
from turnaround import SLURM_GPU

LINES_A_ROUND = 10
FLOOD_MIB = 32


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
        laptop.run(["sh", "-c", f"scp {ssh} a.out {link.host}:"])
        gpurun = "gpurun run --quiet --site {} ./a.out".format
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


def mib_a_second(laptop: Laptop, script: str) -> float:
    """From the first byte to the last, so that the wait in the queue does not count."""
    with stdout_of(laptop, script) as stream:
        first = len(os.read(stream.fileno(), 1 << 20))
        start = end = time.monotonic()
        rest = 0
        while data := os.read(stream.fileno(), 1 << 20):
            rest += len(data)
            end = time.monotonic()
    if first + rest != FLOOD_MIB << 20:
        raise RuntimeError(f"{script} gave {first + rest} bytes")
    return rest / (1 << 20) / (end - start)


def throughput(laptop: Laptop, rounds: int) -> Iterator[Table]:
    table = Table(f"{FLOOD_MIB} MiB of stdout", ["Link", "Workflow", "MiB/s", "Ratio"])
    flood = laptop.cluster.home / "flood"
    flood.write_bytes(random.randbytes(FLOOD_MIB << 20))
    for link in LINKS:
        ways = {
            f"gpurun, {transport}": "gpurun run --quiet --remote --site "
            + laptop.add_site(link, transport=transport)
            for transport in ["openssh", "libssh2"]
        }
        ways["`ssh srun cat`"] = f"ssh {laptop.cluster.ssh()} {link.host} srun {SLURM_GPU}"
        rates: dict[str, list[float]] = {title: [] for title in ways}
        for _ in range(rounds):
            for title, launcher in ways.items():
                rates[title].append(mib_a_second(laptop, f"{launcher} cat {flood}"))
        for title, samples in rates.items():
            rate = f"{statistics.median(samples):.0f} ({min(samples):.0f} to {max(samples):.0f})"
            table.add(link.title, title, rate, ratio(samples, rates["gpurun, openssh"]))
    yield table
