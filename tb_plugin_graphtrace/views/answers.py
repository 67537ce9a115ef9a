"""Layers, the critical path, findings and comparisons. Ops are given by row, which `public` turns into ids."""

from typing import Any

from ..analysis import critical_path as chains
from ..analysis.derived import roles_of
from ..analysis.diff import compare
from ..analysis.findings import findings as find
from ..analysis.layers import layer_times
from ..model.report import Report, Stats


def layers(report: Report, stats: Stats) -> dict[str, Any]:
    found, phases = layer_times(roles_of(report), stats)
    return {
        "layers": [
            {
                "name": layer.name,
                "forward_us": round(layer.times["forward"], 3),
                "backward_us": round(layer.times["backward"], 3),
                "optimizer_us": round(layer.times["optimizer"], 3),
                "ops": layer.rows,
            }
            for layer in found
        ],
        "phases": {phase: round(time, 3) for phase, time in phases.items()},
    }


def critical_path(report: Report, stats: Stats) -> dict[str, Any]:
    path = chains.critical_path(report, stats, roles_of(report))
    return {
        "step": path.step,
        "note": path.note,
        "step_us": path.step_us,
        "length_us": path.length_us,
        "input_wait_us": path.input_wait_us,
        "rest_us": path.rest_us,
        "ops": [
            {"op": link.row, "name": report.rows[link.row].name, "time_us": link.time_us, "members": link.members}
            for link in path.links
        ],
        "slack": {"op": list(path.slack_us), "slack_us": list(path.slack_us.values())},
    }


def findings(report: Report, stats: Stats) -> list[dict[str, Any]]:
    return [vars(finding) for finding in find(report, stats, roles_of(report))]


def comparison(before: Report, before_stats: Stats, after: Report, after_stats: Stats) -> dict[str, Any]:
    found = compare(before, before_stats, after, after_stats)
    ops = []
    for change in found.changes:
        row = after.rows[change.after_row] if change.after_row >= 0 else before.rows[change.before_row]
        times = {"before_us": round(change.before_us, 3), "after_us": round(change.after_us, 3)}
        ops.append({"op": change.after_row, "name": row.name, "type": row.type, **times, "verdict": change.verdict})
    steps = {"before_step_us": found.before_step_us, "after_step_us": found.after_step_us}
    return {**steps, "warnings": found.warnings, "ops": ops}
