"""Memory: what is alive at one moment, and the curve for the timeline."""

from dataclasses import dataclass

import numpy as np

from ..answers.memory import bytes_at_peak, usage
from ..answers.study import Study
from ..model.columns import Floats
from ..model.measures import Measure
from ..model.timing import Stats
from ..model.units import PS_PER_US, microseconds
from ..questions.memory import KIND_TITLES, LiveTensor, memory_at, shape_cell

_CURVE_POINTS = 4000
_TENSORS_ON_SCREEN = 100


@dataclass(frozen=True)
class MemoryCurve:
    """The total holds from each time to the next. Of too many changes, the highest are kept."""

    basis: str
    """In words."""
    times_us: list[float]
    bytes: list[int]
    to_us: float
    """Nothing is known after this, or before the first time."""
    peak_us: float
    peak_bytes: int
    reserved: list[int] | None
    """For each time, what the allocator has taken from the device: in use, or cached."""


@dataclass(frozen=True)
class Holder:
    op: int
    """-1 for what no op is known to have made."""
    name: str
    about: str
    bytes: int


@dataclass(frozen=True)
class Share:
    name: str
    bytes: int


@dataclass(frozen=True)
class MemoryMoment:
    at_us: float
    summary: str
    notes: list[str]
    kinds: list[Share]
    layers: list[Share]
    holders: list[Holder]
    """The largest first."""


def moment(study: Study, stats: Stats, at_us: float | None = None) -> MemoryMoment | None:
    """Describes memory at a time: by default the peak, or the moment at which it ran out."""
    if (used := usage(study, stats)) is None:
        return None
    whole, makers = memory_at(study, used, at_us)
    alive = list(zip(makers, whole.live, strict=True))
    rest = alive[_TENSORS_ON_SCREEN:]
    holders = [_holder(row, tensor) for row, tensor in alive[:_TENSORS_ON_SCREEN]]
    if rest:
        holders.append(Holder(-1, f"{len(rest):,} smaller ones", "", sum(each.bytes for _, each in rest)))
    return MemoryMoment(
        at_us=whole.at_us,
        summary=whole.summary,
        notes=whole.notes,
        kinds=[Share(title, whole.kinds[kind]) for kind, title in KIND_TITLES.items() if whole.kinds[kind]],
        layers=[Share(name, size) for name, size in whole.layers.items()],
        holders=holders,
    )


def _holder(row: int, tensor: LiveTensor) -> Holder:
    about = " · ".join(filter(None, [shape_cell(tensor), tensor.kind.replace("_", " ")]))
    return Holder(row, tensor.label or tensor.op, about, tensor.bytes)


def curve(study: Study, stats: Stats, window: tuple[int, int]) -> MemoryCurve | None:
    if (used := usage(study, stats)) is None:
        return None
    start, end = max(window[0], used.account.known[0]), min(window[1], used.account.known[1])
    first, last = np.searchsorted(used.times, (start, end), "right")
    own = slice(first - 1, last) if start <= end else slice(0)
    times, totals = np.maximum(used.times[own], start), used.totals[own]
    if len(times) > _CURVE_POINTS:
        firsts = np.unique((times - start) // ((end - start) // _CURVE_POINTS + 1), return_index=True)[1]
        # Each part's highest total, and then the one that it leaves behind.
        lasts = np.append(firsts[1:], len(times)) - 1
        totals = np.column_stack([np.maximum.reduceat(totals, firsts), totals[lasts]]).ravel()
        times = np.column_stack([times[firsts], times[lasts]]).ravel()
    return MemoryCurve(
        basis=used.account.basis + (" in part" if used.account.allocator and used.account.partial else ""),
        times_us=(times / PS_PER_US).round(3).tolist(),
        bytes=totals.tolist(),
        to_us=microseconds(end),
        peak_us=microseconds(used.peak_time),
        peak_bytes=used.peak_bytes,
        reserved=used.account.reserved and [used.account.reserved_at(time) or 0 for time in times.tolist()],
    )


def memory_measures(study: Study, stats: Stats) -> dict[Measure, Floats]:
    """A colouring for the tab. The op table lacks it, so that it need not work memory out."""
    if (used := usage(study, stats)) is None:
        return {}
    about = f"Memory that it holds at the peak, {used.account.basis}"
    measure = Measure("peak_bytes", "Memory", about, "bytes", total="sum", colours=True, column=False)
    return {measure: bytes_at_peak(study, stats)}
