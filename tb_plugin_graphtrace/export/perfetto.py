"""Chrome trace JSON for Perfetto: slices named by op, with an arrow from the slice that made each input."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..analysis.neighbours import timed_producers
from ..model.columns import Ints
from ..model.messages import GraphTraceError
from ..model.report import Report, Stats, Timing
from ..model.trace import Trace
from ..model.units import PS_PER_US
from ..views.timeline import chosen_events, rows_of_events

_BATCH = 20_000


def export_perfetto(report: Report, stats: Stats) -> Iterator[bytes]:
    if report.timing is None:
        raise GraphTraceError("There is no trace to export.")
    return _document(_events(report, report.timing, stats))


def _document(events: Iterator[dict[str, Any]]) -> Iterator[bytes]:
    yield b'{"displayTimeUnit":"ms","traceEvents":['
    separator = ""
    while batch := list(itertools.islice(events, _BATCH)):
        yield (separator + json.dumps(batch, separators=(",", ":"))[1:-1]).encode()
        separator = ",\n"
    yield b"]}\n"


def _events(report: Report, timing: Timing, stats: Stats) -> Iterator[dict[str, Any]]:
    trace = timing.trace
    devices = list(dict.fromkeys(track.device for track in trace.tracks))
    threads = [{"pid": devices.index(track.device) + 1, "tid": index + 1} for index, track in enumerate(trace.tracks)]
    for pid, device in enumerate(devices, 1):
        yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": device}}
    for thread, track in zip(threads, trace.tracks, strict=True):
        yield {"ph": "M", "name": "thread_name", **thread, "args": {"name": track.name}}

    events, steps = chosen_events(timing, stats)
    rows = rows_of_events(timing, events)
    for event, row in zip(events, rows, strict=True):
        name, args = trace.labels[trace.label[event]].text, {}
        if row >= 0:
            name, args = report.rows[row].name, {"type": report.rows[row].type, "kernel": name}
        times = {"ts": trace.start[event] / PS_PER_US, "dur": trace.duration[event] / PS_PER_US}
        yield {"ph": "X", "name": name, **threads[trace.track[event]], **times, "args": args}

    for number, ends in enumerate(_arrows(report, trace, events, steps, rows)):
        for phase, event in zip(({"ph": "s"}, {"ph": "f", "bp": "e"}), ends, strict=True):
            # An arrow attaches to the slice around its time, and the middle is safe from rounding.
            middle = (trace.start[event] + trace.end[event]) / 2 / PS_PER_US
            yield {**phase, "name": "input", "cat": "input", "id": number, **threads[trace.track[event]], "ts": middle}


def _arrows(report: Report, trace: Trace, events: Ints, steps: Ints, rows: Ints) -> Iterator[tuple[int, int]]:
    """From the last slice of each producer to have started before a slice, in its step."""
    assert report.timing is not None
    ranked = np.flatnonzero((rows >= 0) & (trace.on_device[events] == (report.timing.side == "device")))
    ranked = ranked[np.argsort(rows[ranked], kind="stable")]
    bounds = np.searchsorted(rows[ranked], np.arange(len(report.rows) + 1))
    for row in np.flatnonzero(np.diff(bounds)).tolist():
        consumers = ranked[bounds[row] : bounds[row + 1]]
        for producer in timed_producers(report, row):
            made = ranked[bounds[producer] : bounds[producer + 1]]
            if made.size:
                last = made[np.searchsorted(made, consumers) - 1]
                linked = (last < consumers) & (steps[last] == steps[consumers])
                yield from zip(events[last[linked]].tolist(), events[consumers[linked]].tolist(), strict=True)
