"""How fast the input pipeline can supply an iteration's batches."""

from dataclasses import dataclass

import numpy as np

from ...join.nesting import within
from ...model.columns import Ints, sum_by
from ...model.intervals import union
from ...model.units import PS_PER_US
from ..input_stages import busy_spans
from ..iterations import Iterations
from ..study import Study
from ..waits import input_waits

# Handing over a batch that is ready takes some tens of microseconds. A step is held up only by more than both of these.
_HELD_UP_PS = 200 * PS_PER_US
_HELD_UP_SHARE = 0.05
# A short wait for a pipeline that is mostly idle is a slow hand-over. A long one is for work that leaves no event.
_BUSY_SHARE = 0.5
_SURE_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Supply:
    """The pace of the input pipeline, in picoseconds per iteration."""

    # Whether steps wait for other threads to make their batches. Those threads then set the pace.
    holds_up: bool
    # No iteration can be shorter. If the pipeline has time to spare, this is the time for which it is busy.
    period: float
    blocked: Ints  # by iteration
    inline: float  # spent making batches on the thread that asked for them
    # With no profiler, the pace of workers that keep up and so leave no event, if `capture` timed them; else 0.
    of_workers: float


def supply_of(study: Study, loop: Iterations) -> Supply:
    trace, waits, averaged = study.timing.trace, input_waits(study), loop.averaged
    iteration = within(loop.start, loop.end - 1, trace.start[waits.event]) + 1
    blocked = sum_by(iteration, waits.blocked, len(loop.step) + 1)[1:].astype(np.int64)
    inline = sum_by(iteration, trace.duration[waits.event] - waits.blocked, len(loop.step) + 1)[1:]
    least = max(_HELD_UP_PS * study.timing.steps.batches, _HELD_UP_SHARE * loop.mean_ps)
    busy, held = busy_spans(study), blocked[averaged].mean()
    by_workers = float(np.bincount(iteration, minlength=len(loop.step) + 1)[1:][averaged].mean() * _batch_period(study))
    is_busy = max(busy.length_within(loop.start, loop.end)[averaged].mean(), by_workers) > _BUSY_SHARE * loop.mean_ps
    holds_up = bool(held > least and (is_busy or held > _SURE_SHARE * loop.mean_ps))
    # What a stage does within a wait is in the schedule already.
    background = busy - union(trace.start[waits.event], trace.end[waits.event])
    period = loop.mean_ps if holds_up else float(np.median(background.length_within(loop.start, loop.end)))
    of_workers = 0.0 if holds_up else by_workers
    return Supply(holds_up, min(period, loop.mean_ps), blocked, float(inline[averaged].mean()), of_workers)


def _batch_period(study: Study) -> float:
    """Of several inputs of one kind, the logs do not say which the steps read."""
    settings = study.report.settings
    timed = (each for each in settings.all if "period_us" in each.options and settings.only(each.name))
    return max((int(each.options["period_us"]) for each in timed), default=0) * PS_PER_US
