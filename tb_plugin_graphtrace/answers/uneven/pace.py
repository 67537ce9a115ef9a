"""Sorts the iterations after warm-up into ordinary ones, those that are long by design, and slow ones."""

from dataclasses import dataclass

import numpy as np

from ...model.columns import Floats, Ints, Mask, flags, ints, where
from ...model.ops import Trait, having
from ...model.units import PS_PER_US
from ..cost import row_work
from ..iterations import Iterations, iterations_of
from ..phases import row_phases
from ..replay.supply import supply_of
from ..series import are_long, low_middle, usual_times
from ..stats import choose_steps
from ..study import Study, stored
from .work import IterationWork

# A slow iteration exceeds those like it by this share, and by more than a scheduler's slice.
SLOW_SHARE = 0.5
LEAST_DELAY_PS = 2_000 * PS_PER_US
_NEIGHBOURS = 4
# Training that other steps lack takes this share of its phase at least. A profiler skips cheap ops at random.
_OWN_TRAINING_SHARE = 0.25
_ONE_OP_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Pace:
    """Columns with an entry for each of the iterations."""

    iterations: Iterations
    by_design: Mask  # long, because it is the one of its cycle that does more
    is_slow: Mask

    def neighbours(self, at: int) -> Ints:
        """The positions of the nearest other iterations that are like this one, and not slow."""
        others = ~self.is_slow & (np.arange(len(self.is_slow)) != at)
        alike = others & (self.by_design == self.by_design[at])
        return nearest_of(alike if alike.any() else others, at)


def nearest_of(candidates: Mask, at: int) -> Ints:
    positions = np.flatnonzero(candidates)
    return np.sort(positions[np.argsort(np.abs(positions - at), kind="stable")[:_NEIGHBOURS]])


@stored
def pace(study: Study) -> Pace | None:
    loop = iterations_of(study, choose_steps(study.timing.steps, "steady")) if study.report.timing else None
    if loop is None:
        return None
    times = loop.length.astype(np.float64)
    usual = usual_times(times)
    is_long = are_long(times, usual) & (times - usual > LEAST_DELAY_PS)
    # Steps that vary much would hide a stall between them, so that is also looked for by itself.
    between = times - study.timing.steps.wall[loop.step]
    usual_between = usual_times(between)
    is_stall = are_long(between, usual_between)

    def are_slow(expected: Floats) -> Mask:
        least = np.maximum(SLOW_SHARE * expected, LEAST_DELAY_PS)
        stands_out = are_long(times, expected, SLOW_SHARE) | (is_stall & (between - usual_between > least))
        return stands_out & (times - expected > least)

    if loop.cycle is None and not are_slow(usual).any():
        return Pace(loop, np.zeros_like(is_long), np.zeros_like(is_long))
    designed = np.maximum(_own_work(study, loop, is_long, times - usual), _bursts(study, loop, is_long))
    return Pace(loop, designed > 0, are_slow(usual + designed))


def _bursts(study: Study, loop: Iterations, is_long: Mask) -> Floats:
    """Gives each iteration its wait for workers that finish their batches together."""
    if not loop.in_bursts:
        return np.zeros(len(is_long))
    blocked = supply_of(study, loop).blocked
    return np.where(is_long & (blocked > blocked.mean()), blocked, 0.0)


def _own_work(study: Study, loop: Iterations, is_long: Mask, excess: Floats) -> Floats:
    """Gives each iteration what the model itself adds in the steps that do more, such as an optimizer's update."""
    steps, long = study.timing.steps, where(is_long)
    if not long:
        return np.zeros(len(is_long))
    ordinary = np.unique(np.concatenate([nearest_of(~is_long, at) for at in long]))
    work = IterationWork(study, loop, np.union1d(long, ordinary))
    usual = work.row_times(ordinary)
    does_more = np.zeros(len(is_long), np.bool_)
    does_more[long] = flags(_trains_more(study, work.row_times(ints([at])), usual) for at in long)
    if loop.cycle is not None and (recurring := np.flatnonzero(loop.cycle.long & is_long & ~does_more)).size:
        does_more[recurring] = _has_more_data(study, work.row_times(recurring), usual, excess[recurring].mean())
    if not does_more.any():
        return np.zeros(len(is_long))
    # The update may follow the step's marker. What comes after the update is not the model's.
    timing, updates, end = study.timing, row_phases(study).among("optimizer"), steps.end[loop.step]
    for at in where(does_more):
        kernels = work.kernels(ints([at]))
        end[at] = timing.trace.finish[timing.kernels.event[kernels[updates[timing.rows_of(kernels)]]]].max(
            initial=end[at]
        )
    busy = (end - loop.start).astype(np.float64)
    added = np.minimum(busy - np.median(busy[ordinary]), excess)
    return np.where(does_more, max(float(low_middle(added[does_more])), 0.0), 0.0)


def _trains_more(study: Study, own: Floats, usual: Floats) -> bool:
    """Whether gradients or updates are computed that ordinary steps lack."""
    is_new = (own > 0) & (usual == 0) & ~having(study.report.rows.traits, Trait.SAVES)
    if not is_new.any():
        return False
    phases = (row_phases(study).among(phase) for phase in ("backward", "optimizer"))
    return any(own[phase & is_new].sum() > _OWN_TRAINING_SHARE * own[phase].sum() for phase in phases)


def _has_more_data(study: Study, own: Floats, usual: Floats, excess: float) -> bool:
    """Whether the usual ops take the time, as with a larger shape. One op that does no arithmetic may only wait."""
    added = np.where(usual > 0, own - usual, 0)
    if 2 * added.sum() < excess:
        return False
    is_spread = added.max() < _ONE_OP_SHARE * added.sum()
    return bool(is_spread or row_work(study, study.stats("steady")).flops[added.argmax()] > 0)
