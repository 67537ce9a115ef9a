"""The records in which `capture` keeps the clock of every step, and its samples of Python's stacks."""

import json
from typing import Any

import numpy as np

from ...model.clock import RunClock
from ...model.columns import Ints, ints
from ...model.samples import AUTOMATIC, Collections, PythonSamples
from ...model.trace import Kind, Trace
from .code import damage_reported, read_stacks

_PS_PER_NS, _NS_PER_US = 1000, 1000
_AGREEING_PS = 10**9  # Marks that put the two clocks within a millisecond of each other agree.


@damage_reported("record of the steps' times")
def read_clock(payload: bytes) -> RunClock:
    record = json.loads(payload)
    first_step, iterations, total, longest, longest_step = _columns(record["blocks"], 5)
    if (iterations < 1).any() or (total < 0).any():
        raise ValueError("a block is empty")
    first, last = map(int, record["profiled_steps"])
    return RunClock(
        first_step=first_step,
        iterations=iterations,
        total_us=total / _NS_PER_US,
        longest_us=longest / _NS_PER_US,
        longest_step=longest_step,
        steps=int(record["steps"]),
        has_ended=bool(record["ended"]),
        profiled_steps=(first, last),
        profiled_us=ints(map(int, record["profiled"])) / _NS_PER_US,
        pauses=int(record["pauses"]),
        paused_us=int(record["paused"]) / _NS_PER_US,
    )


@damage_reported("record of Python's stacks")
def read_samples(payload: bytes, trace: Trace) -> PythonSamples | None:
    """None if the trace has none of the step markers that tie the samples' times to its own."""
    record = json.loads(payload)
    shift = _shift(trace, *_columns(record["marks"], 2))
    if shift is None:
        return None

    def in_trace(times: Ints) -> Ints:
        return times * _PS_PER_NS + shift

    stacks, threads = read_stacks(record), [str(name) for name in record["threads"]]
    start, end, thread, stack, is_waiting = _columns(record["spans"], 5)
    began, ended, generation, asked_by = _columns(record["collections"], 4)
    ranges = (thread, 0, len(threads)), (stack, 0, len(stacks)), (asked_by, AUTOMATIC, len(stacks))
    if any(((positions < least) | (positions >= size)).any() for positions, least, size in ranges):
        raise IndexError("a position is outside its table")
    collections = Collections(in_trace(began), in_trace(ended), generation, asked_by)
    return PythonSamples(stacks, threads, in_trace(start), in_trace(end), thread, stack, is_waiting > 0, collections)


def _columns(rows: Any, count: int) -> list[Ints]:
    return list(np.ascontiguousarray(np.array(rows, np.int64).reshape(len(rows), count).T))


def _shift(trace: Trace, numbers: Ints, times: Ints) -> int | None:
    """Finds the shift from the samples' clock to the trace's.

    Keras 2 repeats its numbers in each epoch, so the most marks decide.
    """
    events, links = trace.links_of(Kind.STEP)
    shifts = [
        start - time * _PS_PER_NS
        for number, time in list(zip(numbers.tolist(), times.tolist(), strict=True))[:100]
        for start in trace.start[events[links == number]].tolist()
    ]
    if not shifts:
        return None
    ordered = np.sort(shifts)
    # A mark is taken just after its marker opens, so of those that agree the greatest shift is the truest.
    agreeing = np.arange(len(ordered)) - np.searchsorted(ordered, ordered - _AGREEING_PS)
    return int(ordered[np.flatnonzero(agreeing == agreeing.max())[-1]])
