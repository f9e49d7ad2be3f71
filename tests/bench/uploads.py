"""What it costs to get a changed program, or a folder, to the cluster."""

import itertools
import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from cluster import HERE, SLOW, run
from laptop import Laptop, cuda_toolkit, write_random
from report import Table, judged_ratio, kilobytes, milliseconds, outcome, quotient
from ways import Way, few, race

LARGE_PROGRAM = 100_000_000
HOME_UPLINK = 20_000_000
FILES_A_FOLDER = 100
FOLDERS = int(os.environ.get("GPURUN_BENCH_FILES", 10_000)) // FILES_A_FOLDER
SMALL_FILE = 2000
COLUMNS = ["Workflow", "On the link", "Ratio", "Target", "Time", "Ratio", "Target"]


def rsync_way(laptop: Laptop, options: str, path: str, command: str) -> Way:
    ssh = laptop.open_shared_ssh(SLOW)
    script = (
        f"rsync {options} -e '{ssh}' {path} {SLOW.host}:; "
        f"{ssh} {SLOW.host} {laptop.cluster.allocate()} {command}"
    )
    return Way(f"`rsync {options.split()[0]}`, `srun --jobid`", SLOW, script)


def rivals(laptop: Laptop, rsync_options: str, path: str, command: str, *options: str) -> list[Way]:
    """gpurun in a hold, and rsync with srun in an allocation."""
    gpurun = " ".join([laptop.hold(laptop.add_site(SLOW)), *options, command])
    return [Way("gpurun", SLOW, gpurun), rsync_way(laptop, rsync_options, path, command)]


def compare(title: str, ways: list[Way], fewer_bytes: float | None, sooner: float | None) -> Table:
    table = Table(title, COLUMNS)
    for way in ways:
        table.add(
            way.title,
            kilobytes(way.traffic),
            *judged_ratio(way.traffic, ways[0].traffic, None if way.is_ours else fewer_bytes),
            milliseconds(way.total),
            *judged_ratio(way.total, ways[0].total, None if way.is_ours else sooner),
        )
    return table


def program_rivals(laptop: Laptop, first_output: str) -> list[Way]:
    """Both have the present a.out when this returns."""
    # -I: a rebuild within the second may have the same size and time.
    ways = rivals(laptop, "-z -I", "a.out", "./a.out", "--no-check")
    for way in ways:
        way.run(laptop, first_output)
    return ways


def program_size(laptop: Laptop) -> int:
    return (laptop.project / "a.out").stat().st_size


def cuda_delta(laptop: Laptop, rounds: int) -> Iterator[Table]:
    nvcc = cuda_toolkit() / "bin/nvcc"
    original = (HERE / "../../examples/saxpy.cu").read_text()
    builds = itertools.count(1)

    def edit() -> str:
        """Adds a term to the kernel. With no GPU here, main() returns before it needs one."""
        build = next(builds)
        terms = "".join(f" + sinf({term + 1} * x[i])" for term in range(build))
        early_return = f'if (!std::getenv("GO_ON")) return !std::puts("build {build}");'
        source = original.replace("y[i] = a * x[i] + y[i]", f"y[i] = a * x[i] + y[i]{terms}")
        if source == original:
            raise RuntimeError("the kernel of examples/saxpy.cu is not the one to edit")
        (laptop.home / "saxpy.cu").write_text(source.replace("main() {", "main() {" + early_return))
        run([nvcc, "saxpy.cu", "-o", laptop.project / "a.out"], laptop.home)
        return f"build {build}\n"

    ways = program_rivals(laptop, edit())
    race(laptop, ways, rounds, edit)
    title = f"A CUDA program of {program_size(laptop) / 1e6:.1f} MB with an edited kernel, 40 ms"
    yield compare(title, ways, fewer_bytes=2, sooner=None)


def relink(laptop: Laptop, rounds: int) -> Iterator[Table]:
    real_code = next(cuda_toolkit().glob("targets/*/lib/libnvptxcompiler_static.a"))
    whole_archive = f"-Wl,--whole-archive,{real_code},--no-whole-archive"
    growth = itertools.count(1000, 1000)

    def edit() -> str:
        """The first object grows, so that all the code after it moves."""
        code = f'__asm__(".text\\n.skip {next(growth)}");\n'
        (laptop.home / "growing.c").write_text(code)
        return laptop.rebuild("growing.c", whole_archive, "-lstdc++", "-lm")

    (laptop.home / "ballast").write_bytes(b"")
    edit()
    code_size = program_size(laptop)
    write_random(laptop.home / "ballast", max(0, LARGE_PROGRAM - code_size))
    ways = program_rivals(laptop, edit())
    with laptop.cluster.proxy.limited(HOME_UPLINK):
        race(laptop, ways, few(rounds), edit)
    title = f"A relinked 100 MB program, {code_size / 1e6:.0f} MB of it code, 40 ms and 20 Mbit/s"
    yield compare(title, ways, fewer_bytes=2, sooner=1)


def write_small_files(top: Path) -> None:
    for folder, name in itertools.product(range(FOLDERS), range(FILES_A_FOLDER)):
        path = top / f"{folder}/{name}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(random.randbytes(SMALL_FILE // 2).hex())
    os.sync()


def small_files(laptop: Laptop, rounds: int) -> Iterator[Table]:
    count = laptop.project / "count.sh"
    count.write_text("#!/bin/sh\nfind data -type f -size +0 | wc -l\n")
    count.chmod(0o755)
    shutil.copy(count, laptop.cluster.home)
    expected = f"{FOLDERS * FILES_A_FOLDER}\n"
    first = rivals(laptop, "-az", "data", "./count.sh", "--in", "data")
    again = [Way(way.title, way.link, way.script) for way in first]

    def replace_all() -> str:
        shutil.rmtree(laptop.cluster.home / "data", ignore_errors=True)
        write_small_files(laptop.project / "data")
        return expected

    race(laptop, first, few(rounds), replace_all)
    title = f"{FOLDERS * FILES_A_FOLDER:,} files of 2 kB, new, 40 ms"
    yield compare(title, first, fewer_bytes=None, sooner=1)
    race(laptop, again, rounds, lambda: expected)
    table = compare("The same files, unchanged", again, fewer_bytes=None, sooner=2)
    list_only = quotient(again[0].traffic, first[0].traffic) < 0.1
    table.rows[0][COLUMNS.index("Target")] = outcome("a tenth of the first time's", list_only)
    yield table
