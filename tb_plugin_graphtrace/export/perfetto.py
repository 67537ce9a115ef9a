"""Chrome trace JSON for Perfetto: slices named by op, with an arrow from the slice that made each input."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..answers.neighbours import timed_producers
from ..answers.study import Study
from ..model.columns import Ints
from ..model.messages import GraphTraceError
from ..model.timing import Stats, Timing
from ..model.units import PS_PER_US
from ..views.timeline import chosen_events, rows_of_events

_BATCH = 20_000


@dataclass(frozen=True)
class _Event:
    """With the format's own names for its fields."""

    ph: Literal["M", "X", "s", "f"]  # a name, a slice, and the start and the end of an arrow
    name: str
    pid: int
    tid: int | None = None
    ts: float | None = None
    dur: float | None = None
    args: dict[str, str] | None = None
    cat: str | None = None
    id: int | None = None
    bp: str | None = None


def _fields(event: _Event) -> dict[str, object]:
    return {name: value for name, value in vars(event).items() if value is not None}


def export_perfetto(study: Study, stats: Stats) -> Iterator[bytes]:
    if study.report.timing is None:
        raise GraphTraceError("There is no trace to export.")
    return _document(_events(study, study.report.timing, stats))


def _document(events: Iterator[_Event]) -> Iterator[bytes]:
    yield b'{"displayTimeUnit":"ms","traceEvents":['
    separator = ""
    while batch := list(itertools.islice(events, _BATCH)):
        yield (separator + json.dumps(batch, default=_fields, separators=(",", ":"))[1:-1]).encode()
        separator = ",\n"
    yield b"]}\n"


def _events(study: Study, timing: Timing, stats: Stats) -> Iterator[_Event]:
    report, trace = study.report, timing.trace
    devices = list(dict.fromkeys(track.device for track in trace.tracks))
    threads = [(devices.index(track.device) + 1, index + 1) for index, track in enumerate(trace.tracks)]
    for pid, device in enumerate(devices, 1):
        yield _Event("M", "process_name", pid, args={"name": device})
    for (pid, tid), track in zip(threads, trace.tracks, strict=True):
        yield _Event("M", "thread_name", pid, tid, args={"name": track.name})

    events, steps = chosen_events(timing, stats)
    rows = rows_of_events(timing, events)
    for event, row in zip(events, rows, strict=True):
        name, args = trace.labels[trace.label[event]].text, {}
        if row >= 0:
            name, args = report.rows.name[row], {"type": report.rows.type[row], "kernel": name}
        pid, tid = threads[trace.track[event]]
        yield _Event("X", name, pid, tid, trace.start[event] / PS_PER_US, trace.duration[event] / PS_PER_US, args)

    def arrow_end(phase: Literal["s", "f"], event: int, number: int) -> _Event:
        # An arrow attaches to the slice around its time, and the middle is safe from rounding.
        middle, (pid, tid) = (trace.start[event] + trace.end[event]) / 2 / PS_PER_US, threads[trace.track[event]]
        return _Event(phase, "input", pid, tid, middle, cat="input", id=number, bp="e" if phase == "f" else None)

    for number, (producer, consumer) in enumerate(_arrows(study, timing, events, steps, rows)):
        yield arrow_end("s", producer, number)
        yield arrow_end("f", consumer, number)


def _arrows(study: Study, timing: Timing, events: Ints, steps: Ints, rows: Ints) -> Iterator[tuple[int, int]]:
    """From the last slice of each producer to have started before a slice, in its step."""
    ranked = np.flatnonzero((rows >= 0) & (timing.trace.on_device[events] == (timing.side == "device")))
    ranked = ranked[np.argsort(rows[ranked], kind="stable")]
    bounds = np.searchsorted(rows[ranked], np.arange(len(study.report.rows) + 1))
    for row in np.flatnonzero(np.diff(bounds)).tolist():
        consumers = ranked[bounds[row] : bounds[row + 1]]
        for producer in timed_producers(study, row):
            made = ranked[bounds[producer] : bounds[producer + 1]]
            if made.size:
                last = made[np.searchsorted(made, consumers) - 1]
                linked = (last < consumers) & (steps[last] == steps[consumers])
                yield from zip(events[last[linked]].tolist(), events[consumers[linked]].tolist(), strict=True)
