"""Any profile, trace or model may have been gzipped. Its reader sees what is inside."""

import contextlib
import gzip
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO, cast

from ..model.messages import UnreadableError
from .sniff import HEAD_BYTES, refuse_past_limit

_MAGIC = b"\x1f\x8b\x08"
_BLOCK_BYTES = 1 << 22
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)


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
def streamed(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """For a reader that only goes forwards. It needs no room and has no limit."""
    try:
        yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_gzipped(stream) else stream
    except _DAMAGE as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> UnreadableError:
    return UnreadableError(f"is cut short or damaged: it cannot be unpacked ({error})", "damaged")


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
        except _DAMAGE as error:
            raise _damaged(error) from error
        except OSError as error:
            complaint = f"cannot be unpacked into the temporary folder ({error.strerror or error})"
            raise UnreadableError(complaint, "unreachable") from error
        yield copy
