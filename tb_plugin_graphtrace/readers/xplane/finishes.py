"""Finds when an instruction really finished, where its event covers only the start of its work.

On a CPU, XLA hands a large product to a thread pool and ends the event at once. An instant named "end: dot.1" follows
when the pool is done, which can be ten times later.
"""

import dataclasses

import numpy as np

from ...model.coded import coded
from ...model.columns import Ints
from ...model.lean import sparse
from ...model.trace import NO_LINK, Kind, Trace
from ...model.units import PS_PER_US

# An instant follows this closely on whatever its thread did before it.
_AT_ONCE_PS = 20 * PS_PER_US


def with_finishes(trace: Trace) -> Trace:
    """Turns those instants into the column `finish`, and leaves them out."""
    if not trace.labels.of_kind(Kind.FINISH).any():
        return trace
    kept = ~trace.of_kind(Kind.FINISH)
    events = np.flatnonzero(trace.of_kind(Kind.FINISH, Kind.INSTRUCTION) & ~trace.on_device)
    name = coded(trace.labels.names()).codes[trace.label[events]]
    order = np.lexsort((~kept[events], trace.start[events], name))
    events, name = events[order], name[order]
    follows = kept[events[:-1]] & ~kept[events[1:]] & (name[:-1] == name[1:])
    instructions, instants = events[:-1][follows], events[1:][follows]
    finish = trace.end.copy()
    finish[instructions] = np.maximum(finish[instructions], _done_at(trace, instructions, instants))
    return dataclasses.replace(
        trace,
        track=trace.track[kept],
        start=trace.start[kept],
        end=trace.end[kept],
        finish=finish[kept],
        label=trace.label[kept],
        link=sparse(trace.link[:][kept], NO_LINK),
        kind=trace.kind[kept],
        on_device=trace.on_device[kept],
    )


def _done_at(trace: Trace, instructions: Ints, instants: Ints) -> Ints:
    """The thread that finishes an instruction first runs those that were waiting for it, and then notes the end."""
    done = trace.start[instants]
    by_end = np.lexsort((trace.end, trace.track))
    ends, bounds = trace.end[by_end], trace.track_bounds()
    for at in np.flatnonzero(done > trace.end[instructions] + _AT_ONCE_PS).tolist():
        first, last = bounds[trace.track[instants[at]] :][:2]
        low, high = first + np.searchsorted(ends[first:last], (done[at] - _AT_ONCE_PS, done[at] + 1))
        began = trace.start[by_end[low:high]]
        done[at] = began[began >= trace.end[instructions[at]]].min(initial=done[at])
    return done
