"""An executor whose calls run in Python processes of their own.

`ProcessPoolExecutor` would not do. It either forks, which is unsafe beside TensorBoard's threads, or runs the user's
script again. And when one of its processes dies, every call fails, with no word of which was the cause.
"""

import contextlib
import functools
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

# It takes our import path first, so that it runs this very copy of the package.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
# The limit of a container, and what it uses, in versions 2 and 1 of Linux's control groups.
_CONTAINER_FILES = [
    ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.current"),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory/memory.usage_in_bytes"),
]
_ASSUMED_FREE_BYTES = 4 * 10**9


class ProcessDiedError(Exception):
    pass


class Processes(ThreadPoolExecutor):
    """A pool in which each thread hands its calls to one process, and starts another if that one dies."""

    def __init__(self, count: int) -> None:
        super().__init__(count, "graphtrace-process")
        self._lock = threading.Lock()
        self._by_thread: dict[int, subprocess.Popen[bytes]] = {}
        self._is_closed = False

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._call, functools.partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Ends the processes. It waits for no call, so that Ctrl-C takes effect at once."""
        with self._lock:
            self._is_closed = True
            for process in self._by_thread.values():
                process.kill()
        super().shutdown(cancel_futures=True)
        while self._by_thread:
            _end(self._by_thread.popitem()[1])

    def _call(self, call: Callable[[], T]) -> T:
        request, process = pickle.dumps(call), self._own_process()
        assert process.stdin is not None and process.stdout is not None
        try:
            process.stdin.write(request)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            with self._lock:
                del self._by_thread[threading.get_ident()]
            raise ProcessDiedError(_cause(_end(process))) from None
        if error is not None:
            raise error
        value: T = result
        return value

    def _own_process(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise ProcessDiedError("was stopped")
            if (thread := threading.get_ident()) not in self._by_thread:
                command = [sys.executable, "-c", _START, *map(str, sys.path)]
                self._by_thread[thread] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            return self._by_thread[thread]


def _end(process: "subprocess.Popen[bytes]") -> int:
    """Closes a process's pipes, which ends it if it is still there, and gives its exit status."""
    with contextlib.suppress(OSError), process:
        pass
    return process.wait()


def _cause(status: int) -> str:
    if status >= 0:
        return f"ended with status {status}"
    return "was killed, perhaps for lack of memory" if status == -signal.SIGKILL else f"ended on signal {-status}"


def serve() -> None:
    """Answers calls until the other end goes away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which then stops us.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with open(os.devnull, "wb") as nowhere:  # What a library prints must not mix with the answers.
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
    with contextlib.suppress(EOFError, BrokenPipeError), answers:
        while True:
            call = pickle.load(sys.stdin.buffer)
            try:
                answer = pickle.dumps((call(), None))
            except Exception as error:
                answer = pickle.dumps((None, error))
            answers.write(answer)
            answers.flush()


def free_bytes() -> int:
    """The memory that Linux says is available, within a container's limit. Elsewhere, half of all there is."""
    known = []
    with contextlib.suppress(OSError, IndexError, ValueError):
        known.append(1024 * int(Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0]))
    for limit, used in _CONTAINER_FILES:
        with contextlib.suppress(OSError, ValueError):  # With no limit, the file says "max".
            known.append(int(Path(limit).read_text()) - int(Path(used).read_text()))
    if not known:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            known.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
    return min(known, default=_ASSUMED_FREE_BYTES)
