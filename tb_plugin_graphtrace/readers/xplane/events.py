"""Turns the encoded events of one XPlane into columns, with no Python loop over events."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...formats.protos import text
from ...formats.wire import BYTES, VARINT, Messages, tag
from ...model.columns import Ints, group_rows, ints
from ...model.trace import NO_LINK
from .labels import DESCRIBING_STATS, LINKING_STATS
from .metadata import EventMetadata, IdMap
from .set_aside import Encoded, cut_out

EVENT, _ID = tag(4, BYTES), tag(1, VARINT)
_OFFSET_FIELD, _DURATION_FIELD = 2, 3
_OFFSET, _DURATION = tag(_OFFSET_FIELD, VARINT), tag(_DURATION_FIELD, VARINT)
_STAT, _OCCURRENCES = tag(4, BYTES), tag(5, VARINT)
_STRING, _REFERENCE = tag(5, BYTES), tag(7, VARINT)
_SEARCHED_BYTES = 1 << 18  # So many stay in the processor's cache.
_WANTED = (*LINKING_STATS, *DESCRIBING_STATS)
_ABSENT = np.iinfo(np.int64).min

_Spans = tuple[Ints, Ints, Ints]  # of stats: the event of each, its start and its end


class Description(NamedTuple):
    """A description holds all that an event's label depends on, for an event with stats of its own."""

    metadata: int
    link: str | None  # the name of its linking stat
    stats: tuple[tuple[str, str | int], ...]


class Events(NamedTuple):
    offset: Ints
    duration: Ints
    link: Ints
    metadata: Ints
    description: Ints  # a position in `descriptions`, or -1 where the metadata says it all
    descriptions: list[Description]
    aggregates: int
    set_aside: dict[str, Encoded]


class _Stat(NamedTuple):
    """One stat of some events, as it is encoded."""

    name: str
    events: Ints
    tags: Ints
    values: Ints
    after: Ints


def event_spans(messages: Messages) -> tuple[Ints, Ints]:
    """A stat has the same tag as an event and also opens with an id, but only an event goes on with an offset."""
    data, size = messages.bytes, messages.size
    firsts = range(0, size, _SEARCHED_BYTES)
    at = np.concatenate([_before_offsets(data, first, min(first + _SEARCHED_BYTES, size)) for first in firsts])
    body = at + (data[1:].take(at) >> 7)  # two bytes before the event's fields
    id_is_long = data[3:].take(body) >> 7
    id_end = body + (id_is_long + (id_is_long & (data[4:].take(body) >> 7)))
    return messages.repeated(EVENT, at.compress((data[2:].take(body) == _ID) & (data[4:].take(id_end) == _OFFSET)))


def _before_offsets(data: NDArray[np.uint8], first: int, last: int) -> Ints:
    """With a length of one or two bytes and an id of up to three, the offset's tag is four to seven bytes on."""
    is_offset = data[first + 4 : last + 7] == _OFFSET
    is_offset = is_offset[:-1] | is_offset[1:]
    is_offset = is_offset[:-2] | is_offset[2:]
    is_offset &= data[first:last] == EVENT
    return first + np.flatnonzero(is_offset)


def _last_fields(messages: Messages, start: Ints, end: Ints) -> tuple[dict[int, Ints], list[_Spans]]:
    """Reads what is left of some events. Gives each one's number under every tag that any has, and where stats lie."""
    numbers: dict[int, Ints] = {}
    spans: list[_Spans] = []
    for field in messages.fields(start, end):
        is_stat = field.tag == _STAT
        if is_stat.all():
            spans.append((field.message, field.after, field.after + field.value))
            continue
        spans.append((field.message[is_stat], field.after[is_stat], (field.after + field.value)[is_stat]))
        for wanted in (_OFFSET, _DURATION, _OCCURRENCES):
            if (has_it := field.tag == wanted).any():
                numbers.setdefault(wanted, np.full(len(start), _ABSENT))[field.message[has_it]] = field.value[has_it]
    return numbers, spans


