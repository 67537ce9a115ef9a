"""Finds the steps of a trace, and the step that launched each kernel."""

import re
from typing import NamedTuple

import numpy as np

from ..model.columns import Ints, Mask, factorize, flags, ints, max_by, min_by, sum_by
from ..model.timing import OUTSIDE, StepSpans
from ..model.trace import NO_LINK, Kind, Trace
from .calls import Calls, function_of
from .nesting import nearest, within

# A repeated function makes the steps only if it does at least this share of the work.
_MAIN_SHARE = 0.1
_WARM_UP_FACTOR = 2


class _Windows(NamedTuple):
    """When each step was launching work."""

    start: Ints
    end: Ints
    labels: list[str]
    found_by: str


class _TopCalls(NamedTuple):
    """The outermost calls and eager ops, in order of start."""

    start: Ints
    end: Ints
    function: Ints
    names: list[str]
    work: Ints  # kernel time; none for an eager op


def find_steps(trace: Trace, parent: Ints, kernels: Ints, time: Ints, calls: Calls) -> tuple[StepSpans, Ints]:
    in_data = flags(site.function.kind == "data" for site in calls.sites)[calls.site]
    background = in_data | (trace.kind[kernels] == Kind.ITERATOR)
    on_device = trace.on_device[kernels]
    ranks = (on_device if on_device.any() else ~on_device) & ~background
    windows = _windows(trace, parent, _top_calls(trace, parent, kernels, time * ranks, calls), kernels, calls.launched)
    step = within(windows.start, windows.end, calls.launched).astype(np.int32)

    count = len(windows.start)
    own = np.flatnonzero((step != OUTSIDE) & ~background)
    end = np.maximum(windows.end, max_by(step[own], trace.end[kernels[own]], count))
    own = own[ranks[own]]
    first_work = min_by(step[own], trace.start[kernels[own]], count)
    # A step that was queued behind the one before it begins when that one ends.
    start = np.maximum(windows.start, np.minimum(np.minimum(first_work, np.append(0, end[:-1])), end))

    compiles = flags(label.traced or label.kind == Kind.COMPILE for label in trace.labels)[trace.label]
    traced = np.isin(np.arange(count), within(windows.start, windows.end, trace.start[compiles]))
    return StepSpans(start, end, windows.labels, traced, _warm_up(end - start, traced), windows.found_by), step


def _warm_up(wall: Ints, traced: Mask) -> int:
    for step in range(len(wall)):
        later = wall[step + 1 :]
        if not traced[step] and not (later.size and wall[step] > _WARM_UP_FACTOR * np.median(later)):
            return step
    return len(wall)


def _top_calls(trace: Trace, parent: Ints, kernels: Ints, work: Ints, calls: Calls) -> _TopCalls:
    is_call = trace.of_kind(Kind.CALL, Kind.EAGER_OP)
    is_top = is_call & (nearest(parent, is_call | trace.of_kind(Kind.ITERATOR, Kind.DATA_CALL, Kind.EXECUTOR)) < 0)
    labels = {event: trace.labels[trace.label[event]] for event in np.flatnonzero(is_top).tolist()}
    names = {event: function_of("named", label.name, label).title for event, label in labels.items()}

    # A worker, or a server, shows only the executor's side of a call.
    roots, root = factorize(calls.root + 1)
    roots = roots - 1
    site, root_end = max_by(root, calls.site, len(roots)), max_by(root, trace.end[kernels], len(roots))
    ends = {}
    for index in np.flatnonzero((roots >= 0) & trace.of_kind(Kind.FUNCTION_RUN, Kind.EXECUTOR)[roots]).tolist():
        function = calls.sites[site[index]].function
        names[int(roots[index])] = function.title or f"function {function.number}"
        ends[int(roots[index])] = int(root_end[index])

    events = ints(sorted(names, key=trace.start.__getitem__))
    start, end = trace.start[events], ints(ends.get(event, trace.end[event]) for event in events.tolist())
    numbers: dict[str, int] = {}
    functions = ints(numbers.setdefault(names[event], len(numbers)) for event in events.tolist())
    done = sum_by(within(start, end, calls.launched) + 1, work, len(events) + 1)[1:].astype(np.int64)
    return _TopCalls(start, end, functions, list(numbers), done * (trace.kind[events] != Kind.EAGER_OP))


def _windows(trace: Trace, parent: Ints, top: _TopCalls, kernels: Ints, launched: Ints) -> _Windows:
    repeated, marked = _repeated_calls(top), _marked_steps(trace, parent)
    if repeated is None:
        windows = marked
    elif marked is None:
        windows = repeated[0]
    else:
        # Some writers mark neither the first step nor the last.
        inside = within(marked.start, marked.end, repeated[1])
        one_each = np.bincount(inside[inside >= 0]).max(initial=0) <= 1
        windows = repeated[0] if one_each and (inside < 0).any() else marked
    if windows is not None:
        return windows
    found_by = "No step markers and no repeated call were found, so the whole trace is one step."
    if not kernels.size:
        return _Windows(launched, launched, [], "The trace holds no op, and so no step.")
    return _Windows(ints([launched.min()]), ints([trace.end[kernels].max()]), ["whole trace"], found_by)


def _marked_steps(trace: Trace, parent: Ints) -> _Windows | None:
    is_marker = trace.of_kind(Kind.STEP)
    events = np.flatnonzero(is_marker & (nearest(parent, is_marker) < 0))
    if not events.size:
        return None
    events = events[np.argsort(trace.start[events], kind="stable")]
    # Markers on other threads, such as an input pipeline's, may number the same steps again.
    per_track = sum_by(trace.track[events], trace.duration[events], len(trace.tracks))
    if (trace.start[events[1:]] < trace.end[events[:-1]]).any():
        events = events[trace.track[events] == per_track.argmax()]
    texts = [trace.labels[label].text for label in trace.label[events]]
    if (trace.link[events] == NO_LINK).all():
        return _Windows(trace.start[events], trace.end[events], texts, "Each recorded session run is one step.")
    labels = [re.sub(r" \d+$", "", text) + f" {number}" for text, number in zip(texts, trace.link[events], strict=True)]
    return _Windows(trace.start[events], trace.end[events], labels, "The trace's step markers give the steps.")


def _repeated_calls(top: _TopCalls) -> tuple[_Windows, Ints] | None:
    """One step per call of the function that does the most work; also gives the start of each of those calls."""
    counts = np.bincount(top.function, minlength=len(top.names))
    work = sum_by(top.function, top.work, len(top.names)) * (counts > 1)
    if not work.any() or work.max() < _MAIN_SHARE * top.work.sum():
        return None
    main = int(work.argmax())
    calls = top.start[top.function == main]
    # What comes once before each call, such as fetching a batch, opens the step.
    start = calls
    for function in np.flatnonzero(counts == counts[main]).tolist():
        other = top.start[top.function == function]
        if (other <= start).all() and (other[1:] > calls[:-1]).all():
            start = other
    # What follows in most steps, such as a second function, is part of them; a validation pass is not.
    step = np.searchsorted(start, top.start, "right") - 1
    pairs = np.unique(top.function[step >= 0] * len(start) + step[step >= 0])
    recurs = 2 * np.bincount(pairs // len(start), minlength=len(top.names)) > len(start)
    member = (step >= 0) & recurs[top.function]
    end = max_by(step[member], top.end[member], len(start))
    found_by = f"Step markers are missing or incomplete, so each call of {top.names[main]} is one step."
    return _Windows(start, end, [f"call {number}" for number in range(len(start))], found_by), calls
