"""Everything about one op. Other ops are given by row."""

from typing import Any

from ..analysis.derived import fused_members_of
from ..analysis.neighbours import outputs_of, tensor_of, timed_producers
from ..analysis.stats import groups_of, row_samples
from ..analysis.variables import variable_use
from ..model.messages import GraphTraceError
from ..model.report import Report, Stats


def details(report: Report, stats: Stats, index: int) -> dict[str, Any]:
    if not 0 <= index < len(report.rows):
        raise GraphTraceError("That op is no longer in the logs. Reload the page.")
    row, timing = report.rows[index], report.timing
    elsewhere = row.status == "ran" and not stats.count[index]
    return {
        "op": index,
        "reason": f"{row.reason} It did not run in the chosen steps." if elsewhere else row.reason,
        "outputs": [tensor._asdict() for tensor in outputs_of(report, index)],
        "kernels": _kernels(report, stats, index),
        "fused": fused_members_of(report).get(index, []),
        "timed_producers": timed_producers(report, index) if stats.count[index] else [],
        "step_us": row_samples(timing, index).round(3).tolist() if timing else [],
        **_from_graph(report, index),
    }


def _from_graph(report: Report, index: int) -> dict[str, Any]:
    op = report.rows[index].op
    if op is None:
        unknown = dict.fromkeys(("inputs", "variable", "captured_as", "source"))
        return {**unknown, "control_inputs": [], "consumers": [], "attrs": {}}
    shown = report.graphs[report.rows[index].graph]
    graph, first = shown.graph, shown.first_row
    use, source = variable_use(graph, index - first), op.facts.source()
    inputs = []
    for given in op.inputs:
        tensor = tensor_of(report, first, given)
        producer = (
            {"op": first + given.op, "name": graph.ops[given.op].name}
            if given.op >= 0
            else {"op": -1, "name": given.missing}
        )
        inputs.append({**producer, "port": given.port, "dtype": tensor.dtype, "shape": tensor.shape})
    return {
        "inputs": inputs,
        "control_inputs": [first + producer for producer in op.control_inputs],
        "consumers": [first + consumer for consumer in graph.consumers[index - first]],
        "attrs": op.facts.attrs(),
        "variable": use and {"name": graph.ops[use.variable].facts.label(), "access": use.access},
        "captured_as": op.facts.captured_as(),
        "source": source and vars(source),
    }


def _kernels(report: Report, stats: Stats, index: int) -> list[dict[str, Any]]:
    if report.timing is None:
        return []
    kernels: dict[tuple[str, str, str], dict[str, Any]] = {}
    for position in groups_of(report.timing, index):
        group = report.timing.groups[position]
        if stats.group_count[position]:
            name = report.timing.trace.labels[group.label].text
            empty = {
                "name": name,
                "side": group.side,
                "device": group.device,
                "match": group.match,
                "count": 0,
                "total_us": 0.0,
            }
            kernel = kernels.setdefault((name, group.side, group.device), empty)
            kernel["count"] += int(stats.group_count[position])
            kernel["total_us"] = round(kernel["total_us"] + float(stats.group_us[position]), 3)
    return sorted(kernels.values(), key=lambda kernel: -kernel["total_us"])
