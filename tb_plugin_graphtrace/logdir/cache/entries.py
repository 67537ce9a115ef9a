"""The file of one entry: the length and the checksum of a JSON header, that header, and the arrays that it lists."""

import json
import os
import struct
from typing import IO, Any

import google_crc32c
import numpy as np

from .packing import Buffer, pack, unpack

_OPENING = struct.Struct("<QI")


def _checksum(buffer: Buffer) -> int:
    fixed = buffer.view()
    fixed.flags.writeable = False  # The library takes only what cannot change.
    return int(google_crc32c.value(fixed))


def encoded(name: str, value: object) -> list[Buffer]:
    """The parts of an entry's file."""
    tree, buffers = pack(value)
    listed = [(len(buffer), _checksum(buffer)) for buffer in buffers]
    header = json.dumps(
        {"name": name, "buffers": listed, "value": tree}, separators=(",", ":"), check_circular=False
    ).encode()
    return [np.frombuffer(_OPENING.pack(len(header), google_crc32c.value(header)) + header, np.uint8), *buffers]


def read_entry(name: str, stream: IO[bytes]) -> Any:
    size = os.fstat(stream.fileno()).st_size
    length, checksum = _OPENING.unpack(stream.read(_OPENING.size))
    header = json.loads(_read_buffer(stream, min(length, size), checksum).tobytes())
    if header["name"] != name or _OPENING.size + length + sum(each for each, _ in header["buffers"]) != size:
        raise ValueError("the entry has another name or size")
    return unpack(header["value"], [_read_buffer(stream, *listed) for listed in header["buffers"]])


def _read_buffer(stream: IO[bytes], length: int, checksum: int) -> Buffer:
    buffer = np.empty(length, np.uint8)
    if stream.readinto(buffer) != length or _checksum(buffer) != checksum:  # type: ignore[attr-defined]
        raise ValueError("the entry is damaged")
    return buffer
