"""Figures, and the Markdown tables that hold them."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: str) -> None:
        self.rows.append(list(cells))

    def __str__(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def milliseconds(samples: Sequence[float]) -> str:
    """The median and the range of times that are given in seconds."""
    median, least, most = (
        1000 * x for x in [statistics.median(samples), min(samples), max(samples)]
    )
    digits = 1 if median < 100 else 0
    return f"{median:,.{digits}f} ms ({least:,.{digits}f} to {most:,.{digits}f})"


def kilobytes(samples: Sequence[float]) -> str:
    return f"{statistics.median(samples) / 1000:,.1f} kB"


def quotient(samples: Sequence[float], baseline: Sequence[float]) -> float:
    return statistics.median(samples) / statistics.median(baseline)


def ratio(samples: Sequence[float], baseline: Sequence[float]) -> str:
    return f"{quotient(samples, baseline):.2f}"


def outcome(target: str, is_met: bool) -> str:
    return f"{target}: " + ("met" if is_met else "**missed**")


def verdict(value: float, limit: float, unit: str) -> str:
    return outcome(f"{limit:g} {unit}", value <= limit)


def judged_ratio(
    samples: Sequence[float], baseline: Sequence[float], least: float | None
) -> tuple[str, str]:
    """The cells for a ratio and for its target, if it has one."""
    target = outcome(f"{least:g} or more", quotient(samples, baseline) >= least) if least else ""
    return ratio(samples, baseline), target
