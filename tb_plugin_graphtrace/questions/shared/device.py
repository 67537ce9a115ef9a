"""The budget's rows about a device: why it stood idle, and what it copied and exchanged."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...answers.budget import PART_OF, TITLES, Part
from ...answers.device import gaps, traffic
from ...answers.device.evidence import Cause
from ...answers.lines import source_of
from ...answers.study import Study
from ...model.ops import Source
from ...model.timing import Stats
from ...model.units import amount_text, duration_text, microseconds
from ...render.data import Record, record
from ...render.page import Columns, amount
from ...render.results import Row


@dataclass(frozen=True)
class GapSite:
    """The place in the program where some gaps were."""

    text: str  # such as "in cudaMalloc, in net/conv2d (model.py:12)"
    mean_us: float
    id: str | None  # of the op that the host was in, or that came next
    source: Source | None


@dataclass(frozen=True)
class Gap(Row):
    """The time in which the device ran nothing, for one cause."""

    cause: str
    part: Part  # of the budget
    mean_us: float
    text: str
    sites: list[GapSite]  # those with a twentieth of the time or more, the costliest first

    _noun = "gap"

    @classmethod
    def _columns(cls, rows: Sequence["Gap"]) -> Columns:
        return {
            "idle": amount("mean_us"),
            "part": lambda gap: TITLES[gap.part],
            "because": lambda gap: gap.text,
            "longest": lambda gap: "".join(f"{duration_text(each.mean_us)} {each.text}" for each in gap.sites[:1]),
        }

    def _record(self) -> Record:
        return record(self) | {"sites": "; ".join(site.text for site in self.sites)}


@dataclass(frozen=True)
class Traffic(Row):
    """The copies in one direction, or the collectives of one type. Figures are per iteration and device."""

    part: str  # "copies" or "communication"
    name: str  # a copy's direction, or a collective's type
    pinned: bool | None  # whether the host's memory is
    count: float
    bytes: float | None
    bytes_per_s: float | None  # while any runs
    mean_us: float
    hidden_us: float  # the part of it in which the device computes
    exposed_us: float  # the rest

    _noun = "transfer"

    @classmethod
    def _columns(cls, rows: Sequence["Traffic"]) -> Columns:
        return {
            "time": amount("mean_us"),
            "hidden": lambda each: duration_text(each.hidden_us),
            "exposed": lambda each: duration_text(each.exposed_us),
            "count": lambda each: amount_text(each.count, "count"),
            "size": amount("bytes", "bytes"),
            "rate": amount("bytes_per_s", "bytes_per_s"),
            "copy or exchange": lambda each: each.name + traffic.PINNED_TEXT[each.pinned],
        }


def gaps_of(study: Study, stats: Stats) -> list[Gap]:
    def described(cause: Cause, site: gaps.Site, time: float) -> GapSite:
        op_id, line = (study.report.rows.id[site.row], source_of(study, site.row)) if site.row >= 0 else (None, None)
        return GapSite(gaps.site_text(study, site, cause), microseconds(time), op_id, line)

    return [
        Gap(cause, PART_OF[cause], microseconds(time), gaps.TITLES[cause], [described(cause, *site) for site in sites])
        for cause, time, sites in gaps.gaps(study, stats)
    ]


def traffic_of(study: Study, stats: Stats) -> list[Traffic]:
    return [
        Traffic(
            *each.route,
            count=round(each.runs, 3),
            bytes=each.bytes and round(each.bytes),
            bytes_per_s=each.bytes_per_s and round(each.bytes_per_s),
            mean_us=microseconds(each.time),
            hidden_us=microseconds(each.time - each.exposed),
            exposed_us=microseconds(each.exposed),
        )
        for each in traffic.traffic(study, stats)
    ]
