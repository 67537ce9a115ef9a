"""Picks the events that count as work, and gives each its own time, so that nothing is counted twice."""

import numpy as np

from ..model.columns import Ints, flags, sum_by
from ..model.trace import KERNEL_KINDS, Kind, Trace
from .nesting import nearest


def find_kernels(trace: Trace, parent: Ints) -> tuple[Ints, Ints]:
    """The kernels' events, and the time of each: its duration less that of the kernels inside it."""
    is_kernel = trace.of_kind(*KERNEL_KINDS)
    is_kernel[_program_waits(trace)] = False
    is_kernel[_eager_waits(trace, parent)] = False
    events = np.flatnonzero(is_kernel)
    outer = nearest(parent, is_kernel)[events]
    time, nested = trace.duration[events], np.flatnonzero(outer >= 0)
    inner_time = sum_by(np.searchsorted(events, outer[nested]), time[nested], len(events))
    return events, np.maximum(time - inner_time.astype(np.int64), 0)


def _program_waits(trace: Trace) -> Ints:
    """Ops that only wait while a compiled program runs their kernels on the host, mostly on other threads."""
    launches = flags(label.runs_program for label in trace.labels)
    events = np.flatnonzero(launches[trace.label] & ~trace.on_device)
    starts = np.sort(trace.start[trace.of_kind(Kind.INSTRUCTION) & ~trace.on_device])
    waits: Ints = events[np.searchsorted(starts, trace.start[events]) < np.searchsorted(starts, trace.end[events])]
    return waits


def _eager_waits(trace: Trace, parent: Ints) -> Ints:
    """Eager ops that run as functions, whose real kernels are recorded wherever the executor put them."""
    runs = np.flatnonzero(trace.of_kind(Kind.FUNCTION_RUN))
    callers = nearest(parent, trace.of_kind(Kind.EAGER_OP, Kind.CALL, Kind.DATA_CALL, Kind.ITERATOR, Kind.EXECUTOR))
    runs = runs[(callers[runs] >= 0) & (trace.kind[callers[runs]] == Kind.EAGER_OP)]
    if not runs.size:
        return np.empty(0, np.int64)
    executors = nearest(parent, trace.of_kind(Kind.EXECUTOR))[trace.of_kind(Kind.OP)]
    waits: Ints = callers[runs[np.isin(trace.link[runs], trace.link[executors[executors >= 0]])]]
    return waits
