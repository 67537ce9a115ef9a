"""Memory: what is alive at one moment, and the curve for the timeline."""

from collections import defaultdict
from dataclasses import dataclass
from typing import get_args

import numpy as np

from .. import results
from ..answers.labels import labels
from ..answers.layers import NO_LAYER, row_layers
from ..answers.memory import Usage, bytes_at_peak, usage, why_unknown
from ..answers.memory.blocks import MemoryKind
from ..answers.memory.failures import first_failure
from ..answers.study import Study
from ..model.columns import Floats, group_rows, mask_of, sum_by
from ..model.measures import Measure
from ..model.messages import GraphTraceError
from ..model.timing import Stats
from ..model.units import PS_PER_US, bytes_text, duration_text, microseconds

KIND_TITLES: dict[MemoryKind, str] = {
    "weights": "weights",
    "optimizer_state": "optimizer state",
    "activations": "activations kept for the backward pass",
    "temporaries": "temporaries",
    "inputs": "inputs and constants",
    "results": "results",
    "unknown": "of unknown use",
}
_CURVE_POINTS = 4000
_TENSORS_ON_SCREEN = 100
_REPLAY_TOLERANCE = 0.02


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
    bytes: int
    summary: str
    notes: list[str]
    kinds: list[Share]
    layers: list[Share]
    holders: list[Holder]
    """The largest first."""


def _alive(study: Study, found: Usage, time: int) -> list[tuple[int, results.LiveTensor]]:
    """With their rows, the largest first. Those of one op that are alike count as one."""
    blocks, rows = found.account.blocks, study.report.rows
    own = np.flatnonzero(blocks.alive_at(time) & (blocks.bytes > 0))
    row = blocks.row[own]
    examples, group = group_rows(
        row, blocks.name.codes[own] * (row < 0), blocks.kind.codes[own], blocks.shape.codes[own]
    )
    sizes, counts = sum_by(group, blocks.bytes[own], len(examples)), np.bincount(group, minlength=len(examples))
    layers, labelled = row_layers(study), labels(study.report, mask_of(row[row >= 0], len(rows)))
    alive = []
    for at in np.argsort(-sizes, kind="stable").tolist():
        block, maker = own.item(examples[at]), row.item(examples[at])
        tensor = results.LiveTensor(
            op=rows.name[maker] if maker >= 0 else blocks.name[block],
            bytes=int(sizes[at]),
            kind=blocks.kind[block],
            layer=layers[maker] if maker >= 0 else None,
            shape=blocks.shape[block] or None,
            count=int(counts[at]),
            id=rows.id[maker] if maker >= 0 else None,
            label=labelled.get(maker) if maker >= 0 and rows.role[maker] != "constant" else None,
        )
        alive.append((maker, tensor))
    return alive


def _time(study: Study, found: Usage, at_us: float | None) -> int:
    if at_us is None:
        failure = first_failure(study) if found.account.basis == "measured" else None
        return found.peak_time if failure is None else failure.time
    first, last = (microseconds(each) for each in found.account.known)
    if not first <= at_us <= last:
        raise GraphTraceError(f"Memory is known from {first / 1000:,.3f} ms to {last / 1000:,.3f} ms of this trace.")
    return found.peak_time if at_us == microseconds(found.peak_time) else round(at_us * PS_PER_US)


def _running(study: Study, time: int) -> int | None:
    """The row of the kernel that began last among those under way."""
    timing = study.timing
    start = timing.trace.start[timing.kernels.event]
    under_way = np.flatnonzero((start <= time) & (time <= timing.trace.finish[timing.kernels.event]))
    under_way = under_way[study.report.rows.category.among("model")[timing.groups.row[timing.kernels.group[under_way]]]]
    if not under_way.size:
        return None
    return int(timing.groups.row[timing.kernels.group[under_way[start[under_way].argmax()]]])


def _summary(study: Study, found: Usage, time: int, size: int) -> str:
    steps, running = study.timing.steps, _running(study, time)
    within = np.flatnonzero((steps.start <= time) & (time <= steps.end))
    when = f"{time / PS_PER_US / 1000:,.3f} ms into the trace"
    if within.size:
        step = within[-1]
        when = f"{duration_text(microseconds(time - steps.start[step]))} into step {steps.numbers[step]}"
    during = "" if running is None else f", while {study.report.rows.name[running]} runs"
    if (failure := first_failure(study)) is not None and time == failure.time:
        return f"Memory ran out {when}{during}, with {bytes_text(size)} in use."
    if time == found.peak_time:
        return f"The peak is {bytes_text(size)}, {when}{during}."
    return f"{bytes_text(size)} is in use {when}{during}. The peak is {bytes_text(found.peak_bytes)}."


