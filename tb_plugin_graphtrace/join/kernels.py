"""Picks the events that count as work, and gives each its own time, so that nothing is counted twice."""

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import Ints, factorize, ints, lookup, mask_of, sum_by, where
from ..model.lean import Sparse, blocks, gathered, positions_of
from ..model.timing import OwnTimes
from ..model.trace import KERNEL_KINDS, Kind, Trace
from .nesting import nearest


def find_kernels(trace: Trace, parent: Ints) -> tuple[Ints, OwnTimes]:
    """The kernels' events, and the time of each: its duration less that of the kernels that it holds or waits for."""
    is_kernel = trace.of_kind(*KERNEL_KINDS)
    is_kernel[_program_waits(trace)] = False
    is_kernel[_eager_waits(trace, parent)] = False
    events = positions_of(is_kernel)
    nested, outer = [ints([])], [ints([])]
    for block in blocks(len(events)):
        around = nearest(parent, is_kernel, events[block])
        nested.append(events[block][around >= 0])
        outer.append(around[around >= 0])
    waiting, waited = _waits_in_pipeline(trace, parent)
    holders, holder = factorize(np.concatenate([*outer, waiting]))
    held_time = np.append(trace.duration[np.concatenate(nested)], waited)
    inner_time = sum_by(holder, held_time, len(holders)).astype(np.int64)
    positions = np.searchsorted(events, holders.astype(events.dtype)).astype(np.int32)
    inside = Sparse(len(events), 0, positions, np.minimum(inner_time, trace.duration[holders]))
    return events, OwnTimes(trace, events, inside)


def _waits_in_pipeline(trace: Trace, parent: Ints) -> tuple[Ints, Ints]:
    """Gives stages of the input, and how long each waited for work that has its own kernels on another thread."""
    is_stage = trace.of_kind(Kind.ITERATOR)
    stages = np.flatnonzero(is_stage)
    if not stages.size:
        return stages, stages
    calls, links = trace.links_of(Kind.DATA_CALL)
    executors, executor_links = trace.links_of(Kind.EXECUTOR)
    call = lookup(links, calls, executor_links)
    executors, call = executors[call >= 0], call[call >= 0]
    # A stage may hand its function to a pool of threads, and wait for it.
    caller = nearest(parent, is_stage, call)
    handed = (caller >= 0) & (trace.track[executors] != trace.track[call])
    waiting = (
        label
        for label in where(trace.labels.of_kind(Kind.ITERATOR))
        if framework_named(trace.labels[label].framework).read_stage(trace.labels.text[label]).only_waits
    )
    is_buffer = mask_of(waiting, len(trace.labels))[trace.label[stages]]
    buffers, work = stages[is_buffer], np.append(stages[~is_buffer], executors)
    filling = trace.during(work).length_within(trace.start[buffers], trace.end[buffers])
    return np.append(caller[handed], buffers), np.append(trace.duration[executors[handed]], filling)


def _program_waits(trace: Trace) -> Ints:
    """Ops that only wait while a compiled program runs their kernels on the host, mostly on other threads."""
    launches = trace.labels.matching(lambda label: label.runs_program)
    if not launches.any():
        return ints([])
    events = np.flatnonzero(gathered(launches, trace.label) & ~trace.on_device)
    starts = np.sort(trace.start[trace.of_kind(Kind.INSTRUCTION) & ~trace.on_device])
    waits: Ints = events[np.searchsorted(starts, trace.start[events]) < np.searchsorted(starts, trace.end[events])]
    return waits


def _eager_waits(trace: Trace, parent: Ints) -> Ints:
    """Eager ops that run as functions, whose real kernels are recorded wherever the executor put them."""
    runs = np.flatnonzero(trace.of_kind(Kind.FUNCTION_RUN))
    may_call = trace.of_kind(Kind.EAGER_OP, Kind.CALL, Kind.DATA_CALL, Kind.ITERATOR, Kind.EXECUTOR)
    callers = nearest(parent, may_call, runs)
    is_eager = (callers >= 0) & (trace.kind[callers] == Kind.EAGER_OP)
    if not is_eager.any():
        return ints([])
    around_ops = nearest(parent, trace.of_kind(Kind.EXECUTOR), positions_of(trace.of_kind(Kind.OP)))
    executors = factorize(around_ops)[0]
    waits: Ints = callers[is_eager][np.isin(trace.link[runs[is_eager]], trace.link[executors[executors >= 0]])]
    return waits
