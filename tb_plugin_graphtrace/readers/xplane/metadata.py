"""The names that one plane gives to the ids of its events and stats."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...formats.protos import SCHEMA, XEventMetadata, XPlaneEntries, XPlaneHeader, text
from ...formats.wire import BYTES, Messages, tag
from ...model.columns import Ints, distinct, lookup, mask_of, where
from ...model.lean import blocks
from ...model.texts import Texts
from .labels import DESCRIBING_STATS, MARKER

_MAX_TABLE = 1 << 22
_ENTRY = tag(4, BYTES)


def metadata_stats(metadata: Any, stat_names: dict[int, str]) -> dict[str, str | int]:
    stats: dict[str, str | int] = {}
    for stat in metadata.stats:
        name = stat_names.get(stat.metadata_id)
        if name in DESCRIBING_STATS:
            spelled = stat_names.get(stat.ref_value, "") if stat.HasField("ref_value") else text(stat.str_value)
            stats[name] = spelled or stat.uint64_value or stat.int64_value
    return stats


class IdMap:
    """Maps 64-bit ids to numbers; -1 for an id that it lacks."""

    def __init__(self, ids: Ints, numbers: Ints) -> None:
        self._ids, self._numbers = ids, numbers
        self._table = None
        if ids.min(initial=0) >= 0 and ids.max(initial=0) < max(_MAX_TABLE, 2 * len(ids)):
            # With a -1 at either end, for the ids that lie beyond it.
            self._table = np.full(ids.max(initial=0) + 3, -1)
            self._table[ids + 1] = numbers

    def __call__(self, ids: Ints) -> Ints:
        if self._table is None:
            return lookup(self._ids, self._numbers, ids)
        numbers: Ints = self._table.take(ids + 1, mode="clip")
        return numbers


class Plane(NamedTuple):
    """An XPlane without its lines. It may have a million events' metadata, which parsed would take 300 MB."""

    header: Any  # without that metadata
    entries: bytes  # that metadata alone, encoded


def split_plane(data: bytes) -> Plane:
    header, entries = XPlaneHeader.FromString(data), XPlaneEntries.FromString(data)
    for part in (header, entries):
        part.DiscardUnknownFields()
    return Plane(XPlaneHeader.FromString(header.SerializeToString()), entries.SerializeToString())


class _Entries(NamedTuple):
    ids: Ints
    names: Texts
    display_names: Texts
    with_stats: dict[int, Any]  # by position, the whole metadata of the few that have any


def _read_entries(encoded: bytes) -> _Entries:
    entries = Messages(encoded)
    start, end = entries.leading(_ENTRY)
    ids, with_stats = np.zeros(len(start), np.int64), {}
    # The start and the end of each name. One more entry is for events whose metadata is missing.
    names, display_names = np.zeros((2, 2, len(start) + 1), np.int64)
    for block in blocks(len(start)):
        keys, values = entries.fields_numbered(start[block], end[block], _numbers("EventMetadataEntry", "key", "value"))
        ids[block][keys.message] = keys.value
        first, last = values.spans()
        wanted = _numbers("XEventMetadata", "name", "display_name", "stats")
        *texts, stats = entries.fields_numbered(first, last, wanted)
        for spans, fields in zip((names, display_names), texts, strict=True):
            spans[:, block.start + values.message[fields.message]] = fields.spans()
        for at in distinct(stats.message).tolist():
            with_stats[block.start + values.message.item(at)] = XEventMetadata.FromString(encoded[first[at] : last[at]])
    return _Entries(ids, Texts(encoded, *names), Texts(encoded, *display_names), with_stats)


def _numbers(message: str, *fields: str) -> list[int]:
    return [SCHEMA[message][field][0] for field in fields]


class EventMetadata:
    """A plane's metadata by position. The last position, -1, is for events whose metadata is missing."""

    def __init__(self, plane: Plane, set_aside: Mapping[str, re.Pattern[str]]) -> None:
        self.stat_names = {entry.key: text(entry.value.name) for entry in plane.header.stat_metadata}
        ids, self.names, self.display_names, with_stats = _read_entries(plane.entries)
        self.with_stats = {ids.item(position): value for position, value in with_stats.items()}  # by id
        # By position, the stats that describe an event.
        self.stats = {position: metadata_stats(value, self.stat_names) for position, value in with_stats.items()}
        self.position_of = IdMap(ids, np.arange(len(ids)))
        self.has_stats = mask_of((position for position, stats in self.stats.items() if stats), len(self.names))

        self.is_marker = np.zeros(len(self.names), np.bool_)
        # One more than the position of its key among those of `set_aside`, or 0.
        self.aside = np.zeros(len(self.names), np.int8)
        self.names_aside: dict[int, str] = {}  # by id
        special = re.compile("|".join(pattern.pattern for pattern in (MARKER, *set_aside.values())))
        for position in where(self.names.starting_like(special)):
            name = self.names[position]
            self.is_marker[position] = MARKER.match(name) is not None
            for number, pattern in enumerate(set_aside.values(), 1):
                if pattern.match(name):
                    self.aside[position], self.names_aside[ids.item(position)] = number, name

    def name(self, position: int) -> str:
        return "(unnamed event)" if position < 0 else self.names[position]
