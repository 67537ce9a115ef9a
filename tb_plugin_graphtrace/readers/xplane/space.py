"""Reads a profiler's `*.xplane.pb` a piece at a time. protobuf parses the metadata, and NumPy the events."""

import dataclasses
import functools
import io
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from google.protobuf.message import DecodeError

from ...formats.protos import XLine, XSpace, text
from ...formats.spans import Span, field_spans, read_range, split_message
from ...formats.wire import BYTES, Messages, tag
from ...model.columns import Ints
from ...model.event_table import EventTable
from ...model.labels import LabelBook
from ...model.messages import UnreadableError
from ...model.trace import Trace, Track, finished_trace
from ...model.units import counted
from ..base import OnProgress
from .events import EVENT, PlaneDecoder, event_spans
from .facts import SET_ASIDE, PlaneParts, ProfileFacts, plane_parts
from .finishes import with_finishes
from .labelling import Labeller
from .labels import counted_lines, track_of
from .metadata import EventMetadata, Plane, split_plane
from .programs import stored_programs, with_programs

_PLANE, _LINE = tag(1, BYTES), tag(3, BYTES)
_CHUNK_BYTES = 1 << 21
_SHORT_EVENT_BYTES = 14  # with an id, an offset and a duration, as they usually are
_NOT_WHOLE = "is cut short or damaged, or is still being written: it is no whole XSpace"
# Lines whose clocks are further apart than this cannot share a time axis, nor fit 64 bits of picoseconds.
_MAX_CLOCK_GAP_NS = 30 * 86_400 * 10**9


class _Line(NamedTuple):
    header: Any  # an XLine with the fields that come before its events
    first_event: int
    end: int


class _Plane(NamedTuple):
    metadata: Plane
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
        programs = stored_programs(plane.metadata for plane in planes)
    except DecodeError as error:
        raise UnreadableError(_NOT_WHOLE, "damaged") from error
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
    return _Plane(split_plane(rest), lines)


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


class _Gatherer:
    def __init__(self, stream: IO[bytes], origin: int, expected: int, on_position: Callable[[int], None]) -> None:
        self._stream, self._origin, self._on_position = stream, origin, on_position
        self.table = EventTable(expected)
        self.tracks: list[Track] = []
        self.labels = LabelBook()
        self.aggregates = 0

    def add_plane(self, plane: _Plane) -> PlaneParts:
        name, metadata = text(plane.metadata.header.name), EventMetadata(plane.metadata, SET_ASIDE)
        parts, decoder = plane_parts(plane.metadata.header, metadata), PlaneDecoder(metadata, list(SET_ASIDE))
        labellers = functools.cache(lambda reading: Labeller(metadata, reading, self.labels))
        readings = counted_lines(name, [text(line.header.name) for line in plane.lines])
        for line, reading in zip(plane.lines, readings, strict=True):
            if reading is not None:
                self._add_line(line, decoder, labellers(reading), parts)
                line_name = text(line.header.name or line.header.display_name) or str(line.header.id)
                self.tracks.append(track_of(name, line_name, reading))
        return parts

    def _add_line(self, line: _Line, decoder: PlaneDecoder, labeller: Labeller, parts: PlaneParts) -> None:
        base = max(line.header.timestamp_ns - self._origin, 0) * 1000
        for chunk in _chunks(self._stream, line):
            self._on_position(chunk.position)
            events = decoder.decode(chunk.messages, chunk.start, chunk.end)
            self.table.add_events(events.offset + base, events.duration, labeller.labels_of(events), events.link)
            self.aggregates += events.aggregates
            for key, encoded in events.set_aside.items():
                parts.set_aside.setdefault(key, []).append(encoded._replace(base=base))
        self.table.end_track()


def _events(
    stream: IO[bytes], planes: list[_Plane], notes: list[str], on_position: Callable[[int], None]
) -> tuple[Trace, list[PlaneParts], int]:
    """Reads the events, with those that were set aside, and the time on their axis from which the trace counts."""
    clocks = [line.header.timestamp_ns for plane in planes for line in plane.lines]
    latest = max(clocks, default=0)
    origin = min((clock for clock in clocks if latest - clock < _MAX_CLOCK_GAP_NS), default=0)
    if min(clocks, default=0) < origin:
        notes.append("Some tracks use another clock, so their place on the time axis is unknown.")
    event_bytes = sum(line.end - line.first_event for plane in planes for line in plane.lines)
    gatherer = _Gatherer(stream, origin, event_bytes // _SHORT_EVENT_BYTES, on_position)
    parts = [gatherer.add_plane(plane) for plane in planes if plane.lines]
    if gatherer.aggregates:
        notes.append(f"{counted(gatherer.aggregates, 'event')} with a total but no position in time are left out.")
    labels, numbers = gatherer.labels.finish()
    gatherer.table.renumber_labels(numbers)
    trace, earliest = finished_trace(gatherer.table, gatherer.tracks, labels)
    return trace, parts, earliest
