"""Through the queue: from submitting a rebuilt program until its output is here."""

import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cluster import LINKS, SGE_GPU, SLOW, SLURM_GPU, Link
from laptop import Laptop
from report import Table, milliseconds, ratio, verdict
from ways import Way, few

ADDED_TARGET_MS = 150


def gpurun_way(laptop: Laptop, link: Link, scheduler: str, transport: str) -> Way:
    site = laptop.add_site(link, scheduler, transport)
    return Way(f"gpurun, {transport}", link, f"gpurun submit ./a.out --site {site}", batch=True)


def slurm_ways(laptop: Laptop, link: Link) -> Iterator[Way]:
    fresh, host = laptop.cluster.ssh(), link.host
    copy = f"scp {fresh} a.out {host}:"
    srun = f"srun {SLURM_GPU} ./a.out"
    yield gpurun_way(laptop, link, "slurm", "openssh")
    if link == SLOW:
        yield gpurun_way(laptop, link, "slurm", "libssh2")
    yield Way(
        "`scp`, `ssh sbatch --wait`, `ssh cat`",
        link,
        f"{copy}; ssh {fresh} {host} sbatch -Q --wait {SLURM_GPU} -o out --wrap ./a.out >&2; "
        f"ssh {fresh} {host} cat out",
        batch=True,
    )
    yield Way("`scp`, `ssh srun`", link, f"{copy}; ssh {fresh} {host} {srun}")


def grid_engine_ways(laptop: Laptop, link: Link) -> Iterator[Way]:
    fresh, host = laptop.cluster.ssh(), link.host
    # These run side by side, so each has files of its own.
    batch, now = f"./{host}-qsub", f"./{host}-qrsh"
    yield gpurun_way(laptop, link, "sge", "openssh")
    yield Way(
        "`scp`, `ssh qsub -sync y`, `ssh cat`",
        link,
        f"scp {fresh} a.out {host}:{batch}; "
        f"ssh {fresh} {host} qsub -sync y -b y -cwd {SGE_GPU} -j y -o {batch}.out {batch} >&2; "
        f"ssh {fresh} {host} 'cat {batch}.out && rm {batch}.out'",
        batch=True,
    )
    yield Way(
        "`scp`, `ssh qrsh`",
        link,
        f"scp {fresh} a.out {host}:{now}; ssh {fresh} {host} qrsh {SGE_GPU} {now}",
    )


def run_alone(laptop: Laptop, way: Way, trigger: bool = False) -> float:
    """Records the time outside the scheduler, and returns the whole."""
    cluster = laptop.cluster
    expected = laptop.rebuild()
    with ThreadPoolExecutor() as pool:
        triggered = trigger and pool.submit(cluster.trigger_grid_engine_after, time.time())
        start, end = way.run(laptop, expected)
        if triggered:
            triggered.result()
    submitted, started = cluster.submitted.latest(), cluster.started.latest()
    if not start < submitted < started < end:
        raise RuntimeError(f"{way.script} did not pass through the stamps")
    way.added.append((submitted - start) + (end - started))
    return end - start


def run_together(laptop: Laptop, ways: list[Way]) -> list[float]:
    run = partial(Way.run, laptop=laptop, expected=laptop.rebuild())
    with ThreadPoolExecutor(len(ways)) as pool:
        return [end - start for start, end in pool.map(run, ways)]


def warm_up(laptop: Laptop, ways: list[Way], trigger: bool = False) -> None:
    """A site's first job also learns about the node, and fills the caches."""
    with ThreadPoolExecutor() as pool:
        if trigger:
            pool.submit(laptop.cluster.trigger_grid_engine_after, time.time())
        run_together(laptop, [way for way in ways if way.is_ours])


def tabulate(scheduler: str, ways: list[Way]) -> Table:
    headings = ["Link", "Workflow", "End to end", "Ratio", "Outside the scheduler", "Ratio"]
    table = Table(f"{scheduler}: running a rebuilt 1 MB program", [*headings, "Target"])
    for way in ways:
        ours = next(other for other in ways if other.link == way.link)
        has_target = way.link == SLOW and way.is_ours
        added_ms = 1000 * statistics.median(way.added)
        table.add(
            way.link.title,
            way.title,
            milliseconds(way.total),
            ratio(way.total, ours.total),
            milliseconds(way.added),
            ratio(way.added, ours.added),
            verdict(added_ms, ADDED_TARGET_MS, "ms") if has_target else "",
        )
    return table


def slurm(laptop: Laptop, rounds: int) -> Iterator[Table]:
    with laptop.cluster.stamping():
        ways = [way for link in LINKS for way in slurm_ways(laptop, link)]
        warm_up(laptop, ways)
        for _ in range(rounds):
            for way in random.sample(ways, len(ways)):
                # Or each run would start just after the pass that served the one before.
                time.sleep(random.uniform(0, 2) if way.batch else 0.1)
                way.total.append(run_alone(laptop, way))
    yield tabulate("Slurm", ways)


def grid_engine(laptop: Laptop, rounds: int) -> Iterator[Table]:
    with laptop.cluster.stamping():
        ways = list(grid_engine_ways(laptop, SLOW))
        warm_up(laptop, ways, trigger=True)
        for _ in range(rounds):
            for way in random.sample(ways, len(ways)):
                total = run_alone(laptop, way, trigger=way.batch)
                if not way.batch:
                    way.total.append(total)
    batch = [way for way in ways if way.batch]
    for _ in range(few(rounds)):
        for way, total in zip(batch, run_together(laptop, batch)):
            way.total.append(total)
    yield tabulate("Grid Engine", ways)
