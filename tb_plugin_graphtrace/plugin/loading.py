"""Does slow work on threads of its own, so that a request can come back with progress in the meantime.

A page that wants a result asks again at once. So work that nobody has asked about for a while is abandoned.
"""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from ..logdir.cache.memory import Abandoned
from ..logdir.logdir import Logdir
from ..model.progress import hearing_stages

T = TypeVar("T")
_WAIT_SECONDS = 0.3
# How long work goes on unasked: when other work is wanted, and when none is.
_PATIENCE_SECONDS = 0.5
_LONE_PATIENCE_SECONDS = 10.0
# Finished work that nobody came back for lies outside the cache's bound, so keep little.
_MAX_UNCOLLECTED = 2


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float
    """From 0 to 1."""


class StillLoading(Exception):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress


class _Job:
    def __init__(self, runs: object, patience: float) -> None:
        self.result: Future[Any] = Future()
        self.progress = Progress("Looking at the files", 0.0)
        self.runs = runs  # as they were listed when it began
        self.patience = patience
        self.asked = time.monotonic()


class Loader:
    def __init__(self, logdir: Logdir) -> None:
        self._logdir = logdir
        self._lock = threading.Lock()
        self._jobs: dict[Hashable, _Job] = {}
        # Of abandoned work. It doubles each time, so that pages on a slow line cannot starve each other.
        self._patience: dict[Hashable, float] = {}

    def result(self, key: Hashable, work: Callable[[], T]) -> T:
        """Raises StillLoading if it is not ready soon."""
        with self._lock:
            job = self._jobs.get(key)
            if job is None or (job.result.done() and job.runs is not self._logdir.runs):
                job = self._jobs[key] = _Job(self._logdir.runs, self._patience.pop(key, _PATIENCE_SECONDS))
                threading.Thread(target=self._run, args=(key, job, work), name="graphtrace-load", daemon=True).start()
            job.asked = time.monotonic()
            finished = [each for each, other in self._jobs.items() if other.result.done() and other is not job]
            for each in finished[:-_MAX_UNCOLLECTED]:
                del self._jobs[each]
        if not wait([job.result], _WAIT_SECONDS).done:
            raise StillLoading(job.progress)
        with self._lock:
            if self._jobs.get(key) is job:
                del self._jobs[key]
        result: T = job.result.result()
        return result

    def _run(self, key: Hashable, job: _Job, work: Callable[[], object]) -> None:
        def hear(stage: str, fraction: float | None) -> None:
            if fraction is None:
                return
            job.progress = Progress(stage, round(fraction, 3))
            with self._lock:
                if self._is_abandoned(job):
                    del self._jobs[key]
                    self._patience[key] = 2 * job.patience
                    raise Abandoned

        try:
            with hearing_stages(hear):
                job.result.set_result(work())
        except Abandoned:
            pass
        except Exception as error:
            job.result.set_exception(error)

    def _is_abandoned(self, job: _Job) -> bool:
        unasked = time.monotonic() - job.asked - _WAIT_SECONDS
        has_rival = any(other.asked > job.asked and not other.result.done() for other in self._jobs.values())
        return unasked > (job.patience if has_rival else max(job.patience, _LONE_PATIENCE_SECONDS))
