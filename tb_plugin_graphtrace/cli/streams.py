"""Standard output and error, made so that a command always reaches its verdict.

A reader that leaves early, as `head` does, only loses the rest. Any other failure to write a result is an error.
"""

import contextlib
import io
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from ..model.messages import GraphTraceError


def _give_up(stream: TextIO, error: OSError, holds_results: bool) -> None:
    # Or Python would try again, and complain, as it exits.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
    if holds_results and not isinstance(error, BrokenPipeError):
        raise GraphTraceError(f"Standard output cannot be written ({error.strerror or error}).") from error


class _Guarded:
    def __init__(self, stream: TextIO | None, holds_results: bool) -> None:
        self._stream = stream or io.TextIOWrapper(io.BytesIO())  # None if the shell closed it
        self._holds_results = holds_results
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            _give_up(self._stream, error, self._holds_results)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            _give_up(self._stream, error, self._holds_results)


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    out: Any = _Guarded(sys.stdout, holds_results=True)
    err: Any = _Guarded(sys.stderr, holds_results=False)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        yield


def write_bytes(chunks: Iterable[bytes]) -> None:
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except OSError as error:
        _give_up(sys.stdout, error, holds_results=True)
