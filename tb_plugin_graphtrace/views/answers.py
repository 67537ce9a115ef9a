"""Layers, the critical path and comparisons. Ops are given by index, which the Python API turns into ids."""

from dataclasses import dataclass

import numpy as np

from ..answers import critical_path as chains
from ..answers.diff import Verdict, compare
from ..answers.layers import layer_times, phase_times
from ..answers.measures import measure_values
from ..answers.study import Study
from ..model.ops import Phase
from ..model.timing import Stats


@dataclass(frozen=True)
class LayerRow:
    name: str
    forward_us: float
    backward_us: float
    optimizer_us: float
    measures: dict[str, float | None]
    """The total of each measure that has one, by name."""
    ops: list[int]
    """Those that have time."""


@dataclass(frozen=True)
class LayerTable:
    """Means per step."""

    layers: list[LayerRow]
    phases: dict[Phase, float]


@dataclass(frozen=True)
class PathLink:
    op: int
    name: str
    time_us: float
    members: list[int]
    """A loop is one link, and these are the ops that ran in it."""


@dataclass(frozen=True)
class SlackColumns:
    """How much longer each op that ran could take before the chain grows."""

    op: list[int]
    slack_us: list[float]


@dataclass(frozen=True)
class PathTable:
    step: int | None
    """The typical step that was measured; null, with a note, when there is no path to give."""
    note: str | None
    step_us: float
    """The sum of the next three."""
    length_us: float
    input_wait_us: float
    rest_us: float
    ops: list[PathLink]
    """In order."""
    slack: SlackColumns


@dataclass(frozen=True)
class ChangeRow:
    op: int
    """In the report that came after; -1 if it was removed."""
    name: str
    type: str
    before_us: float
    after_us: float
    verdict: Verdict


@dataclass(frozen=True)
class Comparison:
    """The report on screen is "after"; the one chosen in "Compare with" is "before". Means per step."""

    before_step_us: float
    after_step_us: float
    warnings: list[str]
    ops: list[ChangeRow]
    """Largest real change first."""


def layers(study: Study, stats: Stats) -> LayerTable:
    found = layer_times(study, stats)
    totals = {
        measure.name: measure.numbers(np.array([measure.total_of(values[layer.rows]) for layer in found]))
        for measure, values in measure_values(study, stats).items()
        if measure.total is not None
    }
    rows = [
        LayerRow(
            name=layer.name,
            forward_us=round(layer.times["forward"], 3),
            backward_us=round(layer.times["backward"], 3),
            optimizer_us=round(layer.times["optimizer"], 3),
            measures={name: column[position] for name, column in totals.items()},
            ops=layer.timed_rows,
        )
        for position, layer in enumerate(found)
    ]
    return LayerTable(rows, {phase: round(time, 3) for phase, time in phase_times(study, stats).items()})


def critical_path(study: Study, stats: Stats) -> PathTable:
    chain, names = chains.critical_path(study, stats), study.report.rows.name
    return PathTable(
        step=chain.step,
        note=chain.note,
        step_us=chain.step_us,
        length_us=chain.length_us,
        input_wait_us=chain.input_wait_us,
        rest_us=chain.rest_us,
        ops=[PathLink(link.row, names[link.row], link.time_us, link.members) for link in chain.links],
        slack=SlackColumns(list(chain.slack_us), list(chain.slack_us.values())),
    )


def comparison(before: Study, before_stats: Stats, after: Study, after_stats: Stats) -> Comparison:
    found = compare(before.report, before_stats, after.report, after_stats)
    ops = []
    for change in found.changes:
        is_removed = change.after_row < 0
        rows, row = (before.report.rows, change.before_row) if is_removed else (after.report.rows, change.after_row)
        before_us, after_us = round(change.before_us, 3), round(change.after_us, 3)
        ops.append(ChangeRow(change.after_row, rows.name[row], rows.type[row], before_us, after_us, change.verdict))
    return Comparison(found.before_step_us, found.after_step_us, found.warnings, ops)
