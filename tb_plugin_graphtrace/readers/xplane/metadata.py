"""The names that one plane gives to the ids of its events and stats."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...formats.protos import text
from ...model.columns import Ints, ints, lookup
from .labels import DESCRIBING_STATS, MARKER

_MAX_TABLE = 1 << 22


def stat_names_of(plane: Any) -> dict[int, str]:
    return {entry.key: text(entry.value.name) for entry in plane.stat_metadata}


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


class EventMetadata:
    """By position among a plane's entries. The last position, -1, is for events whose metadata is missing."""

    def __init__(self, plane: Any, set_aside: Mapping[str, re.Pattern[str]]) -> None:
        self.stat_names = stat_names_of(plane)
        self.names: list[str] = []
        # Of the few entries that hold more than a name: the name to display, and the stats.
        self.details: dict[int, tuple[str, dict[str, str | int]]] = {}
        ids: list[int] = []
        for entry in plane.event_metadata:
            value = entry.value
            if value.display_name or value.stats:
                self.details[len(ids)] = text(value.display_name), metadata_stats(value, self.stat_names)
            ids.append(entry.key)
            self.names.append(text(value.name))
        self.position_of = IdMap(ints(ids), np.arange(len(ids)))
        self.names.append("(unnamed event)")

        self.is_marker = np.zeros(len(self.names), np.bool_)
        # One more than the position of its key among those of `set_aside`, or 0.
        self.aside = np.zeros(len(self.names), np.int8)
        self.names_aside: dict[int, str] = {}  # by id
        is_special = re.compile("|".join(pattern.pattern for pattern in (MARKER, *set_aside.values()))).match
        for position, name in ((at, name) for at, name in enumerate(self.names) if is_special(name)):
            self.is_marker[position] = MARKER.match(name) is not None
            for number, pattern in enumerate(set_aside.values(), 1):
                if pattern.match(name):
                    self.aside[position], self.names_aside[ids[position]] = number, name
