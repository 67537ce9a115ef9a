"""How fast each op works, against the roof and against its peers."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ...model.columns import Floats, Ints, Mask, mask_of
from ...model.cost import Peaks
from ...model.messages import GraphTraceError
from ...model.timing import Stats
from ...model.units import Unit, amount_text
from ..gains import scalable_rows
from ..study import Study, remembered_per_choice
from . import RowWork, row_work
from .devices import Precision, device_named
from .precision import precisions

RoofSource = Literal["given", "device", "best"]
_SOURCES: dict[RoofSource, str] = {"given": "as given", "device": "the device's peak", "best": "the best in this trace"}

# The rate of a shorter run says more about the profiler's clock than about the device.
_SHORTEST_RUN_US = 5
# A peer's intensity is within this factor of the op's, and it moves at least this share of the op's bytes in a run.
_PEER_INTENSITY = 4
_PEER_SIZE = 1 / 8
_LEAST_PEERS = 2
# A copy that works out an index does a FLOP or two. Adding two doubles does 1/24 for each byte.
_LEAST_INTENSITY = 0.01


@dataclass(frozen=True)
class Roof:
    per_s: float
    source: RoofSource  # "best" is the best rate in this trace
    text: str


class Peers(NamedTuple):
    rows: Ints
    flops_per_s: float  # their median


def computing_times(study: Study, stats: Stats) -> Floats:
    """Gives each row's mean time if that is the model's computing, and not input, a copy or a collective."""
    timing, scalable = study.timing, scalable_rows(study)
    moves_data = timing.trace.labels.matching(lambda label: label.transfer or label.collective)[timing.groups.label]
    computes = mask_of(timing.groups.row[timing.groups.on_main_side & ~moves_data], len(scalable))
    return np.where(scalable & computes, stats.mean_us, 0.0)


def only_moves(work: RowWork) -> Mask:
    return work.flops <= _LEAST_INTENSITY * work.bytes


def rated_rows(study: Study, stats: Stats) -> Ints:
    """Lists the rows that have both an intensity and a rate, slowest first."""
    if study.report.timing is None:
        return stats.order[:0]
    work = row_work(study, stats)
    is_rated = ~only_moves(work) & (work.flops_per_s > 0) & (work.bytes_per_s > 0) & (computing_times(study, stats) > 0)
    return stats.order[is_rated[stats.order]]


def _roof(per_s: float, unit: Unit, source: RoofSource, about: str = "") -> Roof:
    """`about` is the device and the precision that it holds for."""
    text = f"{amount_text(per_s, unit)}, {_SOURCES[source]}"
    return Roof(per_s, source, f"{text} ({about})" if about else text)


def roofs(study: Study, stats: Stats, given: Peaks) -> tuple[Roof | None, Roof | None]:
    """Gives the roofline's two limits: on FLOPs and on bytes per second."""
    if any(peak is not None and not 0 < peak < math.inf for peak in given):
        raise GraphTraceError("A peak rate is a number above 0.")
    work, times = row_work(study, stats), computing_times(study, stats)
    is_long = times * len(stats.steps) >= _SHORTEST_RUN_US * np.maximum(stats.count, 1)

    def roof(unit: Unit, by_user: float | None, by_device: Roof | None, rates: Floats) -> Roof | None:
        if by_user or by_device:
            return _roof(by_user, unit, "given") if by_user else by_device
        known = np.nan_to_num(rates) * (times > 0)
        best = known[is_long].max(initial=0) or known.max(initial=0)
        return _roof(float(best), unit, "best") if best else None

    compute, bandwidth = _device_roofs(study, stats)
    compute = roof("flops_per_s", given.flops_per_s, compute, work.flops_per_s)
    return compute, roof("bytes_per_s", given.bytes_per_s, bandwidth, work.bytes_per_s)


def compute_peaks(study: Study, stats: Stats, compute: Roof) -> Floats:
    """Gives each of `rated_rows` the FLOP/s that it could reach: the roof, or the device's peak for its precision."""
    device = device_named(study.timing.trace.facts.device_name())
    if device is None or compute.source != "device":
        return np.full(len(rated_rows(study, stats)), compute.per_s)
    return np.array([device.flops_per_s[each] for each in row_precisions(study, stats)])


@remembered_per_choice
def row_precisions(study: Study, stats: Stats) -> list[Precision]:
    """Gives each of `rated_rows` its precision. The list is empty unless the peaks of the trace's device are known."""
    device, rows = device_named(study.timing.trace.facts.device_name()), rated_rows(study, stats)
    return precisions(study, device, rows, row_work(study, stats).flops_per_s[rows]) if device else []


def _device_roofs(study: Study, stats: Stats) -> tuple[Roof | None, Roof | None]:
    """Gives the roofs that the trace states, or else the maker's for the precision in which most FLOPs are done."""
    facts, flops = study.timing.trace.facts, Counter[Precision]()
    flops_per_s, bytes_per_s = facts.peaks()
    compute = _roof(flops_per_s, "flops_per_s", "device") if flops_per_s else None
    bandwidth = _roof(bytes_per_s, "bytes_per_s", "device") if bytes_per_s else None
    if (device := device_named(name := facts.device_name())) is None:
        return compute, bandwidth
    done = row_work(study, stats).flops[rated_rows(study, stats)].tolist()
    for precision, own in zip(row_precisions(study, stats), done, strict=True):
        flops[precision] += own
    for precision, _ in flops.most_common(1):
        compute = _roof(device.flops_per_s[precision], "flops_per_s", "device", f"{name}, {precision}")
    return compute, _roof(device.bytes_per_s, "bytes_per_s", "device", name) if device.bytes_per_s else bandwidth


def peers_of(study: Study, stats: Stats, row: int) -> Peers | None:
    """Ops of its type that are no easier: of like intensity, and not so much smaller that a cache would hold them."""
    work, rows, types = row_work(study, stats), rated_rows(study, stats), study.report.rows.type.codes
    if row not in rows:
        return None
    intensity = work.flops[rows] / work.bytes[rows] / (work.flops[row] / work.bytes[row])
    size = work.bytes[rows] / stats.count[rows] / (work.bytes[row] / stats.count[row])
    is_alike = (intensity <= _PEER_INTENSITY) & (intensity >= 1 / _PEER_INTENSITY) & (size >= _PEER_SIZE)
    peers = rows[is_alike & (types[rows] == types[row]) & (rows != row)]
    return Peers(peers, float(np.median(work.flops_per_s[peers]))) if len(peers) >= _LEAST_PEERS else None
