"""Traces hold picoseconds; results are microseconds; people read whichever unit fits.

The tab adds numbers up by itself, so `format.ts` must spell them too. It takes `SCALES` from here, and is tested
against what these functions print.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .columns import Floats, Ints

PS_PER_US = 1_000_000

Unit = Literal["us", "bytes", "count", "flops", "flops_per_s", "bytes_per_s"]


@dataclass(frozen=True)
class Scale:
    names: list[str]
    """Each a thousand times the one before. With none, the number is written out."""
    base: int = 0
    """The position of the name in which values are given."""

    @property
    def decimals(self) -> int:
        return 3 * self.base


SCALES: dict[Unit, Scale] = {
    "us": Scale(["ns", "µs", "ms", "s"], base=1),
    "bytes": Scale(["B", "kB", "MB", "GB", "TB"]),
    "count": Scale([]),
    "flops": Scale(["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"]),
    "flops_per_s": Scale(["FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"]),
    "bytes_per_s": Scale(["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]),
}


def microseconds(picoseconds: float) -> float:
    return round(float(picoseconds) / PS_PER_US, 3)


def each_in_microseconds(picoseconds: "Ints") -> list[float]:
    listed: list[float] = each_rounded(picoseconds / PS_PER_US).tolist()
    return listed


def each_rounded(us: "Floats") -> "Floats":
    """Rounds to whole nanoseconds. Only a time about halfway between two needs Python's own rounding."""
    ns = us * 1000
    rounded: Floats = ns.round() / 1000
    for at in (abs(abs(ns - ns.round()) - 0.5) <= abs(ns) * 1e-15).nonzero()[0].tolist():
        rounded[at] = round(us.item(at), 3)
    return rounded


def amount_text(value: float, unit: Unit) -> str:
    """Three significant digits, or a whole number of the smallest unit."""
    scale = SCALES[unit]
    if not scale.names:
        return f"{_rounded(value, 1):,.1f}".removesuffix(".0")
    if value == 0:
        return f"0 {scale.names[scale.base]}"
    size, position = abs(value) * 1000**scale.base, 0
    while size >= 999.5 and position < len(scale.names) - 1:
        size, position = size / 1000, position + 1
    decimals = 0 if position == 0 else _decimals_for_three_digits(size)
    sign = "-" if value < 0 else ""
    return f"{sign}{_rounded(size, decimals):.{decimals}f} {scale.names[position]}"


def duration_text(us: float) -> str:
    return amount_text(us, "us")


def picoseconds_text(picoseconds: float) -> str:
    return duration_text(microseconds(picoseconds))


def bytes_text(count: float) -> str:
    return amount_text(count, "bytes")


def percent_text(fraction: float) -> str:
    """Spells a share. Only none reads as 0%, and only all as 100%."""
    if fraction == 0:
        return "0%"
    if 0 < fraction < 0.001:
        return "<0.1%"
    if abs(fraction - 1) < 1e-9:
        return "100%"
    if 0.999 < fraction < 1:
        return "99.9%"
    return f"{_rounded(fraction * 100, 1):.1f}%"


def share_text(part: float, whole: float) -> str:
    return percent_text(part / whole if whole else 0)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _decimals_for_three_digits(size: float) -> int:
    if size >= 99.95:
        return 0
    return 1 if size >= 9.995 else 2


def _rounded(value: float, decimals: int) -> float:
    """A half goes up, as in JavaScript. Python would round it to even."""
    factor: int = 10**decimals
    return math.floor(value * factor + 0.5) / factor
