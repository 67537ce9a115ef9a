"""Predicts how long an iteration would take if some ops, or the input, took another time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.columns import Floats, Ints, mask_of, order_by, sum_by
from ...model.intervals import Intervals
from ...model.progress import stage
from ...model.timing import Stats, Timing
from ...model.units import PS_PER_US, picoseconds_text
from ..iterations import Iterations, iterations, middle
from ..series import are_long, usual_times
from ..study import Study, remembered_per_choice
from .producers import ran_producers
from .recorded import lacks_edges, record_of, schedule_of
from .schedule import Schedule
from .sharing import core_shares
from .supply import Supply, supply_of
from .unprofiled import Baseline, baseline_of, cost_per_event, quickest_iteration

# If the replay of an unchanged iteration misses by more, it has misread what waits for what.
TOLERANCE = 0.05
# How many iterations to replay, by the most kernels that each may have. The median of three outvotes one accident.
_ITERATIONS = {10_000: 5, 100_000: 3}
_LONG_ITERATIONS = 3
# Changes share a pass over the waits, as many as fit in this many cells. With no least number, time would be quadratic.
_CELLS_AT_ONCE, _LEAST_AT_ONCE = 1 << 22, 16
# Only so many of the costliest ops or layers are each replayed. The rest are too small to change what waits for what.
_REPLAYED_GROUPS = 64
# Once most of a CPU's work is gone, the rest finds more of its data in the caches. No trace shows how much that gains.
# In benchmarks/predictions.py it was up to this part of the share that went.
_MOST_OF_THE_WORK, _WARMER_CACHES = 0.5, 0.5

_NO_EDGES = "No op graph was logged, so each op is taken to need all that had ended before it. The gain may be larger."
_NO_WAIT = "The trace does not show the program waiting for a step's result. If it does wait, faster ops gain more."


@dataclass(frozen=True)
class Change:
    """An edit of the replay.

    Each set of rows takes its factor times as long. Where a row is in several, the last counts.
    """

    factors: Sequence[tuple[Ints, float]] = ()
    input_factor: float = 1.0
    host: Sequence[tuple[Intervals, float]] = ()
    """What the host does within each set of spans, beside the rows' own work, takes its factor times as long."""


def _input_factors(changes: Sequence[Change]) -> Floats:
    return np.array([change.input_factor for change in changes])


def is_wide(best: float, worst: float) -> bool:
    """Whether one number would claim too much of a prediction that lies between these."""
    return worst > (1 + 2 * TOLERANCE) * best


def as_range(best: float, worst: float, now: float, least: float) -> tuple[float, float] | None:
    """Gives None where one number will do.

    Either end may be off as a number may. But a gain turns into no loss, and no change goes below `least`.
    """
    if not is_wide(best, worst):
        return None
    return max((1 - TOLERANCE) * best, min(least, best)), min((1 + TOLERANCE) * worst, now if worst <= now else np.inf)


