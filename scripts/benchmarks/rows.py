"""What a row is, and the lines of Markdown that it gives."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import wenlei
from benchmarks.contestants import Bench
from benchmarks.measurements import Result

GIGABYTE = 1e9


class Line(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    verdict: str = ""


class Row(NamedTuple):
    lines: Callable[[Bench], Iterator[Line]]
    only_by_name: bool = False


HEADING = "| Work | wenlei | Beside | Ratio | Target | Result |\n|---|---|---|---|---|---|"


def markdown(line: Line) -> str:
    return f"| {' | '.join(line)} |"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def points(difference: float) -> str:
    return f"{100 * difference:+.2f} points"


def cost(result: Result) -> str:
    """Wall time, then the peak memory of the driver and of all processes."""
    usage = result.usage
    time = f"{'stopped at ' if usage.stopped else ''}{usage.seconds:.{1 + (usage.seconds < 5)}f} s"
    if not usage.tree_bytes:  # Over before the first look.
        return time
    return f"{time} ({usage.driver_bytes / GIGABYTE:.1f} / {usage.tree_bytes / GIGABYTE:.1f} GB)"


def faster(work: str, ours: str, peer: str, ratio: float, target: float | None) -> Line:
    """A line whose ratio is wenlei's speed over the peer's."""
    line = Line(work, ours, peer, f"{ratio:.2f}x as fast")
    if target is None:
        return line
    return line._replace(target=f"at least {target:.3g}x", verdict=verdict(ratio >= target))


def race(work: str, ours: Result, name: str, peer: Result, target: float | None = None) -> Line:
    ratio = peer.usage.seconds / ours.usage.seconds
    line = faster(work, cost(ours), f"{name}: {cost(peer)}", ratio, target)
    return line._replace(ratio=f"more than {line.ratio}") if peer.usage.stopped else line


def within(work: str, ours: Result, name: str, other: Result, most: float) -> Line:
    """A line whose ratio is wenlei's time over the other's."""
    ratio = ours.usage.seconds / other.usage.seconds
    shown = f"{'under ' if other.usage.stopped else ''}{ratio:.2f}x the time"
    beside = f"{name}: {cost(other)}"
    return Line(work, cost(ours), beside, shown, f"at most {most:g}x", verdict(ratio <= most))


def under_4_gb(work: str, peak_bytes: int) -> Line:
    met = verdict(peak_bytes < 4 * GIGABYTE)
    return Line(work, f"{peak_bytes / GIGABYTE:.2f} GB", target="under 4 GB", verdict=met)


def same_terms(work: str, ours: Result, name: str, other: Result) -> Line:
    """A line that compares the terms of two trained models."""
    terms, expected = (set(wenlei.load(str(each.output)).terms) for each in (ours, other))
    shown = f"{len(terms):,}", f"{name}: {len(expected):,}", f"{len(terms & expected):,} shared"
    return Line(work, *shown, "the same", verdict(terms == expected))


def at_least(work: str, share: float, floor: float) -> Line:
    return Line(
        work, f"{share:.2%}", target=f"at least {floor:.1%}", verdict=verdict(share >= floor)
    )
