"""How long each step waited for its input."""

import numpy as np

from ..join.nesting import nearest
from ..model.columns import Ints, covered, ints
from ..model.trace import Kind
from .study import Study, remembered


@remembered
def input_waits(study: Study) -> Ints:
    """Waits inside the pipeline itself are not the step's."""
    timing = study.report.timing
    if timing is None:
        return ints([])
    trace, steps = timing.trace, timing.steps
    in_pipeline = nearest(timing.parent, trace.of_kind(Kind.ITERATOR, Kind.DATA_CALL)) >= 0
    events = np.flatnonzero(trace.of_kind(Kind.INPUT_WAIT) & ~in_pipeline)
    events = events[np.argsort(trace.start[events])]
    start, end = trace.start[events], trace.end[events]
    first = np.searchsorted(np.maximum.accumulate(end), steps.start)
    waits = np.zeros(len(steps), np.int64)
    for step, part in enumerate(map(slice, first, np.searchsorted(start, steps.end))):
        window = steps.start[step], steps.end[step]
        waits[step] = covered(np.clip(start[part], *window), np.clip(end[part], *window))
    return waits
