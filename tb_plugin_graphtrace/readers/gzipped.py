"""Any profile, trace or model may have been gzipped. Its reader sees what is inside."""

import contextlib
import gzip
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO

from ..model.messages import UnreadableError
from .sniff import HEAD_BYTES, refuse_past_limit

_MAGIC = b"\x1f\x8b\x08"
_BLOCK_BYTES = 1 << 22


def unpacked_head(head: bytes) -> bytes:
    if head.startswith(_MAGIC):
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, HEAD_BYTES)
    return head


def is_gzipped(stream: IO[bytes]) -> bool:
    magic = stream.read(len(_MAGIC))
    stream.seek(0)
    return magic == _MAGIC


@contextlib.contextmanager
def unpacked(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Through a temporary file, since readers seek, and gzip would start again for each step back."""
    if not is_gzipped(stream):
        yield stream
        return
    with contextlib.ExitStack() as stack:
        try:
            copy = stack.enter_context(tempfile.TemporaryFile())
            packed = gzip.GzipFile(fileobj=stream)
            while block := packed.read(_BLOCK_BYTES):
                refuse_past_limit(copy.tell() + len(block))
                copy.write(block)
            copy.seek(0)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UnreadableError(f"is cut short or damaged: it cannot be unpacked ({error})", "damaged") from error
        except OSError as error:
            complaint = f"cannot be unpacked into the temporary folder ({error.strerror or error})"
            raise UnreadableError(complaint, "unreachable") from error
        yield copy
