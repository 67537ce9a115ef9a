"""The roofline: each op by its intensity and its rate."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .. import results
from ..answers.cost import row_work
from ..answers.cost.efficiency import Roof, RoofSource, computing_times, only_moves, rated_rows, roofs
from ..answers.cost.notes import batch_note, main_model, work_notes
from ..answers.study import Study
from ..model.columns import Floats
from ..model.cost import Peaks
from ..model.messages import GraphTraceError
from ..model.timing import Stats
from ..model.units import Unit, amount_text, share_text

_SOURCES: dict[RoofSource, str] = {"given": "as given", "device": "the device's peak", "best": "the best in this trace"}
_NO_RATES = "No op has both a time and a count of FLOPs. That takes a trace with an op graph or a compiled program."


@dataclass(frozen=True)
class RoofLine:
    per_s: float
    source: RoofSource
    text: str


@dataclass(frozen=True)
class Roofline:
    """The columns have one entry per op that does FLOPs, slowest first."""

    compute: RoofLine
    bandwidth: RoofLine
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


@dataclass(frozen=True)
class OpenBatch:
    size: int | None
    text: str


def open_batch(study: Study) -> OpenBatch | None:
    model = main_model(study)
    if model is None or not model.has_open_batch:
        return None
    return OpenBatch(model.batch_size.size if model.batch_size else None, batch_note(study) or "")


def given_peaks(view: Mapping[str, str]) -> Peaks:
    """From the tab's address, or from a request, which names them alike."""
    try:
        return Peaks(*(float(view[key]) if key in view else None for key in ("peakFlops", "peakBandwidth")))
    except ValueError as error:
        raise GraphTraceError("A peak rate is a number above 0.") from error


def _line(roof: Roof, unit: Unit) -> RoofLine:
    return RoofLine(roof.per_s, roof.source, f"{amount_text(roof.per_s, unit)}, {_SOURCES[roof.source]}")


def _significant(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]


def roofline(study: Study, stats: Stats, given: Peaks) -> Roofline | None:
    rows = rated_rows(study, stats)
    compute, bandwidth = roofs(study, stats, given) if len(rows) else (None, None)
    if compute is None or bandwidth is None:
        return None
    work, times = row_work(study, stats), computing_times(study, stats)
    rate, intensity = work.flops_per_s[rows], work.flops[rows] / work.bytes[rows]
    allowed = np.minimum(compute.per_s, intensity * bandwidth.per_s)
    by_bandwidth = allowed < compute.per_s
    shares = (times[rows[~by_bandwidth]], times[rows[by_bandwidth]], times[only_moves(work)])
    by_compute, by_memory, only_moving = (share_text(each.sum(), times.sum()) for each in shares)
    notes = work_notes(study, stats)
    if (rate > allowed * 1.001).any():
        notes.append("An op can pass the roof if its data stays in a cache, or if it is too short to be timed well.")
    return Roofline(
        compute=_line(compute, "flops_per_s"),
        bandwidth=_line(bandwidth, "bytes_per_s"),
        summary=(
            f"Of the model's op time, {by_compute} is under the compute roof, {by_memory} is under the bandwidth roof, "
            f"and {only_moving} only moves data."
        ),
        notes=notes,
        op=rows.tolist(),
        mean_us=times[rows].round(3).tolist(),
        intensity=_significant(intensity),
        flops_per_s=rate.round().tolist(),
        of_roof=_significant(rate / allowed),
        limit=["bandwidth" if each else "compute" for each in by_bandwidth.tolist()],
    )


def efficiency(study: Study, stats: Stats, given: Peaks) -> results.Efficiency:
    found, rows = roofline(study, stats, given), study.report.rows
    if found is None:
        raise GraphTraceError(" ".join([_NO_RATES, *work_notes(study, stats)]))
    columns = zip(found.op, found.mean_us, found.intensity, found.flops_per_s, found.of_roof, found.limit, strict=True)
    return results.Efficiency(
        compute=results.Roof(**vars(found.compute)),
        bandwidth=results.Roof(**vars(found.bandwidth)),
        ops=[results.RatedOp(rows.id[row], rows.name[row], rows.type[row], *figures) for row, *figures in columns],
        summary=found.summary,
        notes=found.notes,
    )
