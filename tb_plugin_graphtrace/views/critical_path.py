"""The critical path. Ops are given by index."""

from dataclasses import dataclass

from ..answers import critical_path as paths
from ..answers.study import Study
from ..model.timing import Stats
from ..model.units import each_in_microseconds, microseconds


@dataclass(frozen=True)
class PathLink:
    op: int
    name: str
    time_us: float
    members: list[int]
    """A loop is one link, and these are the ops that ran in it."""
    member_us: list[float]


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
    ran: list[int]
    slack_us: list[float]
    """For each op that `ran`, how much longer it could take before the chain grows."""


def critical_path(study: Study, stats: Stats) -> PathTable:
    path, names = paths.critical_path(study, stats), study.report.rows.name
    chain, links = path.chain, []
    for row, time in zip(chain.rows.tolist(), chain.times.tolist(), strict=True):
        members = chain.members.get(row, {})
        links.append(
            PathLink(row, names[row], microseconds(time), list(members), list(map(microseconds, members.values())))
        )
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
        ran=chain.ran.tolist(),
        slack_us=each_in_microseconds(chain.slack),
    )
