"""A report's totals over a choice of steps, as columns."""

from typing import Any

from ..analysis.stats import warm_up_note
from ..model.report import Report, Stats


def device_totals(report: Report, stats: Stats) -> list[dict[str, Any]]:
    return [
        {"name": name, "side": side, "total_us": round(float(stats.group_us[groups].sum()), 3)}
        for (name, side), groups in (report.timing.device_groups.items() if report.timing else ())
    ]


def times(report: Report, stats: Stats) -> dict[str, Any]:
    ran = stats.order[stats.count[stats.order] > 0]
    columns = ("host_us", "mean_us", "median_us", "spread_us")
    return {
        "steps": stats.steps,
        "median_step_us": stats.median_step_us,
        "warm_up_note": warm_up_note(report.timing.steps, stats) if report.timing else None,
        "outside_us": stats.outside_us,
        "host": stats.host._asdict(),
        "device": stats.device._asdict(),
        "devices": device_totals(report, stats),
        "ops": {
            "op": ran.tolist(),
            "count": stats.count[ran].tolist(),
            **{name: getattr(stats, name)[ran].round(3).tolist() for name in columns},
        },
    }
