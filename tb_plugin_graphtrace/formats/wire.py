"""Decodes many small protobuf messages at once, one field of each per round."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

Ints = NDArray[np.int64]

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5
FIXED_SIZES = {FIXED64: 8, FIXED32: 4}
_FEW = 32  # A round in NumPy takes as long as so many fields in Python.
_COMPARED_BYTES = 64
_PADDING = bytes(_COMPARED_BYTES)
_SEARCHED_BYTES = 1 << 20  # at once, so that no mask is as long as the buffer
_u = np.uint64
_HIGH_BITS, _LOW_BITS = _u(0x8080808080808080), _u(0x0101010101010101)
# Each pair joins neighbouring groups of payload bits: 7 to 14, 14 to 28, 28 to 56.
_SQUEEZES = [
    (_u(0x007F007F007F007F), _u(0x7F007F007F007F00), _u(1)),
    (_u(0x00003FFF00003FFF), _u(0x3FFF00003FFF0000), _u(2)),
    (_u(0x000000000FFFFFFF), _u(0x0FFFFFFF00000000), _u(4)),
]


def tag(number: int, wire_type: int) -> int:
    return number << 3 | wire_type


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """A varint and the position after it."""
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise DecodeError("a number has no end")


class Fields(NamedTuple):
    """One field from each of some messages. For BYTES, `value` is the length of the payload at `after`."""

    message: Ints
    tag: Ints
    value: Ints
    after: Ints

    def take(self, positions: Ints) -> "Fields":
        return Fields(*(column.take(positions) for column in self))

    def spans(self) -> tuple[Ints, Ints]:
        """Where each payload starts and ends. A number has none."""
        return self.after, self.after + self.value * (self.tag & 7 == BYTES)

    def span_in_each(self, count: int) -> tuple[Ints, Ints]:
        """The same, for a field that each of `count` messages has once, or leaves out if it is empty."""
        start, end = np.zeros((2, count), np.int64)
        start[self.message], end[self.message] = self.spans()
        return start, end


class Messages:
    """A buffer that holds many encoded messages."""

    def __init__(self, data: bytes) -> None:
        self.size, self.data = len(data), data + _PADDING
        self.bytes = np.frombuffer(self.data, np.uint8)
        self._words: NDArray[np.uint64] = np.ndarray((len(self.data) - 7,), "<u8", self.data, strides=(1,))

    def repeated(self, field_tag: int, likely: Ints) -> tuple[Ints, Ints]:
        """The starts and ends of the messages with which the buffer begins, as far as they are whole.

        Only a message's length leads to the next, which a Python loop would take seconds to follow. So the caller
        guesses where they start, and each stretch of guesses that lead to one another is taken at once. A wrong or
        missing guess costs one turn of the loop, and never a wrong result.
        """
        length, start = self.varints(likely + 1)
        whole = (length >= 0) & (length <= self.size - start)
        end = start + length
        last_of_stretch = np.flatnonzero(np.append((end[:-1] != likely[1:]) | ~whole[1:], True))
        starts, ends, at = [start[:0]], [end[:0]], 0
        while at < self.size and self.data[at] == field_tag:
            first = int(likely.searchsorted(at))
            if first < len(likely) and likely[first] == at and whole[first]:
                stretch = slice(first, last_of_stretch[last_of_stretch.searchsorted(first)] + 1)
                starts.append(start[stretch])
                ends.append(end[stretch])
            else:
                size, payload = read_varint(self.data, at + 1)
                if payload + size > self.size:
                    break
                starts.append(np.array([payload], np.int64))
                ends.append(starts[-1] + size)
            at = int(ends[-1][-1])
        return np.concatenate(starts), np.concatenate(ends)

    def leading(self, field_tag: int) -> tuple[Ints, Ints]:
        """Does as `repeated`, for messages that open with a text or a number in their first field."""
        data, likely = self.bytes, []
        for first in range(0, self.size + 1, _SEARCHED_BYTES):
            at = first + np.flatnonzero(data[first : min(first + _SEARCHED_BYTES, self.size)] == field_tag)
            opening = data.take(at + 2 + (data[1:].take(at) >> 7))
            likely.append(at.compress(opening >> 3 == 1))
        return self.repeated(field_tag, np.concatenate(likely))

    def repeats_last(self, start: Ints, end: Ints) -> NDArray[np.bool_]:
        """Marks the short spans that hold the same bytes as the span before them."""
        windows: NDArray[np.void] = np.ndarray((self.size + 1,), f"V{_COMPARED_BYTES}", self.data, strides=(1,))
        heads, length = windows[start].view(np.uint8).reshape(-1, _COMPARED_BYTES), end - start
        differs = heads[1:] != heads[:-1]
        differs[:, -1] = True
        repeats = np.zeros(len(start), np.bool_)
        repeats[1:] = (length[1:] == length[:-1]) & (differs.argmax(axis=1) >= length[1:])
        return repeats

    def fields_numbered(self, start: Ints, end: Ints, numbers: Sequence[int]) -> list[Fields]:
        """Gives, for each number, all such fields of these messages, in the order of the buffer."""
        none = np.empty(0, np.int64)
        by_number = {number: [Fields(none, none, none, none)] for number in numbers}
        for fields in self._all_fields(start, end):
            for number, parts in by_number.items():
                if (own := np.flatnonzero(fields.tag >> 3 == number)).size:
                    parts.append(fields if len(own) == len(fields.tag) else fields.take(own))
        joined = (Fields(*map(np.concatenate, zip(*by_number.pop(number), strict=True))) for number in numbers)
        return [fields.take(np.argsort(fields.after, kind="stable")) for fields in joined]

    def _all_fields(self, start: Ints, end: Ints) -> Iterator[Fields]:
        """Does as `fields`, but gives the last fields of a few long messages together. Rounds would take far longer."""
        for rounds, fields in enumerate(self.fields(start, end)):
            yield fields
            if rounds >= _FEW and len(fields.message) <= _FEW and not (fields.tag & 7 & ~BYTES).any():
                _, at = fields.spans()
                rest = map(self._one_by_one, fields.message.tolist(), at.tolist(), end[fields.message].tolist())
                yield Fields(*np.array(list(itertools.chain.from_iterable(rest)), np.int64).reshape(-1, 4).T)
                return

    def _one_by_one(self, message: int, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
        while at < end:
            field_tag, payload = read_varint(self.data, at)
            if field_tag & 7 in FIXED_SIZES:
                value, after = 0, payload + FIXED_SIZES[field_tag & 7]
            else:
                value, after = read_varint(self.data, payload)
            at = after + value if field_tag & 7 == BYTES else after
            if at > end or field_tag & 7 not in (VARINT, BYTES, *FIXED_SIZES) or field_tag >> 32:
                raise DecodeError("a field is of no known type, or runs past the end of its message")
            yield message, field_tag, (value + 2**63) % 2**64 - 2**63, after  # signed, as in a column

    def varints(self, at: Ints) -> tuple[Ints, Ints]:
        """The varint at each position, and the position after it."""
        first = self.bytes.take(at)
        is_long = first >= 0x80
        count = np.count_nonzero(is_long)
        if 2 * count > len(at):
            return self._long_varints(at)
        value, after = first.astype(np.int64), at + 1
        if count:
            longer = np.flatnonzero(is_long)
            value[longer], after[longer] = self._long_varints(at[longer])
        return value, after

    def _short_varints(self, at: Ints) -> tuple[Ints, Ints]:
        """The same as `varints`, and faster if they are at most three bytes long, as ids nearly always are."""
        first, second, third = (self.bytes[offset:].take(at) for offset in range(3))
        has_second = first >> 7
        has_third = has_second & (second >> 7)
        if (has_third & (third >> 7)).any():
            return self.varints(at)
        value = (third * has_third).astype(np.int32) << 14
        value |= ((second & 0x7F) * has_second).astype(np.int32) << 7
        value |= first & 0x7F
        return value.astype(np.int64), at + (1 + has_second + has_third)

    def _long_varints(self, at: Ints) -> tuple[Ints, Ints]:
        word = self._words[at]
        stops = ~word & _HIGH_BITS
        below_first_stop = (stops - _u(1)) & ~stops
        word &= below_first_stop
        for low, high, shift in _SQUEEZES:
            moved = word & high  # In place from here on, since these columns are most of a profile's decoding.
            moved >>= shift
            word &= low
            word |= moved
        after = at + (((below_first_stop & _LOW_BITS) * _LOW_BITS) >> _u(56)).view(np.int64)
        long = np.flatnonzero(stops == 0)
        if long.size:
            ninth = self.bytes[at[long] + 8].astype(np.uint64)
            has_tenth = ninth >> _u(7)
            word[long] |= ((ninth & _u(0x7F)) << _u(56)) | ((self.bytes[at[long] + 9] & has_tenth) << _u(63))
            after[long] += 1 + has_tenth.view(np.int64)
        return word.view(np.int64), after

    def leading_id(self, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """Field 1, which encoders write first and leave out when it is 0, and where the other fields start."""
        return self._if_next(1, start, end, self._short_varints)

    def next_number(self, number: int, at: Ints, end: Ints) -> tuple[Ints, Ints]:
        """A field that is expected here, or else 0; and where the other fields start."""
        return self._if_next(number, at, end, self._long_varints)

    def _if_next(
        self, number: int, at: Ints, end: Ints, read: Callable[[Ints], tuple[Ints, Ints]]
    ) -> tuple[Ints, Ints]:
        present = (self.bytes.take(at) == tag(number, VARINT)) & (at < end)
        value, after = read(at + 1)
        if not present.all():
            value, after = value * present, np.where(present, after, at)
        if (after > end).any():
            raise DecodeError("a field runs past the end of its event")
        return value, after

    def fields(self, start: Ints, end: Ints) -> Iterator[Fields]:
        """Walks the messages that span [start, end). `Fields.message` indexes these two arrays."""
        message = np.flatnonzero(start < end)
        at, end = start[message], end[message]
        while message.size:
            tags, payload = self.varints(at)
            value, after = self.varints(payload)
            wire_type = tags & 7
            at = after + value * (wire_type == BYTES)
            if (wire_type & ~BYTES).any():
                if not np.isin(wire_type, (VARINT, FIXED64, BYTES, FIXED32)).all():
                    raise DecodeError("an event has a field of no known type")
                at = np.where(wire_type == FIXED64, payload + 8, np.where(wire_type == FIXED32, payload + 4, at))
            if ((at > end) | (at < payload)).any():
                raise DecodeError("a field runs past the end of its event")
            yield Fields(message, tags, value, after)
            more = at < end
            if not more.all():
                message, at, end = message[more], at[more], end[more]
