"""Shares work in Python with a second core, which a thread cannot do, by forking the process.

Only the command allows it, since it owns its process, and only on Linux, where a fork is quick and safe for mere
computing. The copy changes nothing outside itself. If it fails in any way, its share is done here.
"""

import contextlib
import contextvars
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import IO, Any, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

_PIPE_BYTES = 1 << 20
_MISSING: Any = object()
_is_allowed = contextvars.ContextVar("is_allowed", default=False)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allow_second_core() -> None:
    """Allows it for this thread."""
    _is_allowed.set(sys.platform == "linux" and usable_cores() > 1)


def has_second_core() -> bool:
    return _is_allowed.get()


def on_two_cores(work: Callable[[Item], T], items: Sequence[Item]) -> Generator[T, None, None]:
    """Does as `map`. A copy of the process may take every second item, so `work` must give what can be pickled."""
    if not has_second_core() or len(items) < 2:
        yield from map(work, items)
        return
    with _forked(work, items[1::2]) as results:
        theirs = _unpickled(results)
        for number, item in enumerate(items):
            result = next(theirs, _MISSING) if number % 2 else _MISSING
            yield work(item) if result is _MISSING else result


def _unpickled(results: IO[bytes]) -> Iterator[Any]:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(results)


@contextlib.contextmanager
def _forked(work: Callable[[Item], object], items: Sequence[Item]) -> Iterator[IO[bytes]]:
    """Gives a stream of the pickled results, which ends early if the copy fails."""
    import fcntl  # Windows has none.

    reading, writing = os.pipe()
    with contextlib.suppress(OSError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    process = None
    try:
        # Python warns of our other threads. They only wait for files, and hold no lock that computing needs.
        with contextlib.suppress(OSError), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            process = os.fork()
        if process == 0:
            os.close(reading)
            contextvars.Context().run(_write_results, work, items, writing)  # Nobody hears of its progress.
    finally:
        if process == 0:
            os._exit(0)
    os.close(writing)
    try:
        with open(reading, "rb") as results:
            yield results
    finally:
        if process is not None:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):  # Our parent may have us reap at once.
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)


def _write_results(work: Callable[[Item], object], items: Sequence[Item], pipe: int) -> None:
    with open(pipe, "wb") as results:
        for item in items:
            pickle.dump(work(item), results, pickle.HIGHEST_PROTOCOL)
            results.flush()
