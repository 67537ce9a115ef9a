"""Reads a profiler's `*.xplane.pb` a piece at a time. protobuf parses the metadata, and NumPy the events."""

import dataclasses
import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from ...formats.protos import XLine, XPlane, XSpace, text
from ...formats.spans import Span, field_spans, read_range, split_message
from ...formats.wire import BYTES, Messages, tag
from ...model.columns import Ints
from ...model.messages import UnreadableError
from ...model.trace import Label, Trace, Track, ordered_trace
from ...model.units import counted
from ..base import OnProgress
from .events import EVENT, PlaneDecoder, event_spans
from .facts import SET_ASIDE, PlaneParts, ProfileFacts
from .finishes import with_finishes
from .labels import counted_lines, track_of
from .programs import stored_programs, with_programs
from .set_aside import Encoded

_PLANE, _LINE = tag(1, BYTES), tag(3, BYTES)
_CHUNK_BYTES = 1 << 20
_NOT_WHOLE = "is cut short or damaged, or is still being written: it is no whole XSpace"
# Lines whose clocks are further apart than this cannot share a time axis, nor fit 64 bits of picoseconds.
_MAX_CLOCK_GAP_NS = 30 * 86_400 * 10**9


class _Line(NamedTuple):
    header: Any  # an XLine with the fields that come before its events
    first_event: int
    end: int


class _Plane(NamedTuple):
    header: Any  # an XPlane without its lines
    lines: list[_Line]


class _Chunk(NamedTuple):
    position: int  # in the file
    messages: Messages
    start: Ints  # of each event in `messages`
    end: Ints


def read_xplane(stream: IO[bytes], on_progress: OnProgress = lambda _: None) -> Trace:
    size = stream.seek(0, io.SEEK_END)
    try:
        spans, rest = split_message(stream, 0, size, _PLANE)
        space, planes = XSpace.FromString(rest), [_plane(stream, span) for span in spans]
        if not planes and not space.errors:
            raise UnreadableError("holds no profile data")
        notes = [f"The profiler warned: {text(warning)}" for warning in space.warnings]
        trace, parts, origin = _events(stream, planes, notes, lambda position: on_progress(position / size))
    except DecodeError as error:
        raise UnreadableError(_NOT_WHOLE, "damaged") from error
    programs = stored_programs([plane.header for plane in planes])
    trace = dataclasses.replace(trace, errors=[text(error) for error in space.errors], notes=notes)
    trace = with_programs(with_finishes(trace), programs)
    ran = {program: programs[program] for program in trace.programs}
    return dataclasses.replace(trace, facts=ProfileFacts(parts, ran, origin))


def check_end(stream: IO[bytes]) -> None:
    try:
        for _ in field_spans(stream, 0, stream.seek(0, io.SEEK_END)):
            pass
    except DecodeError as error:
        raise UnreadableError(_NOT_WHOLE, "damaged") from error


def _plane(stream: IO[bytes], span: Span) -> _Plane:
    line_spans, rest = split_message(stream, span.payload, span.end, _LINE)
    lines = []
    for line in line_spans:
        first = next((field.start for field in field_spans(stream, line.payload, line.end) if field.tag == EVENT), None)
        if first is not None:
            lines.append(_Line(XLine.FromString(read_range(stream, line.payload, first)), first, line.end))
    return _Plane(XPlane.FromString(rest), lines)


def _chunks(stream: IO[bytes], line: _Line) -> Iterator[_Chunk]:
    """A line's events. The fields that come after them go into the line's header."""
    at = line.first_event
    while at < line.end:
        field = next(field_spans(stream, at, line.end))
        if field.tag != EVENT:
            line.header.MergeFromString(read_range(stream, at, field.end))
            at = field.end
            continue
        messages = Messages(read_range(stream, at, max(min(at + _CHUNK_BYTES, line.end), field.end)))
        start, end = event_spans(messages)
        if not end.size:
            raise DecodeError("an event's tag is malformed")
        yield _Chunk(at, messages, start, end)
        at += int(end[-1])


def _read_ahead(chunks: Iterator[_Chunk]) -> Iterator[_Chunk]:
    """Finds the next chunk's events on another core while the caller decodes this one's."""
    with ThreadPoolExecutor(1, "graphtrace-read") as pool:
        coming = pool.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield chunk


def _events(
    stream: IO[bytes], planes: list[_Plane], notes: list[str], on_position: Callable[[int], None]
) -> tuple[Trace, list[PlaneParts], int]:
    """With the events that were set aside, and the time on their axis from which the trace counts."""
    clocks = [line.header.timestamp_ns for plane in planes for line in plane.lines]
    latest = max(clocks, default=0)
    origin = min((clock for clock in clocks if latest - clock < _MAX_CLOCK_GAP_NS), default=0)
    if min(clocks, default=0) < origin:
        notes.append("Some tracks use another clock, so their place on the time axis is unknown.")
    tracks: list[Track] = []
    labels: dict[Label, int] = {}
    columns: list[list[Ints]] = [[np.empty(0, kind)] for kind in ("i4", "i8", "i8", "i4", "i8")]
    aggregates = 0
    parts = []
    for plane, lines in (plane for plane in planes if plane.lines):
        set_aside: dict[str, list[Encoded]] = defaultdict(list)
        parts.append(PlaneParts(plane, set_aside))
        decoder, readings = (
            PlaneDecoder(plane, labels, SET_ASIDE),
            counted_lines(text(plane.name), [text(line.header.name) for line in lines]),
        )
        for line, reading in zip(lines, readings, strict=True):
            if reading is None:
                continue
            base = max(line.header.timestamp_ns - origin, 0) * 1000
            chunks = _chunks(stream, line)
            for chunk in _read_ahead(chunks) if line.end - line.first_event > _CHUNK_BYTES else chunks:
                on_position(chunk.position)
                events = decoder.decode(chunk.messages, chunk.start, chunk.end, reading)
                track = np.full(len(events.label), len(tracks), np.int32)
                for column, part in zip(columns, (track, events.offset + base, *events[1:4]), strict=True):
                    column.append(part)
                aggregates += events.aggregates
                for key, encoded in events.set_aside.items():
                    set_aside[key].append(encoded._replace(base=base))
            name = text(line.header.name or line.header.display_name) or str(line.header.id)
            tracks.append(track_of(text(plane.name), name, reading))
    if aggregates:
        notes.append(f"{counted(aggregates, 'event')} with a total but no position in time are left out.")
    earliest = min((int(starts.min()) for starts in columns[1] if starts.size), default=0)
    trace = ordered_trace(tracks, list(labels), *(np.concatenate(columns.pop(0)) for _ in range(len(columns))))
    return trace, parts, earliest
