"""The most memory that each of gpurun's processes holds while a huge file or stream passes."""

import contextlib
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from cluster import LOOPBACK
from idle import status_total
from laptop import Laptop, write_random
from report import Table, verdict

SIZE_MB = int(os.environ.get("GPURUN_BENCH_HUGE_MB", 5000))
LIMIT_MB = 100
PARTS = ["client", "gateway", "relay", "runner"]
AGENT_ROLES = {"relay": "relay", "run": "runner"}


def running_parts() -> Iterator[tuple[str, Path]]:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            program, role, *_ = (process / "cmdline").read_text().split("\0")
            name = Path(program).name
            if name.startswith("gpurun-agent") and role in AGENT_ROLES:
                yield AGENT_ROLES[role], process
            elif name in ("gpurun", "gpurun-gateway"):
                yield ("client" if name == "gpurun" else "gateway"), process


def watch(laptop: Laptop, script: str) -> tuple[str, dict[str, float]]:
    """Returns the script's output, and each part's peak in MB."""
    for _, process in running_parts():
        with contextlib.suppress(OSError):
            (process / "clear_refs").write_text("5")  # Starts the kernel's record of the peak anew.
    most = dict.fromkeys(PARTS, 0.0)
    with ThreadPoolExecutor() as pool:
        output = pool.submit(laptop.shell, script)
        while wait([output], timeout=0.05).not_done:
            for part, process in running_parts():
                with contextlib.suppress(OSError):
                    most[part] = max(most[part], status_total([process], "VmHWM") * 1024 / 1e6)
    if unseen := [part for part in PARTS if not most[part]]:
        raise RuntimeError(f"{script} printed {output.result()!r}, and no {unseen[0]} was seen")
    return output.result(), most


def peaks(laptop: Laptop, _rounds: int) -> Iterator[Table]:
    original = laptop.project / "huge"
    write_random(original, SIZE_MB * 1_000_000)
    checksum = laptop.shell("cksum <huge")
    on_cluster = laptop.cluster.home / "huge"
    os.link(original, laptop.cluster.disk / "home/huge")
    gpurun = laptop.hold(laptop.add_site(LOOPBACK)) + " --bare --remote"
    steps = {
        # --out keeps the result there for the next step, whatever its size.
        "A file goes up": f"{gpurun} --in huge --out none sh -c 'cksum <huge; mv huge result'",
        "A file comes back": "gpurun fetch --quiet last --out result; cksum <result; rm result",
        "A stream passes": f"{gpurun} cat {on_cluster} | cksum",
    }
    columns = ["Step", "Time", *map(str.capitalize, PARTS), "Target"]
    table = Table(f"Peak memory with {SIZE_MB / 1000:g} GB", columns)
    for step, script in steps.items():
        start = time.monotonic()
        output, most = watch(laptop, script)
        if output != checksum:
            raise RuntimeError(f"{script} printed {output!r}, not {checksum!r}")
        table.add(
            step,
            f"{time.monotonic() - start:.1f} s",
            *(f"{most[part]:.0f} MB" for part in PARTS),
            verdict(max(most.values()), LIMIT_MB, "MB"),
        )
    laptop.run(["gpurun", "rm", "last"])
    on_cluster.unlink()
    yield table
