"""Remembers what is worked out from a report, since the tab asks for it again with every click."""

import threading
from collections.abc import Callable
from typing import TypeVar

from ..model.report import Report, Stats
from .layers import Roles, row_roles
from .stats import compute_stats

T = TypeVar("T")
_KEPT_CHOICES = 3


def derived(report: Report, name: str, work_out: Callable[[], T]) -> T:
    # Each pane asks at the same moment, and only the first should do the work.
    with report.derived_locks.setdefault(name, threading.Lock()):
        if name not in report.derived:
            report.derived[name] = work_out()
        value: T = report.derived[name]
    return value


def stats_of(report: Report, choice: str) -> Stats:
    kept: dict[str, Stats] = derived(report, "stats", dict)
    with report.derived_locks["stats"]:
        kept[choice] = kept.pop(choice) if choice in kept else compute_stats(report, choice)
        if len(kept) > _KEPT_CHOICES:
            del kept[next(iter(kept))]
        return kept[choice]


def roles_of(report: Report) -> Roles:
    return derived(report, "roles", lambda: row_roles(report))


def fused_members_of(report: Report) -> dict[int, list[int]]:
    """Each row whose kernel holds other ops, with those ops."""

    def gather() -> dict[int, list[int]]:
        members: dict[int, list[int]] = {}
        for index, row in enumerate(report.rows):
            if row.fused_into >= 0:
                members.setdefault(row.fused_into, []).append(index)
        return members

    return derived(report, "members", gather)
