"""A debugger's packets, and a whole session, beside gdbserver through ssh and srun."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator

from cluster import LINKS, Link
from laptop import Laptop
from report import Table, milliseconds, ratio, verdict

PACKETS_A_ROUND = 40
NO_ACKNOWLEDGEMENTS = b"+$QStartNoAckMode#b0"
CURRENT_THREAD = b"+$qC#b4"


class Peer:
    """A command that answers each packet with one."""

    def __init__(self, laptop: Laptop, script: str) -> None:
        self._process = subprocess.Popen(
            ["sh", "-c", script],
            cwd=laptop.project,
            env=laptop.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.round_trip(NO_ACKNOWLEDGEMENTS)

    def round_trip(self, packet: bytes) -> float:
        assert self._process.stdin and self._process.stdout
        start, answer = time.perf_counter(), b""
        os.write(self._process.stdin.fileno(), packet)
        while answer[-3:-2] != b"#":
            if not (more := os.read(self._process.stdout.fileno(), 4096)):
                raise RuntimeError(f"{self._process.args!r} has ended")
            answer += more
        return time.perf_counter() - start

    def close(self) -> None:
        self._process.communicate()


def remote_commands(laptop: Laptop, link: Link) -> tuple[str, str, str]:
    """For gdb's `target remote |`: gpurun's and the one by hand. And the link's own echo."""
    site = laptop.add_site(link)
    laptop.hold(site)
    ssh = f"{laptop.open_shared_ssh(link)} {link.host}"
    laptop.shell(f"{ssh} 'cat >a.out && chmod +x a.out' <a.out")
    by_hand = f"{ssh} {laptop.cluster.allocate()} --unbuffered gdbserver --once - ./a.out"
    return f"gpurun debug --stdio --site {site} ./a.out", by_hand, f"{ssh} cat"


def time_session(laptop: Laptop, target: str) -> float:
    steps = [f"target remote | {target}", "break main", "continue", "kill"]
    start = time.perf_counter()
    output = laptop.run(["gdb", "-nx", "-batch", "a.out", *(f"-ex={step}" for step in steps)])
    if "Breakpoint 1, " not in output:
        raise RuntimeError(f"gdb did not stop in main:\n{output}")
    return time.perf_counter() - start


def debugger(laptop: Laptop, rounds: int) -> Iterator[Table]:
    laptop.rebuild()
    packets = Table(
        "A debugger's round trip",
        ["Link", "`ssh cat`", "gpurun", "`ssh srun gdbserver -`", "gpurun adds", "Target"],
    )
    sessions = Table(
        "From starting gdb to a breakpoint in `main`, held",
        ["Link", "gpurun", "`ssh srun gdbserver -`", "Ratio"],
    )
    for link in LINKS:
        ours, by_hand, echo = remote_commands(laptop, link)
        peers = [Peer(laptop, script) for script in (echo, ours, by_hand)]
        turns = range(rounds * PACKETS_A_ROUND)
        times = list(zip(*([peer.round_trip(CURRENT_THREAD) for peer in peers] for _ in turns)))
        for peer in peers:
            peer.close()
        added = 1000 * (statistics.median(times[1]) - statistics.median(times[0]))
        cells = map(milliseconds, times)
        packets.add(link.title, *cells, f"{added:.2f} ms", verdict(added, 2, "ms"))

        whole = [[time_session(laptop, way) for _ in range(rounds)] for way in (ours, by_hand)]
        sessions.add(link.title, *map(milliseconds, whole), ratio(whole[1], whole[0]))
    yield from (packets, sessions)
