"""Jobs that skip the queue: in a hold, or with --now."""

import random
import statistics
from collections.abc import Iterator

from cluster import LINKS, LOOPBACK, SGE_GPU, SLOW, SLURM_GPU, Link
from laptop import Laptop
from report import Table, judged_ratio, milliseconds
from ways import Way

RUNS_A_ROUND = 3
MANY_JOBS = 1000
MANUAL_SAMPLE = 100


def held_way(laptop: Laptop, title: str, link: Link, site: str) -> Way:
    return Way(f"gpurun, {title}", link, f"{laptop.hold(site)} ./a.out")


def piped_way(laptop: Laptop, link: Link, launcher: str, target: float | None = None) -> Way:
    """The quickest that can be done by hand: one command, over a connection that is open."""
    remote = f"cat >a.out && chmod +x a.out && {launcher} ./a.out"
    name = " ".join(word for word in launcher.split() if word in ("srun", "qrsh", "--jobid"))
    script = f"{laptop.open_shared_ssh(link)} {link.host} '{remote}' <a.out"
    return Way(f"ControlMaster: `ssh 'cat >a.out && {name}'`", link, script, target=target)


def time_edit_runs(laptop: Laptop, title: str, groups: list[list[Way]], rounds: int) -> Table:
    """Ratios are to the first way of each group."""
    ways = [way for group in groups for way in group]
    for way in ways:
        way.run(laptop, laptop.rebuild())
    for _ in range(rounds * RUNS_A_ROUND):
        for way in random.sample(ways, len(ways)):
            # A build for each, since the sites share one cache.
            way.measure(laptop, laptop.rebuild())
    table = Table(title, ["Link", "Workflow", "Submit to exit", "Ratio", "Target"])
    for group in groups:
        for way in group:
            judged = judged_ratio(way.total, group[0].total, way.target)
            table.add(way.link.title, way.title, milliseconds(way.total), *judged)
    return table


def edit_run(laptop: Laptop, rounds: int) -> Iterator[Table]:
    srun = laptop.cluster.allocate()
    near, far = (
        [held_way(laptop, "Slurm", link, laptop.add_site(link)), piped_way(laptop, link, srun, 2)]
        for link in LINKS
    )
    far += [
        held_way(laptop, "libssh2", SLOW, laptop.add_site(SLOW, transport="libssh2")),
        held_way(laptop, "journal only", SLOW, laptop.add_site(SLOW, direct=False)),
    ]
    grid_engine = [
        held_way(laptop, "Grid Engine", SLOW, laptop.add_site(SLOW, "sge")),
        piped_way(laptop, SLOW, f"qrsh {SGE_GPU}"),
    ]
    groups = [near, far, grid_engine]
    yield time_edit_runs(laptop, "A rebuilt 1 MB program in a hold", groups, rounds)


def now(laptop: Laptop, rounds: int) -> Iterator[Table]:
    ssh, srun = laptop.open_shared_ssh(SLOW), f"srun {SLURM_GPU}"
    gpurun = "gpurun run --quiet --now --site {} ./a.out".format
    slurm = [
        Way("gpurun, Slurm", SLOW, gpurun(laptop.add_site(SLOW))),
        Way(
            "ControlMaster: `rsync`, `ssh srun`",
            SLOW,
            # -I: a rebuild within the second has the same size and time.
            f"rsync -I -e '{ssh}' a.out {SLOW.host}:; {ssh} {SLOW.host} {srun} ./a.out",
            target=2,
        ),
        piped_way(laptop, SLOW, srun, 1),
    ]
    grid_engine = [
        Way("gpurun, Grid Engine", SLOW, gpurun(laptop.add_site(SLOW, "sge"))),
        piped_way(laptop, SLOW, f"qrsh {SGE_GPU}"),
    ]
    groups = [slurm, grid_engine]
    yield time_edit_runs(laptop, "A rebuilt 1 MB program with `--now`", groups, rounds)


def many_jobs(laptop: Laptop, _rounds: int) -> Iterator[Table]:
    loop = "for i in $(seq {}); do {} /bin/echo $i; done".format
    gpurun = laptop.hold(laptop.add_site(LOOPBACK)) + " --remote"
    by_hand = loop(MANUAL_SAMPLE, laptop.cluster.allocate())
    ssh = f"{laptop.open_shared_ssh(LOOPBACK)} {LOOPBACK.host}"
    ours = Way("gpurun, in a loop", LOOPBACK, loop(MANY_JOBS, gpurun))
    manual = Way("`srun --jobid`, in a loop", LOOPBACK, f"{ssh} '{by_hand}'", target=5)
    table = Table(
        "Trivial jobs through one hold", ["Workflow", "Jobs", "Jobs a second", "Ratio", "Target"]
    )
    for way, jobs in [(ours, MANY_JOBS), (manual, MANUAL_SAMPLE)]:
        start, end = way.run(laptop, "".join(f"{number + 1}\n" for number in range(jobs)))
        way.total.append((end - start) / jobs)
        rate = f"{1 / statistics.median(way.total):.0f}"
        table.add(way.title, f"{jobs:,}", rate, *judged_ratio(way.total, ours.total, way.target))
    yield table
