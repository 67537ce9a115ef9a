"""Remembers what is worked out from a report, since the tab asks for it again with every click."""

from collections.abc import Callable
from typing import TypeVar

from ..model.report import Report, Stats
from .layers import Roles, row_roles
from .stats import compute_stats

T = TypeVar("T")
_KEPT_CHOICES = 3


def stats_of(report: Report, choice: str) -> Stats:
    kept: dict[str, Stats] = report.derived.get("stats", {})
    if choice in kept:
        return kept[choice]
    stats = compute_stats(report, choice)
    report.derived["stats"] = dict([*kept.items(), (choice, stats)][-_KEPT_CHOICES:])
    return stats


def derived(report: Report, name: str, work_out: Callable[[], T]) -> T:
    if name not in report.derived:
        report.derived[name] = work_out()
    value: T = report.derived[name]
    return value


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
