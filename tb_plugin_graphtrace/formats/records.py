"""The framing of event files: length, its checksum, payload, its checksum."""

import struct

import google_crc32c

HEADER = struct.Struct("<QI")
FOOTER = struct.Struct("<I")
OVERHEAD = HEADER.size + FOOTER.size


def masked_crc(data: bytes) -> int:
    return masked(google_crc32c.value(data))


def masked(crc: int) -> int:
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def frame(payload: bytes) -> bytes:
    """One record, ready to append to an event file."""
    length = len(payload)
    header = HEADER.pack(length, masked_crc(length.to_bytes(8, "little")))
    return header + payload + FOOTER.pack(masked_crc(payload))


def starts_with_record(head: bytes) -> bool:
    return len(head) >= HEADER.size and HEADER.unpack_from(head)[1] == masked_crc(head[:8])