class PlaneDecoder:
    def __init__(self, metadata: EventMetadata, aside_keys: Sequence[str]) -> None:
        self._metadata, self._aside_keys = metadata, aside_keys
        wanted = {key: _WANTED.index(name) for key, name in metadata.stat_names.items() if name in _WANTED}
        self._stat_of = IdMap(ints(wanted), ints(wanted.values()))

    def decode(self, messages: Messages, start: Ints, end: Ints) -> Events:
        ids, rest = messages.leading_id(start, end)
        metadata = self._metadata.position_of(ids)
        aside = self._set_aside(messages, start, end, metadata)
        kept = np.flatnonzero(~self._metadata.is_marker.take(metadata))
        if len(kept) < len(metadata):
            metadata, rest, end = metadata.take(kept), rest.take(kept), end.take(kept)

        # Encoders write the fields in order, so most events end here.
        offset, rest = messages.next_number(_OFFSET_FIELD, rest, end)
        duration, rest = messages.next_number(_DURATION_FIELD, rest, end)
        longer = np.flatnonzero(rest < end)
        # Events of one run of a function have the same stats, which are read once.
        is_new = ~messages.repeats_last(rest.take(longer), end.take(longer))
        is_new[1:] |= np.diff(metadata.take(longer)) != 0
        read, same_as = longer.compress(is_new), np.cumsum(is_new) - 1
        numbers, spans = _last_fields(messages, rest.take(read), end.take(read))
        occurrences, link, description = np.zeros_like(offset), np.full_like(offset, NO_LINK), np.full_like(offset, -1)
        for wanted, column in ((_OFFSET, offset), (_DURATION, duration), (_OCCURRENCES, occurrences)):
            if wanted in numbers:
                values = numbers[wanted].take(same_as)
                column[longer] = np.where(values == _ABSENT, column[longer], values)
        links, described, descriptions = self._described(messages, metadata[read], list(self._stats(messages, spans)))
        link[longer], description[longer] = links.take(same_as), described.take(same_as)

        aggregates = int(np.count_nonzero(occurrences))
        own = occurrences == 0 if aggregates else slice(None)
        return Events(
            offset[own], duration[own], link[own], metadata[own], description[own], descriptions, aggregates, aside
        )

    def _set_aside(self, messages: Messages, start: Ints, end: Ints, metadata: Ints) -> dict[str, Encoded]:
        numbers = self._metadata.aside.take(metadata)
        events = np.flatnonzero(numbers > 0)
        parts = ((key, events[numbers[events] == number]) for number, key in enumerate(self._aside_keys, 1))
        return {key: cut_out(messages, start[own], end[own]) for key, own in parts if own.size}

    def _stats(self, messages: Messages, spans: list[_Spans]) -> Iterator[_Stat]:
        """Gives the stats that are wanted; the best link comes last."""
        if not spans:
            return
        event, start, end = (np.concatenate(column) for column in zip(*spans, strict=True))
        ids, rest = messages.leading_id(start, end)
        stat = self._stat_of(ids)
        for wanted in np.flatnonzero(np.bincount(stat + 1)[1:])[::-1].tolist():
            chosen = np.flatnonzero(stat == wanted)
            for field in messages.fields(rest[chosen], end[chosen]):
                known = (field.tag == _STRING) | (field.tag & 7 == VARINT)
                columns = event[chosen[field.message]], field.tag, field.value, field.after
                yield _Stat(_WANTED[wanted], *(columns if known.all() else (each[known] for each in columns)))

    def _described(
        self, messages: Messages, metadata: Ints, stats: list[_Stat]
    ) -> tuple[Ints, Ints, list[Description]]:
        """Gives each event's link and description, and the descriptions."""
        size = len(metadata)
        link, linked_by, description = np.full(size, NO_LINK), np.full(size, -1), np.full(size, -1)
        # By describing stat, each event's position among `values`.
        codes: dict[str, Ints] = {}
        values: list[str | int] = []
        for stat in stats:
            if stat.name in LINKING_STATS:
                link[stat.events], linked_by[stat.events] = self._links(messages, stat), LINKING_STATS.index(stat.name)
            else:
                examples, group = group_rows(stat.tags, stat.values, stat.after * (stat.tags == _STRING))
                codes.setdefault(stat.name, np.full(size, -1))[stat.events] = len(values) + group
                values += self._values(messages, stat, examples)
        rows = np.flatnonzero(np.logical_or.reduce([column >= 0 for column in (linked_by, *codes.values())]))
        columns = [column[rows] for column in (metadata, linked_by, *codes.values())]
        examples, description[rows] = group_rows(*columns)
        descriptions = []
        for position, link_at, *own in zip(*(column[examples].tolist() for column in columns), strict=True):
            described = tuple((name, values[code]) for name, code in zip(codes, own, strict=True) if code >= 0)
            descriptions.append(Description(position, LINKING_STATS[link_at] if link_at >= 0 else None, described))
        return link, description, descriptions

    def _links(self, messages: Messages, stat: _Stat) -> Ints:
        """Reads each event's link. Some writers spell the number out."""
        spelled = np.flatnonzero((stat.tags == _STRING) | (stat.tags == _REFERENCE))
        texts = map(str, self._values(messages, stat, spelled))
        stat.values[spelled] = [int(each) if each.isdecimal() and len(each) < 19 else NO_LINK for each in texts]
        return stat.values

    def _values(self, messages: Messages, stat: _Stat, chosen: Ints) -> list[str | int]:
        values: list[str | int] = []
        encoded = (column[chosen].tolist() for column in (stat.tags, stat.values, stat.after))
        for value_tag, value, after in zip(*encoded, strict=True):
            if value_tag == _STRING:
                values.append(text(messages.data[after : after + value]))
            else:
                values.append(self._metadata.stat_names.get(value, "") if value_tag == _REFERENCE else value)
        return values