@dataclass(frozen=True, eq=False)
class Replay:
    """Recorded iterations that can be run again with changes. Times are picoseconds per iteration.

    Predictions are on the clock with no profiler, if the logs have one.
    """

    measured: float  # under the profiler
    replayed: float  # likewise, with nothing changed
    baseline: Baseline
    caveat: str | None
    supply: Supply
    schedules: Sequence[Schedule]
    unchanged: Floats  # by schedule, with batches always ready
    # Usual and long iterations are replayed apart. Each group has its schedules, and its part of the mean iteration.
    groups: Sequence[tuple[slice, float]]
    op_times: Floats  # by row, per step
    deciding: Floats  # by row, its time on the chain that decides the length
    shares: Floats | None  # by row, of the cores, where ops compete for them
    on_device: bool
    quickest: float  # of the iterations with no profiler

    @property
    def unhindered(self) -> float:
        """The iteration if other threads always had the next batch ready."""
        return sum(time for _, time in self.groups)

    @property
    def of_workers(self) -> float:
        """The shortest iteration that the input's workers could keep up with."""
        return min(self.supply.of_workers, self.baseline.iteration)

    def predict(self, changes: Sequence[Change]) -> Floats:
        return self.paced(self._work(changes), _input_factors(changes))

    def bracket(self, changes: Sequence[Change]) -> tuple[float, float]:
        """The shortest and the longest iteration that any of some changes may give."""
        best, worst = self._extremes(self._work(changes), changes)
        return float(best.min()), float(worst.max())

    def predict_with_ranges(self, changes: Sequence[Change]) -> tuple[Floats, Floats, Floats]:
        """Gives each change's iteration, and the shortest and the longest that it may turn out to be."""
        work = self._work(changes)
        best, _ = self._extremes(work if self.on_device else self._least_on_cpu(work), changes)
        predicted, worst = self.paced(work, _input_factors(changes)), self._extremes(work, changes)[1]
        supplied = self.of_workers * _input_factors(changes)
        return np.maximum(predicted, supplied), np.maximum(best, supplied), np.maximum(worst, supplied)

    def _least_on_cpu(self, work: Floats) -> Floats:
        removed = 1 - work / self.unhindered
        least: Floats = work * (1 - _WARMER_CACHES * removed * (removed > _MOST_OF_THE_WORK))
        if is_wide(self.supply.period, self.baseline.iteration):
            return least
        # The input sets the clock's pace, which hides what the profiler adds to the work.
        return least * float(np.clip(self.quickest / min(self.unhindered, self.baseline.iteration), 1 / 2, 1))

    def _extremes(self, work: Floats, changes: Sequence[Change]) -> tuple[Floats, Floats]:
        """The profiled steps may be slower by more than a cost for each event.

        `predict` spreads that evenly, but it may all lie in what is changed, as when ops that allocate are slow under
        the profiler.
        """
        (iteration, stalls), period, input_factor = self.baseline, self.supply.period, _input_factors(changes)
        scale, lengths = (iteration - stalls) / max(self.unhindered, period), self.paced(work, input_factor)
        if scale >= 1:
            return lengths, lengths
        left = np.where(work <= self.unhindered, np.minimum(work, iteration - stalls), work * scale)
        lengths = np.maximum([work * scale, left], period * input_factor * scale) + stalls
        return lengths.min(axis=0), lengths.max(axis=0)

    def _work(self, changes: Sequence[Change]) -> Floats:
        """Gives each change's iteration if other threads always had the next batch ready."""
        ratios = self._lengths(changes) / self.unchanged[:, None]
        work: Floats = np.sum([time * np.median(ratios[own], axis=0) for own, time in self.groups], axis=0)
        # An op that was slow by accident in the replayed iterations must not promise more than its usual time.
        for case, change in enumerate(changes):
            if change.input_factor == 1 and not change.host and self.shares is None:
                saved = sum(max(1 - factor, 0) * self.op_times[rows].sum() for rows, factor in change.factors)
                work[case] = max(work[case], self.unhindered - saved * self.replayed / self.measured)
        return work

    def paced(self, work: Floats | float, input_factor: Floats | float = 1.0) -> Floats:
        """An iteration with this much work, in terms of the baseline, so that no change predicts no gain."""
        (iteration, stalls), period = self.baseline, self.supply.period
        scale = (iteration - stalls) / max(self.unhindered, period)
        # Where the input sets the pace, the clock shows only that the work takes no longer.
        of_work = min(1.0, (iteration - stalls) / self.unhindered) if period > self.unhindered else scale
        length: Floats = np.maximum(work * of_work, period * input_factor * scale) + stalls
        return length

    def gains(self, members: Ints, sizes: Ints) -> Floats:
        """Predicts an iteration's gain without each group of rows. `members` has one group after another."""
        group, ends = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes)
        times = sum_by(group, self.op_times[members], len(sizes))
        small = np.minimum(sum_by(group, self.deciding[members], len(sizes)), times)
        gains = self.baseline.iteration - self.paced(self.unhindered - small)
        largest = [at for at in order_by(-times)[:_REPLAYED_GROUPS].tolist() if times[at] > 0]
        if largest:
            changes = [Change([(members[ends[at] - sizes[at] : ends[at]], 0.0)]) for at in largest]
            gains[largest] = self.baseline.iteration - self.predict(changes)
        return np.maximum(np.minimum(gains, self.baseline.iteration - self.supply.of_workers), 0)

    def _lengths(self, changes: Sequence[Change]) -> Floats:
        """Gives an iteration's length by schedule and change."""
        at_once = max(_CELLS_AT_ONCE // max(len(each.lanes.waiting) for each in self.schedules), _LEAST_AT_ONCE)
        lengths = [
            [
                each.lengths_of(self._costs(each, change) for change in changes[at : at + at_once])
                for each in self.schedules
            ]
            for at in range(0, len(changes), at_once)
        ]
        return np.concatenate(lengths, axis=1)

    def _costs(self, schedule: Schedule, change: Change) -> Floats:
        factors = np.ones(len(self.op_times) + 1)  # The last serves the nodes that have no row.
        for rows, factor in change.factors:
            factors[rows] = factor
        if self.shares is not None:
            factors[:-1] = self.shares @ factors[:-1]
        costs = schedule.scaled_costs(factors, change.input_factor)
        for spans, factor in change.host:
            costs += (factor - 1) * schedule.host_time_in(spans)
        return costs


@dataclass(frozen=True)
class NoReplay:
    reason: str
    measured: float | None = None
    replayed: float | None = None


def _handed_over(timing: Timing, stats: Stats, size: int) -> Floats:
    """Gives each row the time per step for which its work went on after its event had ended."""
    trace, kernels = timing.trace, timing.kernels
    if trace.finish is trace.end:
        return np.zeros(size)
    own = np.flatnonzero(np.isin(kernels.step, stats.steps))
    time = trace.finish[kernels.event[own]] - trace.end[kernels.event[own]]
    return sum_by(timing.groups.row[kernels.group[own]], time, size) / len(stats.steps)


class _Sample(NamedTuple):
    """A sample is some iterations that stand for a group of like ones."""

    replayed: Ints  # their positions
    share: float  # of the averaged iterations that are in the group
    stretch: float  # the group's mean time, over the median of these


def _samples(loop: Iterations, supply: Supply, count: int) -> list[_Sample]:
    """Picks the middle ones of the usual iterations, and of the long ones, whose work may be another."""
    length = loop.length - supply.blocked * supply.holds_up
    times = length.astype(np.float64)
    is_long, samples = are_long(times, usual_times(times))[loop.averaged], []
    for group, wanted in ((loop.averaged[~is_long], count), (loop.averaged[is_long], min(count, _LONG_ITERATIONS))):
        if group.size:
            replayed = group[middle(length[group], wanted)]
            # Where the input sets the pace, work may overlap the wait, and what is left of an iteration says little.
            stretch = 1.0 if supply.holds_up else times[group].mean() / max(np.median(times[replayed]), 1)
            samples.append(_Sample(replayed, group.size / len(is_long), float(stretch)))
    return samples


def _replayed(schedules: Sequence[Schedule]) -> tuple[list[Floats], Floats]:
    """Gives the ends of each schedule's nodes, and its length."""
    ends = [schedule.ends() for schedule in schedules]
    return ends, np.maximum([schedule.length(own) for schedule, own in zip(schedules, ends, strict=True)], 1)


@remembered_per_choice
@stage("Replaying the iterations")
def replay(study: Study, stats: Stats) -> Replay | NoReplay:
    loop = iterations(study, stats)
    if loop is None or not stats.mean_us.any() or not loop.mean_ps:
        return NoReplay("A prediction needs a trace with timed ops in its steps.")
    kernels = stats.group_count.sum() / len(stats.steps)
    supply = supply_of(study, loop)
    count = next((count for most, count in _ITERATIONS.items() if kernels <= most), 1)
    samples = _samples(loop, supply, count)
    chosen = loop.step[np.concatenate([sample.replayed for sample in samples])]
    records = [record_of(study, step, loop.to_next_step) for step in chosen.tolist()]

    size = len(study.report.rows)
    in_all = np.logical_and.reduce([mask_of(each.row[each.row >= 0], size) for each in records])
    producers = None if lacks_edges(study, records[0]) else ran_producers(study.report, in_all)
    schedules = [schedule_of(study, each, producers, supply.holds_up) for each in records]
    ends, unchanged = _replayed(schedules)
    groups: list[tuple[slice, float]] = []
    share_of_schedule: list[float] = []
    for sample in samples:
        own = slice(len(share_of_schedule), len(share_of_schedule) + len(sample.replayed))
        groups.append((own, sample.share * sample.stretch * float(np.median(unchanged[own]))))
        share_of_schedule += [sample.share / len(sample.replayed)] * len(sample.replayed)
    measured, replayed = loop.mean_ps, max(sum(time for _, time in groups), supply.period)
    if abs(replayed - measured) > TOLERANCE * measured:
        reason = (
            f"With nothing changed, the replay takes {picoseconds_text(replayed)}, and the iteration took "
            f"{picoseconds_text(measured)}. That is over {TOLERANCE:.0%} apart, so nothing is predicted."
        )
        return NoReplay(reason, measured, replayed)

    shares = core_shares(study, schedules, measured)
    if not supply.holds_up and (cost := cost_per_event(study, schedules[0])):
        schedules = [schedule.lightened(cost) for schedule in schedules]
        profiled, (ends, unchanged) = unchanged, _replayed(schedules)
        groups = [(own, time * float(np.median(unchanged[own] / profiled[own]))) for own, time in groups]
    deciding = np.zeros(size)
    for schedule, own_ends, share in zip(schedules, ends, share_of_schedule, strict=True):
        nodes = schedule.deciding_nodes(own_ends)
        nodes = nodes[schedule.row[nodes] >= 0]
        deciding += sum_by(schedule.row[nodes], schedule.duration[nodes], size) * share
    if shares is not None:
        deciding = shares * deciding.sum()
    caveats = [_NO_EDGES] if producers is None and shares is None else []
    if 2 * sum(schedule.may_miss_a_wait for schedule in schedules) > len(schedules):
        caveats.append(_NO_WAIT)
    op_times = stats.mean_us * PS_PER_US + _handed_over(study.timing, stats, size)
    baseline, caveat = baseline_of(study, measured), " ".join(caveats) or None
    return Replay(
        measured=measured,
        replayed=replayed,
        baseline=baseline,
        caveat=caveat,
        supply=supply,
        schedules=schedules,
        unchanged=unchanged,
        groups=groups,
        op_times=op_times,
        deciding=deciding,
        shares=shares,
        on_device=study.timing.side == "device",
        quickest=quickest_iteration(study),
    )
