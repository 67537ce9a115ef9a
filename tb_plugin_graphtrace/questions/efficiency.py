"""How near is each op to the roofline?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..answers.cost import row_work
from ..answers.cost.efficiency import (
    Roof,
    compute_peaks,
    computing_times,
    only_moves,
    rated_rows,
    roofs,
    row_precisions,
)
from ..answers.cost.notes import work_notes
from ..answers.study import Study
from ..model.columns import Floats
from ..model.cost import Peaks
from ..model.messages import GraphTraceError
from ..model.timing import Stats
from ..model.units import amount_text, percent_text, share_text
from ..render.page import Columns, Page, amount, fields
from ..render.results import Row, Table, Tabular
from .declaration import TOP, Option, Question
from .shared.op_columns import about_ops
from .subject import Subject

_NO_RATES = (
    "No op has a time, FLOPs and bytes. That takes a trace whose ops have known shapes: one with an op graph, a "
    "compiled program, or PyTorch's record_shapes=True."
)
_NOTABLE_SHARE = 0.05


@dataclass(frozen=True)
class RatedOp(Row):
    id: str
    name: str
    type: str
    mean_us: float
    intensity: float  # FLOPs per byte
    flops_per_s: float
    of_roof: float  # its rate as a share of what the roof allows at its intensity
    limit: str  # the part of the roof above it: "compute" or "bandwidth"

    _noun = "op"

    @classmethod
    def _columns(cls, rows: Sequence["RatedOp"]) -> Columns:
        return {
            "mean/step": amount("mean_us"),
            "rate": amount("flops_per_s", "flops_per_s"),
            "FLOPs/byte": lambda op: f"{op.intensity:,.2f}",
            "of roof": lambda op: percent_text(op.of_roof),
            "roof": lambda op: op.limit,
            **fields("type", "name"),
        }


@dataclass(frozen=True, repr=False)
class Efficiency(Tabular):
    compute: Roof  # FLOP/s
    bandwidth: Roof  # bytes/s
    ops: list[RatedOp]  # those that do FLOPs, slowest first
    summary: str
    notes: list[str]

    def _page(self) -> Page:
        yield self.summary
        yield f"Compute roof: {self.compute.text}. Bandwidth roof: {self.bandwidth.text}."
        yield from RatedOp._listing(self.ops)


@dataclass(frozen=True)
class Roofline:
    """The columns have one entry per op that does FLOPs, slowest first."""

    compute: Roof
    bandwidth: Roof
    summary: str
    notes: list[str]
    op: list[int]
    mean_us: list[float]
    intensity: list[float]
    """FLOPs per byte."""
    flops_per_s: list[float]
    of_roof: list[float]
    """Its rate as a share of what the roof allows at its intensity."""
    limit: list[str]
    """Which part of the roof is above it: "compute" or "bandwidth"."""


def _significant(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]


def roofline(study: Study, stats: Stats, given: Peaks) -> Roofline | None:
    rows = rated_rows(study, stats)
    compute, bandwidth = roofs(study, stats, given) if len(rows) else (None, None)
    if compute is None or bandwidth is None:
        return None
    work, times = row_work(study, stats), computing_times(study, stats)
    rate, intensity = work.flops_per_s[rows], work.flops[rows] / work.bytes[rows]
    peaks = compute_peaks(study, stats, compute)
    allowed = np.minimum(peaks, intensity * bandwidth.per_s)
    by_bandwidth = allowed < peaks
    shares = (times[rows[~by_bandwidth]], times[rows[by_bandwidth]], times[only_moves(work)])
    by_compute, by_memory, only_moving = (share_text(each.sum(), times.sum()) for each in shares)
    unrated = times.sum() - sum(each.sum() for each in shares)
    rest = f" The work of the other {share_text(unrated, times.sum())} is unknown."
    notes = work_notes(study, stats)
    own = zip(row_precisions(study, stats), peaks.tolist(), by_bandwidth.tolist(), strict=False)
    if others := {precision: peak for precision, peak, by_bytes in own if peak != compute.per_s and not by_bytes}:
        each = (f"{amount_text(peak, 'flops_per_s')} for {precision}" for precision, peak in others.items())
        notes.append(f"An op in another precision is held against the peak for that: {', '.join(each)}.")
    if (rate > allowed * 1.001).any():
        notes.append("An op can pass the roof if its data stays in a cache, or if it is too short to be timed well.")
    return Roofline(
        compute=compute,
        bandwidth=bandwidth,
        summary=(
            f"Of the model's op time, {by_compute} is under the compute roof, {by_memory} is under the bandwidth roof, "
            f"and {only_moving} only moves data.{rest if unrated > _NOTABLE_SHARE * times.sum() else ''}"
        ),
        notes=notes,
        op=rows.tolist(),
        mean_us=times[rows].round(3).tolist(),
        intensity=_significant(intensity),
        flops_per_s=rate.round().tolist(),
        of_roof=_significant(rate / allowed),
        limit=["bandwidth" if each else "compute" for each in by_bandwidth.tolist()],
    )


def efficiency(subject: Subject, *, peak_flops: float | None = None, peak_bandwidth: float | None = None) -> Efficiency:
    """Holds each op's FLOP rate against the roofline. The peaks are one device's FLOP/s and bytes/s."""
    study, stats, rows = subject.study, subject.stats, subject.study.report.rows
    rated = roofline(study, stats, Peaks(peak_flops, peak_bandwidth))
    if rated is None:
        raise GraphTraceError(" ".join([_NO_RATES, *work_notes(study, stats)]))
    columns = zip(rated.op, rated.mean_us, rated.intensity, rated.flops_per_s, rated.of_roof, rated.limit, strict=True)
    ops = (RatedOp(rows.id[row], rows.name[row], rows.type[row], *figures) for row, *figures in columns)
    table = Table(ops, RatedOp, about_ops(study, lambda op: op.id, stats))
    return Efficiency(rated.compute, rated.bandwidth, table, rated.summary, rated.notes)


_PEAK = "of one device, such as {}; default: the device's, else the best in the trace"
QUESTION = Question(
    efficiency,
    [
        Option("--peak-flops", _PEAK.format("19.5e12"), metavar="FLOP/S", type=float),
        Option("--peak-bandwidth", _PEAK.format("1.5e12"), metavar="BYTES/S", type=float),
        TOP,
    ],
)
