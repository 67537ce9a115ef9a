"""Takes the profiler out of a replay, so that gains are stated on the user's own clock."""

import math
from typing import NamedTuple

import numpy as np

from ...model.units import PS_PER_US
from ..study import Study
from ..unprofiled import profiler_cost_us, steady_blocks, unprofiled_iteration_us
from .schedule import Schedule

# What a profiler may add to one event. Any difference that is left is the machine's drift, which slows all alike.
_COSTS_PER_EVENT = np.array([0, 1, 2, 4, 8]) * float(PS_PER_US)
_STALL_RATIO = 2


class Baseline(NamedTuple):
    """The iteration from which gains are counted, in picoseconds."""

    iteration: float
    stalls: float  # the part of it from rare stalls that the profile lacks, and that no change of a step touches


def baseline_of(study: Study, profiled: float) -> Baseline:
    """Gives the iteration that predictions compare with, which with no clock is the profiled one."""
    clock, blocks, mean_us = study.report.clock, steady_blocks(study), unprofiled_iteration_us(study)
    if clock is None or blocks is None or not mean_us:
        return Baseline(profiled, 0.0)
    means, counts = clock.mean_us[blocks], clock.iterations[blocks]
    usual = float(np.median(means))
    is_stall = means > _STALL_RATIO * max(usual, float(clock.profiled_us.max(initial=0)))
    stalls = float(((means - usual) * counts)[is_stall].sum() / counts.sum())
    return Baseline(mean_us * PS_PER_US, stalls * PS_PER_US)


def quickest_iteration(study: Study) -> float:
    """Gives the quickest with no profiler. Behind a slow input, that is one whose batch was ready, if any was."""
    clock = study.report.clock
    return math.inf if clock is None else float(clock.mean_us.min(initial=math.inf)) * PS_PER_US


def cost_per_event(study: Study, schedule: Schedule) -> float:
    """Finds what must be taken off each of the host's events, for the replay to lose the profiler's whole cost."""
    cost = (profiler_cost_us(study) or 0) * PS_PER_US
    if not cost:
        return 0.0
    lengths = schedule.lengths_of(schedule.lightened(each).costs for each in _COSTS_PER_EVENT)
    saved = lengths[0] - lengths
    # Past the point at which a device sets the pace, the clock says nothing of the host.
    gains = np.append(True, np.diff(saved) > 0)
    return float(np.interp(cost, saved[gains], _COSTS_PER_EVENT[gains]))
