"""Turns the encoded events of one XPlane into columns, with no Python loop over events."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...formats.protos import text
from ...formats.wire import BYTES, VARINT, Messages, tag
from ...model.columns import Ints, flags, group_rows, ints, lookup
from ...model.trace import NO_LINK, Label
from .labels import DESCRIBING_STATS, LINKING_STATS, Line, describe, is_marker
from .set_aside import Encoded, cut_out

EVENT, _ID = tag(4, BYTES), tag(1, VARINT)
_OFFSET, _DURATION, _STAT, _OCCURRENCES = tag(2, VARINT), tag(3, VARINT), tag(4, BYTES), tag(5, VARINT)
_STRING, _REFERENCE = tag(5, BYTES), tag(7, VARINT)
_WANTED = (*LINKING_STATS, *DESCRIBING_STATS)
_MAX_TABLE = 1 << 22


class Events(NamedTuple):
    offset: Ints
    duration: Ints
    label: Ints
    link: Ints
    aggregates: int
    set_aside: dict[str, Encoded]


def event_spans(messages: Messages) -> tuple[Ints, Ints]:
    """A stat has the same tag as an event and also opens with an id, but only an event goes on with an offset."""
    data, size = messages.bytes, messages.size
    # A length of one or two bytes and an id of up to three put the offset's tag four to seven bytes on.
    is_offset = data == _OFFSET
    is_offset = is_offset[:-1] | is_offset[1:]
    at = np.flatnonzero((data[:size] == EVENT) & (is_offset[4 : size + 4] | is_offset[6 : size + 6]))
    body = at + 2 + (data[1:][at] >> 7)
    id_is_long = data[1:][body] >> 7
    id_end = body + (id_is_long + (id_is_long & (data[2:][body] >> 7)))
    return messages.repeated(EVENT, at[(data[body] == _ID) & (data[2:][id_end] == _OFFSET)])


def metadata_stats(metadata: Any, stat_names: dict[int, str]) -> dict[str, str | int]:
    stats: dict[str, str | int] = {}
    for stat in metadata.stats:
        name = stat_names.get(stat.metadata_id)
        if name in DESCRIBING_STATS:
            spelled = stat_names.get(stat.ref_value, "") if stat.HasField("ref_value") else text(stat.str_value)
            stats[name] = spelled or stat.uint64_value or stat.int64_value
    return stats


class _IdMap:
    """Maps 64-bit ids to numbers; -1 for an id that it lacks."""

    def __init__(self, numbers: dict[int, int]) -> None:
        self._ids, self._numbers = ints(numbers), ints(numbers.values())
        self._table = None
        if all(0 <= key < _MAX_TABLE for key in numbers):
            self._table = np.full(max(numbers, default=0) + 2, -1)
            self._table[self._ids] = self._numbers

    def __call__(self, ids: Ints) -> Ints:
        if self._table is None:
            return lookup(self._ids, self._numbers, ids)
        numbers: Ints = self._table[np.clip(ids, -1, len(self._table) - 1)]
        return numbers


class PlaneDecoder:
    def __init__(self, plane: Any, labels: dict[Label, int], set_aside: Mapping[str, re.Pattern[str]]) -> None:
        """Events whose names match a pattern of `set_aside` are also kept as they are, under its key."""
        self._labels = labels
        self._stat_names = {entry.key: text(entry.value.name) for entry in plane.stat_metadata}
        self._stat_of = _IdMap({key: _WANTED.index(name) for key, name in self._stat_names.items() if name in _WANTED})
        self._metadata = plane.event_metadata
        self._metadata_of = _IdMap({entry.key: index for index, entry in enumerate(plane.event_metadata)})
        # The last entry serves index -1: events whose metadata is missing.
        names = [*(text(entry.value.name) for entry in self._metadata), ""]
        self._is_marker = flags(map(is_marker, names))
        self._aside_keys, self._is_aside = list(set_aside), np.zeros(len(names), np.int8)
        for number, pattern in enumerate(set_aside.values(), 1):
            self._is_aside[flags(map(pattern.match, names))] = number
        self._codes: dict[str | int, int] = {}
        self._values: list[str | int] = []
        self._plain_labels: dict[Line, Ints] = {}
        self._described: dict[tuple[Line, tuple[int, ...]], int] = {}

    def decode(self, messages: Messages, start: Ints, end: Ints, line: Line) -> Events:
        ids, rest = messages.leading_id(start, end)
        metadata = self._metadata_of(ids)
        aside = self._set_aside(messages, start, end, metadata)
        kept = np.flatnonzero(~self._is_marker[metadata])
        metadata = metadata[kept]
        offset, duration, occurrences = (np.zeros(len(kept), np.int64) for _ in range(3))
        spans: list[tuple[Ints, Ints, Ints]] = []
        for field in messages.fields(rest[kept], end[kept]):
            for wanted, column in ((_OFFSET, offset), (_DURATION, duration), (_OCCURRENCES, occurrences)):
                if (found := field.tag == wanted).any():
                    column[field.message[found]] = field.value[found]
            if (found := field.tag == _STAT).any():
                spans.append((field.message[found], field.after[found], (field.after + field.value)[found]))

        link = np.full(len(kept), NO_LINK)
        # Per event: which linking stat it has, then a code for the value of each describing stat that occurs.
        traits = {-1: np.full(len(kept), -1)}
        for stat, events, tags, values, after in self._stats(messages, spans):
            if stat >= len(LINKING_STATS):
                traits.setdefault(stat, np.full(len(kept), -1))[events] = self._code(messages, tags, values, after)
                continue
            for index in np.flatnonzero((tags == _STRING) | (tags == _REFERENCE)):
                spelled = str(self._value(messages, tags[index], values[index], after[index]))
                values[index] = int(spelled) if spelled.isdecimal() and len(spelled) < 19 else NO_LINK
            link[events], traits[-1][events] = values, stat
        label = self._label_column(metadata, traits, line)
        placed = occurrences == 0
        if placed.all():
            return Events(offset, duration, label, link, 0, aside)
        return Events(offset[placed], duration[placed], label[placed], link[placed], int((~placed).sum()), aside)

    def _set_aside(self, messages: Messages, start: Ints, end: Ints, metadata: Ints) -> dict[str, Encoded]:
        numbers = self._is_aside[metadata]
        events = np.flatnonzero(numbers)
        parts = ((key, events[numbers[events] == number]) for number, key in enumerate(self._aside_keys, 1))
        return {key: cut_out(messages, start[own], end[own]) for key, own in parts if own.size}

    def _stats(
        self, messages: Messages, spans: list[tuple[Ints, Ints, Ints]]
    ) -> Iterator[tuple[int, Ints, Ints, Ints, Ints]]:
        """Each wanted stat with its events and their encoded values; the best link comes last."""
        if not spans:
            return
        event, start, end = (np.concatenate(column) for column in zip(*spans, strict=True))
        ids, rest = messages.leading_id(start, end)
        stat = self._stat_of(ids)
        for wanted in np.flatnonzero(np.bincount(stat + 1)[1:])[::-1].tolist():
            chosen = np.flatnonzero(stat == wanted)
            for field in messages.fields(rest[chosen], end[chosen]):
                known = np.flatnonzero((field.tag == _STRING) | (field.tag & 7 == VARINT))
                yield (
                    wanted,
                    event[chosen[field.message[known]]],
                    field.tag[known],
                    field.value[known],
                    field.after[known],
                )

    def _value(self, messages: Messages, value_tag: int, value: int, after: int) -> str | int:
        if value_tag == _STRING:
            return text(messages.data[after : after + value])
        return self._stat_names.get(int(value), "") if value_tag == _REFERENCE else int(value)

    def _code(self, messages: Messages, tags: Ints, values: Ints, after: Ints) -> Ints:
        examples, group = group_rows(tags, values, after * (tags == _STRING))
        codes = []
        for encoded in zip(tags[examples].tolist(), values[examples].tolist(), after[examples].tolist(), strict=True):
            value = self._value(messages, *encoded)
            if value not in self._codes:
                self._codes[value] = len(self._values)
                self._values.append(value)
            codes.append(self._codes[value])
        return ints(codes)[group]

    def _label_column(self, metadata: Ints, traits: dict[int, Ints], line: Line) -> Ints:
        plain = self._plain_labels.setdefault(line, np.full(len(self._metadata) + 1, -1, np.int32))
        has_traits = np.logical_or.reduce([column >= 0 for column in traits.values()])
        for index in np.unique(metadata[~has_traits & (plain[metadata] < 0)]).tolist():
            plain[index] = self._label(index, {}, line)
        label = plain[metadata]
        rows = np.flatnonzero(has_traits)
        columns = [metadata[rows], *(column[rows] for column in traits.values())]
        examples, group = group_rows(*columns)
        labels = []
        for index, *codes in zip(*(column[examples].tolist() for column in columns), strict=True):
            key = line, (index, *traits, *codes)
            if key not in self._described:
                self._described[key] = self._label(index, dict(zip(traits, codes, strict=True)), line)
            labels.append(self._described[key])
        label[rows] = ints(labels)[group]
        return label

    def _label(self, index: int, codes: dict[int, int], line: Line) -> int:
        link = codes.pop(-1, -1)
        stats = {_WANTED[stat]: self._values[code] for stat, code in codes.items() if code >= 0}
        name, display_name = "(unnamed event)", ""
        if index >= 0:
            metadata = self._metadata[index].value
            name, display_name = text(metadata.name), text(metadata.display_name)
            stats = metadata_stats(metadata, self._stat_names) | stats
        label = describe(name, display_name, stats, _WANTED[link] if link >= 0 else None, line)
        return self._labels.setdefault(label, len(self._labels))
