"""A report's numbers over a choice of steps, as columns."""

from dataclasses import dataclass

import numpy as np

from .. import results
from ..answers.measures import MEASURES, telling_values
from ..answers.stats import device_times, warm_up_note
from ..answers.study import Study
from ..model.columns import ints
from ..model.measures import Measure
from ..model.report import JoinedReport
from ..model.timing import Stats
from . import time_spent
from .frames import rounds
from .lines import coverage_note
from .memory import memory_measures


@dataclass(frozen=True)
class MeasureColumn:
    measure: Measure
    values: list[float | None]
    """For the ops that are listed beside it, `ran` before `others`; null where it is unknown."""


@dataclass(frozen=True)
class Measurements:
    steps: list[int]
    """The steps that the choice came to."""
    steps_text: str
    """The same in words, with the writer's numbers."""
    iteration_us: float | None
    iteration_note: str | None
    """How it was measured, if not in the usual way, and what it leaves out."""
    median_step_us: float | None
    """Wall time; null when there is no trace."""
    warm_up_note: str | None
    """Why warm-up was or was not left out, as a sentence; null if there is none."""
    outside_us: float
    """Op time outside every step, on `Structure.side`. Only the choice "all" includes it."""
    host: results.Totals
    device: results.Totals
    devices: list[results.Device]
    rounds: dict[str, str]
    """How often each loop and each side of a branch ran, in words, by the key of its frame."""
    lines_note: str | None
    """Why much of the time is on no line of the user's."""
    ran: list[int]
    """The ops that ran in these steps, slowest first."""
    others: list[int]
    """The other ops that have a value above 0 of some measure."""
    measures: list[MeasureColumn]
    """Only those that these logs can fill."""


@dataclass(frozen=True)
class CostlyMeasures:
    """Those that follow when the others are on screen."""

    ops: list[int]
    measures: list[MeasureColumn]


def costly_measures(study: Study, stats: Stats) -> CostlyMeasures:
    computed = ((each.measure, np.asarray(each.compute(study, stats), np.float64)) for each in MEASURES if each.costly)
    known = {
        measure: values
        for measure, values in [*computed, *memory_measures(study, stats).items()]
        if not np.isnan(values).all()
    }
    ops = np.flatnonzero(~np.isnan([*known.values()]).all(axis=0)) if known else ints([])
    columns = [MeasureColumn(measure, measure.numbers(values[ops])) for measure, values in known.items()]
    return CostlyMeasures(ops.tolist(), columns)


def device_totals(report: JoinedReport, stats: Stats) -> list[results.Device]:
    times = device_times(report.timing, stats) if report.timing else {}
    return [results.Device(name, side, round(time, 3)) for (name, side), time in times.items()]


def measurements(study: Study, stats: Stats) -> Measurements:
    report, measures = study.report, telling_values(study, stats)
    has_value = np.zeros(len(report.rows), np.bool_)
    for values in measures.values():
        has_value |= np.nan_to_num(values) != 0
    ran, others = stats.order[stats.count[stats.order] > 0], np.flatnonzero(has_value & (stats.count == 0))
    listed, steps = np.append(ran, others), time_spent.steps(study, stats)
    return Measurements(
        steps=stats.steps,
        steps_text=time_spent.steps_text(steps) if steps.used else "No steps",
        iteration_us=steps.iteration_us,
        iteration_note=time_spent.iteration_note(study, stats),
        median_step_us=stats.median_step_us,
        warm_up_note=warm_up_note(report.timing.steps, stats) if report.timing else None,
        outside_us=stats.outside_us,
        host=results.Totals(*stats.host),
        device=results.Totals(*stats.device),
        devices=device_totals(report, stats),
        lines_note=coverage_note(study, stats),
        rounds=rounds(study, stats),
        ran=ran.tolist(),
        others=others.tolist(),
        measures=[MeasureColumn(measure, measure.numbers(values[listed])) for measure, values in measures.items()],
    )
