"""A window of a trace as slices to draw. When it holds too many, short neighbours are merged."""

from dataclasses import dataclass

import numpy as np

from ..answers.iterations import iterations
from ..answers.stats import typical_step
from ..answers.study import Study
from ..join.launches import launches_of
from ..join.nesting import depths
from ..model.columns import Ints, factorize, ints, lookup, max_by, min_by
from ..model.messages import GraphTraceError
from ..model.names import kernel_function
from ..model.timing import Stats
from ..model.trace import Kind, Side
from ..model.units import PS_PER_US, microseconds
from ..questions.events import rows_of_events

MAX_SLICES = 40_000
# Thinning starts by merging what is shorter than this part of the window: under a pixel.
_FINEST_PARTS = 4096
_STEERING = (Kind.STEP, Kind.CALL, Kind.INPUT_WAIT, Kind.LAUNCH, Kind.COMPILE)


@dataclass(frozen=True)
class TimelineTrack:
    name: str
    group: str
    """Its host or device."""
    side: Side
    steers: bool
    """Whether it calls functions or launches kernels, and so matters even where it runs no op."""


@dataclass(frozen=True)
class SliceColumns:
    """Columns, ordered by start."""

    track: list[int]
    depth: list[int]
    start_us: list[float]
    duration_us: list[float]
    op: list[int]
    """An op index, or -1 for what is no op: a step marker, a function call, a launch."""
    label: list[int]
    """Positions in `Timeline.labels`: the trace's own spelling."""
    launch: list[int]
    """For a device's slice, the host's slice that launched it, or -1."""
    launch_us: list[float]
    """When that launch began, even if it is outside the window; or -1."""
    merged: list[int]
    """Over 1 where short neighbours were merged into one slice, which shows the longest of them."""


@dataclass(frozen=True)
class Timeline:
    """The slices that overlap a window. All times count from the start of the trace."""

    from_us: float
    to_us: float
    trace_us: float
    """The length of the whole trace."""
    tracks: list[TimelineTrack]
    """Ordered for display."""
    labels: list[str]
    titles: dict[int, str]
    """By label, the name of its function, where its own is C++."""
    slices: SliceColumns
    events: int
    """How many events the window holds. More than there are slices means that the drawing is thinned."""


def timeline(
    study: Study, stats: Stats, window_us: tuple[float, float] | None = None, limit: int = MAX_SLICES
) -> Timeline:
    """Gives the slices of a window, by default the typical iteration."""
    timing = study.report.timing
    if timing is None:
        raise GraphTraceError("There is no trace, so there is no timeline.")
    trace, (first, last) = timing.trace, window_of(study, stats, window_us)
    events = np.flatnonzero((trace.start <= last) & (trace.end >= first))
    count, depth = len(events), depths(timing.parent, events)
    start, end, merged = trace.start[events], trace.end[events], np.ones(count, np.int64)
    if count > limit:
        lanes = max_by(trace.track[events], depth + 1, len(trace.tracks))
        lane = (np.cumsum(lanes) - lanes)[trace.track[events]] + depth
        kept, start, end, merged = _thinned(lane, start, end, (first, last), limit)
        events, depth = events[kept], depth[kept]

    order = np.argsort(start, kind="stable")
    events, start, end = events[order], start[order], end[order]
    labels, label = factorize(trace.label[events])
    by_display = sorted(
        range(len(trace.tracks)), key=lambda i: (trace.tracks[i].side == "host", trace.tracks[i].device)
    )
    steering = set(np.unique(trace.track[trace.of_kind(*_STEERING)]).tolist())
    tracks = [
        TimelineTrack(track.name, track.device, track.side, index in steering)
        for index, track in ((index, trace.tracks[index]) for index in by_display)
    ]
    texts = [trace.labels[index].text for index in labels.tolist()]
    launch = np.where(trace.on_device[events], launches_of(trace, events), -1)
    return Timeline(
        from_us=microseconds(first),
        to_us=microseconds(last),
        trace_us=microseconds(trace.length),
        tracks=tracks,
        labels=texts,
        titles={at: title for at, text in enumerate(texts) if (title := kernel_function(text)) != text},
        slices=SliceColumns(
            track=np.argsort(ints(by_display))[trace.track[events]].tolist(),
            depth=depth[order].tolist(),
            start_us=(start / PS_PER_US).round(3).tolist(),
            duration_us=((end - start) / PS_PER_US).round(3).tolist(),
            op=rows_of_events(timing, events).tolist(),
            label=label.tolist(),
            launch=lookup(events, np.arange(len(events)), launch).tolist(),
            launch_us=np.where(launch < 0, -1, trace.start[np.maximum(launch, 0)] / PS_PER_US).round(3).tolist(),
            merged=merged[order].tolist(),
        ),
        events=count,
    )


def _typical_iteration(study: Study, stats: Stats) -> tuple[int, int]:
    """Gives the span of the critical path's step, unless a pause or the end of the trace follows it."""
    steps, measured = study.timing.steps, iterations(study, stats)
    if measured is None:
        return 0, study.timing.trace.length
    own = np.flatnonzero(measured.step == typical_step(steps, stats.steps))
    at = own[0] if own.size else measured.typical[0]
    return int(measured.start[at]), int(max(measured.end[at], steps.end[measured.step[at]]))


def window_of(study: Study, stats: Stats, window_us: tuple[float, float] | None) -> tuple[int, int]:
    length = study.timing.trace.length
    if window_us is None:
        return _typical_iteration(study, stats)
    if window_us[0] > window_us[1]:
        raise GraphTraceError("A time window needs two numbers, the earlier first.")
    first, last = (round(min(max(edge * PS_PER_US, 0), length)) for edge in window_us)
    return first, last


def _thinned(lane: Ints, start: Ints, end: Ints, window: tuple[int, int], limit: int) -> tuple[Ints, Ints, Ints, Ints]:
    """The longest event of each merged slice, and the slices' starts, ends and numbers of events."""
    duration, parts = end - start, _FINEST_PARTS
    while True:
        grain = (window[1] - window[0]) // parts + 1
        short, long = np.flatnonzero(duration < grain), np.flatnonzero(duration >= grain)
        cells, cell = factorize(lane[short] * (parts + 1) + np.maximum(start[short] - window[0], 0) // grain)
        if len(cells) + len(long) <= limit or parts == 1:
            break
        parts //= 2
    size = len(cells)
    is_longest = duration[short] == max_by(cell, duration[short], size)[cell]
    longest = np.empty(size, np.int64)
    longest[cell[is_longest]] = short[is_longest]
    return (
        np.append(long, longest),
        np.append(start[long], min_by(cell, start[short], size)),
        np.append(end[long], max_by(cell, end[short], size)),
        np.append(np.ones(len(long), np.int64), np.bincount(cell, minlength=size)),
    )