def _result(study: Study, found: Usage, time: int, live: list[results.LiveTensor]) -> results.Memory:
    account, size = found.account, sum(each.bytes for each in live)
    kinds: dict[str, int] = dict.fromkeys(get_args(MemoryKind), 0)
    layers: dict[str, int] = defaultdict(int)
    for each in live:
        kinds[each.kind] += each.bytes
        layers[each.layer or NO_LAYER] += each.bytes
    notes = [account.source, *account.notes]
    own_peak = account.own_peak
    lacks_events = own_peak is not None and abs(own_peak - found.peak_bytes) > _REPLAY_TOLERANCE * own_peak
    if own_peak is not None and lacks_events:
        notes.append(f"Some events are missing: by the allocator's own count, the peak is {bytes_text(own_peak)}.")
    return results.Memory(
        basis=account.basis,
        peak_bytes=found.peak_bytes,
        peak_us=microseconds(found.peak_time),
        at_us=microseconds(time),
        bytes=size,
        live=live,
        kinds=dict(sorted(kinds.items(), key=lambda item: -item[1])),
        layers=dict(sorted(layers.items(), key=lambda item: -item[1])),
        partial=account.partial or lacks_events,
        allocator=account.allocator,
        allocator_peak_bytes=own_peak,
        summary=_summary(study, found, time, size),
        notes=notes,
    )


def memory(study: Study, stats: Stats, basis: str | None, allocator: str | None, at_us: float | None) -> results.Memory:
    found = usage(study, stats, basis, allocator)
    if found is None:
        raise GraphTraceError(why_unknown(study, "measured" if allocator else basis))
    time = _time(study, found, at_us)
    return _result(study, found, time, [tensor for _, tensor in _alive(study, found, time)])


def shape_cell(tensor: results.LiveTensor) -> str:
    return " ".join(filter(None, [tensor.shape, f"({tensor.count:,} blocks)" if tensor.count > 1 else ""]))


def moment(study: Study, stats: Stats, at_us: float | None = None) -> MemoryMoment | None:
    """With no time, the peak, or the moment at which memory ran out."""
    if (found := usage(study, stats)) is None:
        return None
    time = _time(study, found, at_us)
    alive = _alive(study, found, time)
    whole, rest = _result(study, found, time, [tensor for _, tensor in alive]), alive[_TENSORS_ON_SCREEN:]
    holders = [_holder(row, tensor) for row, tensor in alive[:_TENSORS_ON_SCREEN]]
    if rest:
        holders.append(Holder(-1, f"{len(rest):,} smaller ones", "", sum(each.bytes for _, each in rest)))
    return MemoryMoment(
        at_us=whole.at_us,
        bytes=whole.bytes,
        summary=whole.summary,
        notes=whole.notes,
        kinds=[Share(title, whole.kinds[kind]) for kind, title in KIND_TITLES.items() if whole.kinds[kind]],
        layers=[Share(name, size) for name, size in whole.layers.items()],
        holders=holders,
    )


def _holder(row: int, tensor: results.LiveTensor) -> Holder:
    about = " · ".join(filter(None, [shape_cell(tensor), tensor.kind.replace("_", " ")]))
    return Holder(row, tensor.label or tensor.op, about, tensor.bytes)


def curve(study: Study, stats: Stats, window: tuple[int, int]) -> MemoryCurve | None:
    if (found := usage(study, stats)) is None:
        return None
    start, end = max(window[0], found.account.known[0]), min(window[1], found.account.known[1])
    first, last = np.searchsorted(found.times, (start, end), "right")
    own = slice(first - 1, last) if start <= end else slice(0)
    times, totals = np.maximum(found.times[own], start), found.totals[own]
    if len(times) > _CURVE_POINTS:
        firsts = np.unique((times - start) // ((end - start) // _CURVE_POINTS + 1), return_index=True)[1]
        # Each part's highest total, and then the one that it leaves behind.
        lasts = np.append(firsts[1:], len(times)) - 1
        totals = np.column_stack([np.maximum.reduceat(totals, firsts), totals[lasts]]).ravel()
        times = np.column_stack([times[firsts], times[lasts]]).ravel()
    return MemoryCurve(
        basis=found.account.basis + (" in part" if found.account.allocator and found.account.partial else ""),
        times_us=(times / PS_PER_US).round(3).tolist(),
        bytes=totals.tolist(),
        to_us=microseconds(end),
        peak_us=microseconds(found.peak_time),
        peak_bytes=found.peak_bytes,
    )


def memory_measures(study: Study, stats: Stats) -> dict[Measure, Floats]:
    """A colouring for the tab. The op table lacks it, so that it need not work memory out."""
    if (found := usage(study, stats)) is None:
        return {}
    about = f"Memory that it holds at the peak, {found.account.basis}"
    measure = Measure("peak_bytes", "Memory", about, "bytes", total="sum", colours=True, column=False)
    return {measure: bytes_at_peak(study, stats)}
