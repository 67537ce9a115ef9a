"""A bar for each step, and how one step differs from its neighbours."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..answers.budget import PARTS, TITLES, Part
from ..answers.study import Study
from ..answers.uneven.differences import Difference, line_text
from ..answers.uneven.pace import pace
from ..answers.uneven.slow_steps import every_slow_step, step_difference
from ..model.units import microseconds, picoseconds_text

StepState = Literal["ordinary", "slow", "by_design", "warm_up", "no_iteration"]
_SHOWN_SHARE = 0.02


@dataclass(frozen=True)
class Added:
    """The time that one thing adds to a step, against its neighbours. It may be negative."""

    title: str
    us: float
    part: Part | None = None
    op: int | None = None


@dataclass(frozen=True)
class StepDifference:
    step: int
    """Its position, which is also its name as a choice of steps."""
    summary: str
    """ "1.20 s, against 104 ms for the steps around it"."""
    cause: str | None
    """A sentence; null unless the step is slow."""
    parts: list[Added]
    """The largest first, as are the ops and the lines."""
    ops: list[Added]
    lines: list[Added]


@dataclass(frozen=True)
class StepBars:
    """Each list but the last has an entry for every step of the trace, whichever are chosen."""

    us: list[float]
    """Its iteration. For warm-up, and for a step that does not run straight into the next, the step alone."""
    states: list[StepState]
    slow: list[StepDifference]


def step_bars(study: Study) -> StepBars | None:
    paced = pace(study)
    if paced is None:
        return None
    steps, loop = study.timing.steps, paced.iterations
    times, states = steps.wall.copy(), np.full(len(steps), "no_iteration", object)
    times[loop.step] = loop.length
    states[: steps.warm_up] = "warm_up"
    states[loop.step] = np.select([paced.is_slow, paced.by_design], ["slow", "by_design"], "ordinary")
    slow = [_shown(study, step, difference, is_slow=True) for step, difference in every_slow_step(study)]
    return StepBars([microseconds(time) for time in times], states.tolist(), slow)


def step_against_neighbours(study: Study, step: int) -> StepDifference | None:
    """Compares a step with its neighbours, or gives None if it has no iteration or no neighbour."""
    slow = dict(every_slow_step(study))
    difference = slow.get(step) or step_difference(study, step)
    return None if difference is None else _shown(study, step, difference, step in slow)


def _shown(study: Study, step: int, difference: Difference, is_slow: bool) -> StepDifference:
    parts, names = difference.parts, study.report.rows.name
    time, usual = picoseconds_text(difference.time), picoseconds_text(difference.usual)
    notable = (part for part in PARTS if abs(parts[part]) > _SHOWN_SHARE * abs(difference.excess))
    return StepDifference(
        step=step,
        summary=f"{time}, against {usual} for the steps around it",
        cause=f"It loses {picoseconds_text(difference.loss)} to {difference.cause.text}." if is_slow else None,
        parts=[
            Added(TITLES[part], microseconds(parts[part]), part)
            for part in sorted(notable, key=lambda part: -abs(parts[part]))
        ],
        ops=[Added(names[row], microseconds(added), op=row) for row, added in difference.rows],
        lines=[Added(line_text(each), microseconds(each.time_ps)) for each in difference.lines],
    )
