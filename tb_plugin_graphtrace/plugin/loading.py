"""Builds reports on threads of their own, so that a request can come back with progress in the meantime."""

import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass

from ..answers.study import Study
from ..logdir.logdir import Logdir
from ..logdir.reports import Query, load_study

_WAIT_SECONDS = 0.3
# Finished reports that nobody came back for lie outside the cache's bound, so keep few.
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
    def __init__(self, logdir: Logdir, query: Query) -> None:
        self.result: Future[Study] = Future()
        self.progress = Progress("Looking at the files", 0.0)
        self.runs = logdir.runs
        threading.Thread(target=self._run, args=(logdir, query), name="graphtrace-load", daemon=True).start()

    def _run(self, logdir: Logdir, query: Query) -> None:
        try:
            self.result.set_result(load_study(logdir, query, self._advance))
        except Exception as error:
            self.result.set_exception(error)

    def _advance(self, stage: str, fraction: float) -> None:
        self.progress = Progress(stage, round(fraction, 3))


class Loader:
    def __init__(self, logdir: Logdir) -> None:
        self._logdir = logdir
        self._lock = threading.Lock()
        self._jobs: dict[Query, _Job] = {}

    def study(self, query: Query) -> Study:
        """Raises StillLoading if it is not ready soon."""
        with self._lock:
            job = self._jobs.get(query)
            if job is None or (job.result.done() and job.runs is not self._logdir.runs):
                job = self._jobs[query] = _Job(self._logdir, query)
            finished = [key for key, other in self._jobs.items() if other.result.done() and other is not job]
            for key in finished[:-_MAX_UNCOLLECTED]:
                del self._jobs[key]
        if not wait([job.result], _WAIT_SECONDS).done:
            raise StillLoading(job.progress)
        with self._lock:
            if self._jobs.get(query) is job:
                del self._jobs[query]
        return job.result.result()
