"""The op table with names in place of row numbers, and the ways to pick from it."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..analysis.neighbours import outputs_of
from ..analysis.stats import first_starts
from ..model.messages import GraphTraceError
from ..model.report import Report, Stats

_SUGGESTIONS = 5


def chosen_rows(report: Report, stats: Stats, pattern: str | None) -> list[int]:
    """Slowest first."""
    try:
        search = re.compile(pattern or "").search
    except re.error as error:
        raise GraphTraceError(f"The filter {pattern!r} is not a regular expression: {error}.") from error
    rows, graph = report.rows, report.chosen_graph
    return [
        i
        for i in stats.order.tolist()
        if search(rows[i].name) and (graph is None or (rows[i].op and rows[i].function == graph))
    ]


def op_fields(report: Report, stats: Stats, indexes: Iterable[int]) -> Iterator[dict[str, Any]]:
    count = stats.count.tolist()
    times = {
        name: getattr(stats, name).round(3).tolist()
        for name in ("host_us", "device_us", "mean_us", "median_us", "spread_us")
    }
    starts = first_starts(report.timing, stats).round(3).tolist() if report.timing else []
    measured = report.timing.trace.outputs if report.timing else {}
    for index in indexes:
        row = report.rows[index]
        inputs, controls = None, []
        if row.op is not None:
            graph = report.graphs[row.graph].graph
            inputs = [graph.input_name(given) for given in row.op.inputs]
            controls = [graph.ops[producer].name for producer in row.op.control_inputs]
        yield {
            "id": row.id,
            "name": row.name,
            "type": row.type,
            "match": row.match,
            "graph": None if row.op is None else row.function,
            "inputs": inputs,
            "control_inputs": controls,
            "status": row.status,
            "fused_into": report.rows[row.fused_into].name if row.fused_into >= 0 else None,
            "count": count[index],
            **{name: column[index] for name, column in times.items()},
            "start_us": starts[index] if count[index] else None,
            "output_bytes": sum(each.bytes or 0 for each in outputs_of(report, index)) or None
            if row.name in measured
            else None,
        }


def find_row(report: Report, wanted: str) -> int:
    """By id, by name, by tensor name, by the trace's spelling, or by the name of what an op captured."""
    rows, timing = report.rows, report.timing
    name = re.sub(r":\d+$", "", wanted)

    def as_traced() -> Iterator[int]:
        for group in timing.groups if timing else ():
            assert timing is not None
            if wanted in (timing.trace.labels[group.label].text, timing.trace.labels[group.label].name):
                yield group.row

    searches = (
        (i for i, row in enumerate(rows) if row.id == wanted),
        (i for i, row in enumerate(rows) if row.name in (wanted, name)),
        as_traced(),
        (
            i
            for i, row in enumerate(rows)
            if row.op
            and row.op.is_input
            and name == (row.op.facts.label() if row.op.role == "variable" else row.op.facts.captured_as())
        ),
        (i for i, row in enumerate(rows) if row.name.endswith(f"/{name}")),
    )
    for search in searches:
        found = list(dict.fromkeys(search))
        found = [index for index in found if rows[index].function == report.chosen_graph] or found
        if len(found) == 1:
            return found[0]
        if found:
            ids = "".join(f"\n  {rows[index].id}" for index in found)
            raise GraphTraceError(f"{wanted!r} names {len(found)} ops. Give one of these ids:{ids}")
    near = [row.name for row in rows if wanted.lower() in row.name.lower()][:_SUGGESTIONS]
    near = near or difflib.get_close_matches(wanted, [row.name for row in rows], _SUGGESTIONS)
    hint = "".join(f"\n  {each}" for each in near)
    elsewhere = [graph.name for graph in report.other_graphs if any(op.name == name for op in graph.ops)]
    if elsewhere:
        raise GraphTraceError(f"{wanted!r} is in a graph that is not shown. Choose the graph {' or '.join(elsewhere)}.")
    raise GraphTraceError(f"There is no op named {wanted!r}." + (f" These are near:{hint}" if near else ""))
