"""Reads a profiler's `*.xplane.pb`."""

from collections.abc import Callable
from typing import IO, Any

import numpy as np
from google.protobuf.message import DecodeError

from ..formats.protos import XSpace, text
from ..model.columns import Ints
from ..model.graph import Graph
from ..model.messages import UnreadableError
from ..model.trace import Label, Trace, Track, ordered_trace
from ..model.units import counted
from . import hlo
from .profiler_events import counted_lines, program_id, split_module, track_of
from .xplane_events import PlaneDecoder, metadata_stats

_CHUNK = 1 << 15
_METADATA_PLANE = b"/host:metadata"
# Lines whose clocks are further apart than this cannot share a time axis, nor fit 64 bits of picoseconds.
_MAX_CLOCK_GAP_NS = 30 * 86_400 * 10**9


def read_xplane(stream: IO[bytes], on_progress: Callable[[float], None] = lambda _: None) -> Trace:
    try:
        space = XSpace.FromString(stream.read())
        if not space.planes and not space.errors:
            raise UnreadableError("holds no profile data")
        tracks, labels, chunks, notes = _decode(space, on_progress)
    except DecodeError as error:
        raise UnreadableError("is cut short or damaged, or is still being written: it is no whole XSpace") from error
    errors = [text(error) for error in space.errors]
    notes += [f"The profiler warned: {text(warning)}" for warning in space.warnings]
    programs = _programs(space, labels, notes)
    del space  # It is as large as the file, and sorting needs the room.
    columns = [np.concatenate(column) for column in zip(*chunks, strict=True)]
    del chunks
    trace = ordered_trace(tracks, labels, *columns)
    trace.programs, trace.errors, trace.notes = programs, errors, notes
    return trace


def _decode(
    space: Any, on_progress: Callable[[float], None]
) -> tuple[list[Track], list[Label], list[tuple[Ints, ...]], list[str]]:
    lines = [line for plane in space.planes for line in plane.lines if line.events]
    total, done, aggregates = sum(len(line.events) for line in lines), 0, 0
    latest = max((line.timestamp_ns for line in lines), default=0)
    origin = min((line.timestamp_ns for line in lines if latest - line.timestamp_ns < _MAX_CLOCK_GAP_NS), default=0)
    tracks: list[Track] = []
    labels: dict[Label, int] = {}
    chunks: list[tuple[Ints, ...]] = [tuple(np.empty(0, kind) for kind in ("i4", "i8", "i8", "i4", "i8"))]
    for plane in space.planes:
        used = [line for line in plane.lines if line.events]
        if not used:
            continue
        decoder = PlaneDecoder(plane, labels)
        names = [text(line.name or line.display_name) or str(line.id) for line in used]
        for line, name, reading in zip(used, names, counted_lines(text(plane.name), names), strict=True):
            if reading is not None:
                base = max(line.timestamp_ns - origin, 0) * 1000
                for first in range(0, len(line.events), _CHUNK):
                    events = decoder.decode(line.events[first : first + _CHUNK], reading)
                    track = np.full(len(events.label), len(tracks), np.int32)
                    chunks.append((track, events.offset + base, events.duration, events.label, events.link))
                    aggregates += events.aggregates
                    on_progress((done + first) / total)
                tracks.append(track_of(text(plane.name), name, reading))
            done += len(line.events)
    notes = []
    if aggregates:
        notes.append(f"{counted(aggregates, 'event')} with a total but no position in time are left out.")
    if any(line.timestamp_ns < origin for line in lines):
        notes.append("Some tracks use another clock, so their place on the time axis is unknown.")
    return tracks, list(labels), chunks, notes


def _programs(space: Any, labels: list[Label], notes: list[str]) -> dict[int, Graph]:
    """The HLO of each program that ran; if the events name none, the largest one."""
    found: dict[int, tuple[str, bytes]] = {}
    for plane in space.planes:
        if plane.name != _METADATA_PLANE:
            continue
        stat_names = {entry.key: text(entry.value.name) for entry in plane.stat_metadata}
        for entry in plane.event_metadata:
            for stat in entry.value.stats:
                if stat_names.get(stat.metadata_id) == "Hlo Proto":
                    program = program_id(metadata_stats(entry.value, stat_names).get("program_id", entry.key))
                    found[program or 0] = split_module(text(entry.value.name))[0], stat.bytes_value
    ids, modules = {label.program for label in labels}, {label.module for label in labels if label.program is None}
    ran = [program for program, (module, _) in found.items() if program in ids or module in modules]
    programs = {}
    for program in sorted(ran) or sorted(found, key=lambda program: len(found[program][1]))[-1:]:
        try:
            programs[program] = hlo.read_hlo(found[program][1])
        except UnreadableError as error:
            notes.append(f"The HLO of {found[program][0]} {error}.")
    return programs
