"""A way to get a job done, by gpurun or by hand, and its samples."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from cluster import Link, Proxy
from laptop import Laptop


def few(rounds: int) -> int:
    """How often to do what takes many seconds."""
    return max(1, rounds // 3)


@dataclass
class Way:
    title: str
    link: Link
    script: str
    batch: bool = False
    # Its time divided by gpurun's should be at least this.
    target: float | None = None
    # Where its bytes are counted, if not on the way to sshd.
    proxy: Proxy | None = None
    total: list[float] = field(default_factory=list)
    added: list[float] = field(default_factory=list)
    traffic: list[float] = field(default_factory=list)

    @property
    def is_ours(self) -> bool:
        return self.title.startswith("gpurun")

    def run(self, laptop: Laptop, expected: str) -> tuple[float, float]:
        start = time.time()
        output = laptop.shell(self.script)
        end = time.time()
        if output != expected:
            raise RuntimeError(f"{self.script} printed {output[:200]!r}, not {expected[:200]!r}")
        return start, end

    def measure(self, laptop: Laptop, expected: str) -> None:
        proxy = self.proxy or laptop.cluster.proxy
        before = proxy.carried()
        start, end = self.run(laptop, expected)
        time.sleep(0.1)  # What follows a job counts as its bytes, and must not slow the next.
        self.total.append(end - start)
        self.traffic.append(proxy.carried() - before)


def race(laptop: Laptop, ways: list[Way], rounds: int, edit: Callable[[], str]) -> None:
    """In each round all ways get the same edit, which returns the output to expect."""
    for _ in range(rounds):
        expected = edit()
        for way in random.sample(ways, len(ways)):
            way.measure(laptop, expected)
