"""Events whose stats are wanted only by some questions. They stay encoded until then."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...formats.protos import text
from ...formats.wire import BYTES, VARINT, Messages, tag
from ...model.coded import Codebook, Coded
from ...model.columns import Ints, group_rows, ints

_OFFSET, _STAT = tag(2, VARINT), tag(4, BYTES)
_STRING, _REFERENCE = tag(5, BYTES), tag(7, VARINT)


class Encoded(NamedTuple):
    """The encoded events of one line, end to end."""

    data: bytes
    lengths: Ints
    base: int = 0  # the line's place on the time axis


def cut_out(messages: Messages, start: Ints, end: Ints) -> Encoded:
    return Encoded(b"".join(map(messages.data.__getitem__, map(slice, start.data, end.data))), end - start)


class SetAside:
    """Events of one plane, decoded as columns. Their names and the stats' are given by id."""

    def __init__(self, parts: Sequence[Encoded], event_names: Mapping[int, str], stat_names: Mapping[int, str]) -> None:
        self._messages, self._stat_names = Messages(b"".join(part.data for part in parts)), stat_names
        lengths = np.concatenate([part.lengths for part in parts])
        end = np.cumsum(lengths)
        ids, rest = self._messages.leading_id(end - lengths, end)
        distinct, codes = np.unique(ids, return_inverse=True)
        self.name = Coded(codes, [event_names.get(each, "") for each in distinct.tolist()])
        self.time = np.repeat(ints(part.base for part in parts), [len(part.lengths) for part in parts])
        spans = [(ints([]), ints([]), ints([]))]
        for field in self._messages.fields(rest, end):
            is_offset, is_stat = field.tag == _OFFSET, field.tag == _STAT
            self.time[field.message[is_offset]] += field.value[is_offset]
            spans.append((field.message[is_stat], field.after[is_stat], (field.after + field.value)[is_stat]))
        self._event, start, self._end = (np.concatenate(column) for column in zip(*spans, strict=True))
        self._stat, self._start = self._messages.leading_id(start, self._end)

    def __len__(self) -> int:
        return len(self.time)

    def _values(self, name: str) -> tuple[Ints, Ints, Ints, Ints]:
        """The events that have a stat, with its tag, its number or length, and the position after that."""
        chosen = np.flatnonzero(np.isin(self._stat, [key for key, each in self._stat_names.items() if each == name]))
        for field in self._messages.fields(self._start[chosen], self._end[chosen]):
            return self._event[chosen[field.message]], field.tag, field.value, field.after
        return ints([]), ints([]), ints([]), ints([])

    def numbers(self, name: str, absent: int = 0) -> Ints:
        event, tags, values, _ = self._values(name)
        is_number = (tags & 7 == VARINT) & (tags != _REFERENCE)
        column = np.full(len(self), absent, np.int64)
        column[event[is_number]] = values[is_number]
        return column

    def texts(self, name: str) -> Coded[str]:
        """Gives each event's text for a stat, or "" where it has none."""
        event, tags, values, after = self._values(name)
        book: Codebook[str] = Codebook()
        codes = np.full(len(self), book.code(""))
        examples, group = group_rows(tags, values, after * (tags == _STRING))
        spelled = map(self._text, *(column[examples].tolist() for column in (tags, values, after)))
        codes[event] = ints(map(book.code, spelled))[group]
        return Coded(codes, book.values)

    def _text(self, value_tag: int, value: int, after: int) -> str:
        if value_tag == _STRING:
            return text(self._messages.data[after : after + value])
        return self._stat_names.get(value, "") if value_tag == _REFERENCE else ""
