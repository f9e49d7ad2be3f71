"""Runs the benchmark's scenarios; run.sh starts it beside a cluster."""

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import commands
import debugger
import distant
import held
import idle
import memory
import output
import turnaround
import uploads
from cluster import Cluster, run
from laptop import Laptop, Unavailable
from report import Table

# A scenario gets a laptop of its own and the number of rounds.
SCENARIOS: dict[str, Callable[[Laptop, int], Iterator[Table]]] = {
    "held": held.edit_run,
    "now": held.now,
    "many-jobs": held.many_jobs,
    "cuda-delta": uploads.cuda_delta,
    "relink": uploads.relink,
    "small-files": uploads.small_files,
    "distant-gateway": distant.distant_gateway,
    "slurm": turnaround.slurm,
    "grid-engine": turnaround.grid_engine,
    "latency": output.latency,
    "throughput": output.throughput,
    "debugger": debugger.debugger,
    "ls": commands.ls,
    "inspect": commands.inspect,
    "idle": idle.idle,
    "memory": memory.peaks,
}


def describe_machine(disk: str) -> str:
    cpu = re.findall(r"^Model name:\s+(.*)", run(["env", "LC_ALL=C", "lscpu"]), re.MULTILINE)[0]
    file_system = run(["findmnt", "--noheadings", "--output=FSTYPE", "--target", disk]).strip()
    return (
        f"{cpu}, {len(os.sched_getaffinity(0))} cores, Linux {os.uname().release}, "
        f"state on {file_system}, load {os.getloadavg()[0]:.1f} at the start"
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh")
    parser.add_argument("--only", action="append", choices=SCENARIOS)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="1..99")
    options = parser.parse_args()

    os.umask(0o022)
    failures = 0
    with tempfile.TemporaryDirectory(prefix="gpurun-bench.", dir="/var/tmp") as disk:
        print(f"{describe_machine(disk)}; {options.rounds} rounds.\n", flush=True)
        cluster = Cluster(Path(disk))
        for name in options.only or SCENARIOS:
            start = time.monotonic()
            laptop = Laptop(cluster)
            try:
                for table in SCENARIOS[name](laptop, options.rounds):
                    print(table, flush=True)
            except Unavailable as lack:
                print(f"`{name}` is not measured: {lack}.\n", flush=True)
            except RuntimeError as error:
                print(f"{name}: {error}", file=sys.stderr)
                failures += 1
            laptop.close()
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
