"""Layers, the critical path and comparisons. Ops are given by index, which the Python API turns into ids."""

from dataclasses import dataclass

from ..answers import critical_path as paths
from ..answers.diff import Verdict, compare
from ..answers.layers import layer_times, phase_times
from ..answers.measures import group_values
from ..answers.study import Study
from ..model.ops import Phase
from ..model.timing import Stats
from ..model.units import microseconds


@dataclass(frozen=True)
class LayerRow:
    name: str
    forward_us: float
    backward_us: float
    optimizer_us: float
    measures: dict[str, float | None]
    """Of each measure that a group of ops can have, by name."""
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
    member_us: list[float]


@dataclass(frozen=True)
class SlackColumns:
    """How much longer each op that ran could take before the chain grows."""

    op: list[int]
    slack_us: list[float]


@dataclass(frozen=True)
class PathTable:
    step: int | None
    """The typical step that was measured; null, with a note, when there is no path to give."""
    step_number: str | None
    """The writer's."""
    note: str | None
    summary: str
    """Whether a faster op would help."""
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
    """The report on screen is "after"; the one chosen in "Compare with" is "before".

    Times are for as many batches as a step has in the report on screen.
    """

    before_batches: int
    after_batches: int
    before_iteration_us: float
    after_iteration_us: float
    iterations_count: bool
    """Whether both programs set their own pace, as training does."""
    before_step_us: float
    after_step_us: float
    warnings: list[str]
    ops: list[ChangeRow]
    """Largest real change first."""


def layers(study: Study, stats: Stats) -> LayerTable:
    found = layer_times(study, stats)
    values = group_values(study, stats, [layer.rows for layer in found])
    totals = {measure.name: measure.numbers(column) for measure, column in values.items()}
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
    path, names = paths.critical_path(study, stats), study.report.rows.name
    links = [
        PathLink(
            op=link.row,
            name=names[link.row],
            time_us=microseconds(link.time),
            members=list(link.members),
            member_us=list(map(microseconds, link.members.values())),
        )
        for link in path.chain.links
    ]
    return PathTable(
        step=path.step,
        step_number=None if path.step is None else study.timing.steps.numbers[path.step],
        note=path.note,
        summary=path.summary,
        step_us=microseconds(path.step_time),
        length_us=microseconds(path.chain.length),
        input_wait_us=microseconds(path.input_wait),
        rest_us=microseconds(path.rest),
        ops=links,
        slack=SlackColumns(list(path.chain.slack), list(map(microseconds, path.chain.slack.values()))),
    )


def comparison(before: Study, before_stats: Stats, after: Study, after_stats: Stats) -> Comparison:
    found = compare(before, before_stats, after, after_stats)
    ops = []
    for change in found.changes:
        is_removed = change.after_row < 0
        rows, row = (before.report.rows, change.before_row) if is_removed else (after.report.rows, change.after_row)
        before_us, after_us = round(change.before_us, 3), round(change.after_us, 3)
        ops.append(ChangeRow(change.after_row, rows.name[row], rows.type[row], before_us, after_us, change.verdict))
    return Comparison(
        before_batches=found.before_batches,
        after_batches=found.after_batches,
        before_iteration_us=round(found.before_iteration_us, 3),
        after_iteration_us=found.after_iteration_us,
        iterations_count=found.iterations_count,
        before_step_us=round(found.before_step_us, 3),
        after_step_us=found.after_step_us,
        warnings=found.warnings,
        ops=ops,
    )
