"""The budget as a bar, and its parts on the timeline."""

from dataclasses import dataclass

import numpy as np

from ..answers import budget as budgets
from ..answers.budget import PARTS, TITLES, Part, part_spans
from ..answers.study import Study
from ..model.columns import ints
from ..model.intervals import union
from ..model.timing import Stats
from ..model.units import PS_PER_US, duration_text
from ..questions.budget import budget_of
from .budget_causes import PartCauses, causes_of

_LISTED_STAGES = 3
_MAX_SPANS = 5_000


@dataclass(frozen=True)
class BudgetPart:
    name: Part
    title: str
    about: str
    us: float
    causes: list[PartCauses]


@dataclass(frozen=True)
class PartSpans:
    """The stretches of a window that one part of the budget has, on the device that computes least."""

    part: Part
    thinned: bool
    """Whether only the longest are here."""
    start_us: list[float]
    end_us: list[float]


def budget_bar(study: Study, stats: Stats) -> list[BudgetPart]:
    """Gives the parts that add up to the mean iteration's wall time."""
    if not stats.steps:
        return []
    spent, about = budget_of(study, stats), dict(budgets.MEANINGS)
    if stages := spent.input_stages[:_LISTED_STAGES]:
        each = (f"{stage.name} {duration_text(stage.self_us)}" for stage in stages)
        about["input"] += f" Own work per batch: {', '.join(each)}."
    if len(spent.devices) > 1:
        worst = duration_text(spent.devices[spent.worst_device]["compute"])
        about["compute"] += f" The mean of {len(spent.devices)} devices; {spent.worst_device} has least, {worst}."
    return [BudgetPart(part, TITLES[part], about[part], spent.parts[part], causes_of(spent, part)) for part in PARTS]


def spans_of_parts(study: Study, stats: Stats, window: tuple[int, int]) -> list[PartSpans]:
    """Finds each part's spans in a window, within the iterations of the chosen steps."""
    spent = budgets.budget(study, stats)
    if spent is None:
        return []
    in_iterations = union(spent.iterations.start, spent.iterations.end)
    by_device = part_spans(study, in_iterations & union(ints(window[:1]), ints(window[1:])))
    spans = []
    for part, own in by_device.get(spent.worst_device, next(iter(by_device.values()))).items():
        kept = np.sort(np.argsort(own.start - own.end, kind="stable")[:_MAX_SPANS])
        start_us, end_us = ((times[kept] / PS_PER_US).round(3).tolist() for times in (own.start, own.end))
        spans.append(PartSpans(part, len(kept) < len(own.start), start_us, end_us))
    return spans
