"""Shares work in Python with a second core, which a thread cannot do, by forking the process.

Only the command allows it, since it owns its process, and only on Linux, where a fork is quick and safe for mere
computing. The copy changes nothing outside itself. If it fails in any way, its share is done here.
"""

import contextlib
import contextvars
import itertools
import os
import pickle
import select
import signal
import struct
import sys
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Generic, TypeVar, cast

Item = TypeVar("Item")
T = TypeVar("T")

_PIPE_BYTES = 1 << 20
_ORDER = struct.Struct("q")
_AHEAD = 2  # items that the copy is given at once, and about as many results that wait for their turn
_is_allowed = contextvars.ContextVar("is_allowed", default=False)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allow_second_core() -> None:
    """Allows it for this thread."""
    _is_allowed.set(sys.platform == "linux" and usable_cores() > 1)


def has_second_core() -> bool:
    return _is_allowed.get()


def on_two_cores(work: Callable[[Item], T], items: Sequence[Item]) -> Generator[T, None, None]:
    """Does as `map`. A copy of the process may take some items, so `work` must give what can be pickled."""
    if not has_second_core() or len(items) <= _AHEAD:
        yield from map(work, items)
        return
    # Whichever is free takes the next item, since cores differ in speed, and we also pass the results on.
    numbers, theirs, done = iter(range(len(items))), deque[int](), dict[int, T]()
    with contextlib.closing(_Copy(lambda number: work(items[number]))) as copy:
        for number in range(len(items)):
            while number not in done:
                for ordered in itertools.islice(numbers, _AHEAD - len(theirs)):
                    copy.order(ordered)
                    theirs.append(ordered)
                if copy.has_result() or len(done) > _AHEAD or (own := next(numbers, None)) is None:
                    done[theirs[0]] = copy.result_of(theirs[0])
                    theirs.popleft()
                else:
                    done[own] = work(items[own])
            yield done.pop(number)


class _Copy(Generic[T]):
    """A fork that does `work` on each number that it is sent, in their order."""

    def __init__(self, work: Callable[[int], T]) -> None:
        import fcntl  # Windows has none.

        (their_orders, self._orders), (results, their_results) = os.pipe(), os.pipe()
        with contextlib.suppress(OSError):
            fcntl.fcntl(results, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._work, self._process = work, None
        try:
            # Python warns of our other threads. They only wait for files, and hold no lock that computing needs.
            with contextlib.suppress(OSError), warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                self._process = os.fork()
            if self._process == 0:
                os.close(self._orders)
                os.close(results)
                contextvars.Context().run(self._serve, their_orders, their_results)  # Nobody hears of its progress.
        finally:
            if self._process == 0:
                os._exit(0)
        os.close(their_orders)
        os.close(their_results)
        self._results = os.fdopen(results, "rb")

    def _serve(self, orders: int, results: int) -> None:
        with open(results, "wb") as stream:
            while order := os.read(orders, _ORDER.size):
                pickle.dump(self._work(*_ORDER.unpack(order)), stream, pickle.HIGHEST_PROTOCOL)
                stream.flush()

    def order(self, number: int) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._orders, _ORDER.pack(number))

    def has_result(self) -> bool:
        return bool(select.select([self._results], [], [], 0)[0])

    def result_of(self, number: int) -> T:
        """Gives the result of the oldest order, which is this one."""
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            return cast(T, pickle.load(self._results))
        return self._work(number)

    def close(self) -> None:
        os.close(self._orders)
        self._results.close()
        if self._process is not None:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):  # The system may reap it at once.
                os.kill(self._process, signal.SIGKILL)
                os.waitpid(self._process, 0)
