"""The model's kernels, by the iteration in which they ran."""

import numpy as np

from ...join.nesting import within
from ...model.columns import Floats, Ints, sum_by
from ...model.lean import gathered
from ...model.timing import OUTSIDE
from ..iterations import Iterations
from ..pieces import model_kernels
from ..study import Study


class IterationWork:
    """The kernels of some iterations, with those between their steps. They are sorted out once, for many questions."""

    def __init__(self, study: Study, loop: Iterations, positions: Ints) -> None:
        timing, kernels = study.timing, study.timing.kernels
        position_of_step = np.full(len(timing.steps) + 1, -1)
        position_of_step[loop.step[positions]] = positions
        is_wanted = position_of_step >= 0
        is_wanted[OUTSIDE] = True
        own = np.flatnonzero(gathered(is_wanted, kernels.step) & model_kernels(study))
        by_time = within(loop.start[positions], loop.end[positions] - 1, timing.trace.start[kernels.event[own]])
        step = kernels.step[own]
        at = np.where(step == OUTSIDE, np.append(positions, -1)[by_time], position_of_step[step])
        order = np.argsort(at, kind="stable")
        self._study, self._kernels = study, own[order]
        self._first = np.searchsorted(at[order], np.arange(len(loop.step) + 1))

    def kernels(self, positions: Ints) -> Ints:
        return np.concatenate([self._kernels[self._first[at] : self._first[at + 1]] for at in positions.tolist()])

    def row_times(self, positions: Ints) -> Floats:
        """Gives each row its mean time in some of the iterations, on the side that ranks the ops."""
        timing, own = self._study.timing, self.kernels(positions)
        times = timing.kernels.time[own] * timing.groups.on_main_side[timing.kernels.group[own]]
        return sum_by(timing.rows_of(own), times, len(self._study.report.rows)) / len(positions)
