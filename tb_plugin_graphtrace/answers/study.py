"""A report with what has been worked out from it, since the tab asks for the same again with every click."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from ..model.report import JoinedReport
from ..model.timing import Stats
from .stats import compute_stats

T = TypeVar("T")
_KEPT_CHOICES = 3


class Study:
    """The report never changes. All that is remembered about it lives here, and exactly as long."""

    def __init__(self, report: JoinedReport) -> None:
        self.report = report
        self._results: dict[Callable[..., Any], Any] = {}
        self._locks: dict[Callable[..., Any], threading.Lock] = {}
        self._stats: dict[str, Stats] = {}  # the most recently used last
        self._stats_lock = threading.Lock()

    def stats(self, choice: str) -> Stats:
        """The totals over a choice of steps."""
        with self._stats_lock:
            stats = self._stats.pop(choice, None) or compute_stats(self.report, choice)
            self._stats[choice] = stats
            if len(self._stats) > _KEPT_CHOICES:
                del self._stats[next(iter(self._stats))]
        return stats

    def once(self, work_out: Callable[["Study"], T]) -> T:
        # Each pane asks at the same moment, and only the first should do the work.
        with self._locks.setdefault(work_out, threading.Lock()):
            if work_out not in self._results:
                self._results[work_out] = work_out(self)
            result: T = self._results[work_out]
        return result


def remembered(work_out: Callable[[Study], T]) -> Callable[[Study], T]:
    """Makes a function run once per study. Its callers share the result, so none may change it."""

    @functools.wraps(work_out)
    def recall(study: Study) -> T:
        return study.once(work_out)

    return recall
