"""Remembers what is worked out from a report, since the tab asks for it again with every click."""

from ..model.report import Report, Stats
from .layers import Roles, row_roles
from .stats import compute_stats

_KEPT_CHOICES = 3


def stats_of(report: Report, choice: str) -> Stats:
    kept: dict[str, Stats] = report.derived.get("stats", {})
    if choice in kept:
        return kept[choice]
    stats = compute_stats(report, choice)
    report.derived["stats"] = dict([*kept.items(), (choice, stats)][-_KEPT_CHOICES:])
    return stats


def roles_of(report: Report) -> Roles:
    roles: Roles = report.derived.get("roles") or report.derived.setdefault("roles", row_roles(report))
    return roles


def fused_members_of(report: Report) -> dict[int, list[int]]:
    """Each row whose kernel holds other ops, with those ops."""
    if "members" not in report.derived:
        found: dict[int, list[int]] = {}
        for index, row in enumerate(report.rows):
            if row.fused_into >= 0:
                found.setdefault(row.fused_into, []).append(index)
        report.derived["members"] = found
    members: dict[int, list[int]] = report.derived["members"]
    return members
