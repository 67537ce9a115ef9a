"""Finds the fields of a protobuf message in a stream without reading them, so that a large file is never held whole."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from .wire import BYTES, FIXED_SIZES, VARINT, Messages, read_varint

_LONGEST_HEADER = 20
_FIRST_BLOCK_BYTES, _LONG_BLOCK_BYTES, _LONGEST_BLOCK_BYTES = 1 << 14, 1 << 17, 1 << 20


class Span(NamedTuple):
    tag: int
    start: int
    payload: int
    end: int


def read_range(stream: IO[bytes], start: int, end: int) -> bytes:
    stream.seek(start)
    data = stream.read(end - start)
    if len(data) != end - start:
        raise DecodeError("the file ends inside a field")
    return data


def field_spans(stream: IO[bytes], start: int, end: int) -> Iterator[Span]:
    while start < end:
        header = read_range(stream, start, min(start + _LONGEST_HEADER, end))
        tag, after = read_varint(header, 0)
        if tag & 7 in FIXED_SIZES:
            payload, size = after, FIXED_SIZES[tag & 7]
        elif tag & 7 in (VARINT, BYTES):
            value, payload = read_varint(header, after)
            size = value if tag & 7 == BYTES else 0
        else:
            raise DecodeError("a field is of no known type")
        if tag < 8 or start + payload + size > end:
            raise DecodeError("a field runs past the end of its message")
        yield Span(tag, start, start + payload, start + payload + size)
        start += payload + size


def after_small_fields(stream: IO[bytes], at: int, end: int, largest: int = 1 << 14, stop_tag: int = 0) -> int:
    """Skips small messages, over a million of which `field_spans` would take seconds. Gives the position after them."""
    size = _FIRST_BLOCK_BYTES
    while at < end:
        skipped = _small_fields_length(read_range(stream, at, min(at + size, end)), largest, stop_tag)
        at += skipped
        if skipped < size - _LONGEST_HEADER:
            break
        size = min(2 * size, _LONGEST_BLOCK_BYTES)
    if at > end:
        raise DecodeError("a field runs past the end of its message")
    return at


def _small_fields_length(block: bytes, largest: int, stop_tag: int) -> int:
    """The last of them may reach past the block."""
    at, last = 0, len(block) - 2
    if len(block) >= _LONG_BLOCK_BYTES and block[0] & 0x87 == BYTES and block[0] != stop_tag:
        start, end = Messages(block).leading(block[0])
        at = int(end[np.logical_and.accumulate(end - start < largest)].max(initial=0))
    while at < last and (tag := block[at]) & 0x87 == BYTES and tag != stop_tag:
        if (low := block[at + 1]) < 0x80:
            at += 2 + low
        elif (high := block[at + 2]) < largest >> 7:
            at += 3 + (low & 0x7F) + (high << 7)
        else:
            break
    return at


def split_message(stream: IO[bytes], start: int, end: int, bulky_tag: int) -> tuple[list[Span], bytes]:
    """Gives where the bulky fields lie, and all the other fields as an encoded message."""
    bulky: list[Span] = []
    others: list[bytes] = []
    at = start
    while at < end:
        span = next(field_spans(stream, at, end))
        at = span.end
        if span.tag == bulky_tag:
            others.append(read_range(stream, start, span.start))
            bulky.append(span)
            start = span.end
        else:
            at = after_small_fields(stream, at, end, stop_tag=bulky_tag)
    return bulky, b"".join([*others, read_range(stream, start, end)])
