"""The op table, with names in place of row numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import results
from ..answers.labels import labels
from ..answers.layers import row_layers
from ..answers.measures import MEASURES, measure_values
from ..answers.phases import row_phases
from ..answers.stats import first_starts
from ..answers.study import Study
from ..model.adjacency import first_positions
from ..model.coded import Coded
from ..model.columns import Floats, Ints, Mask, flags, ints, mask_of
from ..model.edges import EdgeKind
from ..model.graph import tensor_name
from ..model.messages import GraphTraceError, choose
from ..model.report import JoinedReport
from ..model.text import clipped
from ..model.timing import Stats

_SHORT_KEYS = {"median": "median_us", "spread": "spread_us", "gain": "gain_us"}
_SHOWN_CHARACTERS = 80


def name_test(pattern: str | None) -> Callable[[str], object]:
    try:
        return re.compile(pattern or "").search
    except (re.error, OverflowError, RecursionError) as error:
        shown = clipped(pattern or "", _SHOWN_CHARACTERS)
        raise GraphTraceError(f"The filter {shown!r} is not a regular expression: {error}.") from error


def filtered(report: JoinedReport, pattern: str | None) -> Mask:
    """The rows that count, in every grouping alike."""
    rows = report.rows
    wanted = flags(map(name_test(pattern), rows.name))
    if report.chosen_graph is not None:
        wanted &= rows.on_graph & rows.function.among(report.chosen_graph)
    return wanted


def chosen_rows(report: JoinedReport, stats: Stats, pattern: str | None) -> Ints:
    """Slowest first."""
    return stats.order[filtered(report, pattern)[stats.order]]


def sorted_rows(study: Study, stats: Stats, chosen: Ints, key: str) -> Ints:
    """Ties keep their order. A measure sorts from its largest value down, and what is unknown comes last."""
    report = study.report
    texts: dict[str, Sequence[str] | Coded[Any]] = {
        "name": report.rows.name,
        "type": report.rows.type,
        "status": report.outcomes.status,
    }
    measures = {each.measure.name: each.compute for each in MEASURES}
    choose(key, ["time", "start", *texts, *_SHORT_KEYS, *measures], "--sort key")
    if key == "time":
        return chosen
    if key in texts:
        return ints(sorted(chosen.tolist(), key=lambda row: texts[key][row] or ""))
    values = _starts(report, stats) if key == "start" else -measures[_SHORT_KEYS.get(key, key)](study, stats)
    return chosen[np.argsort(values[chosen], kind="stable")]


def is_costly(sort_key: str) -> bool:
    return any(each.costly and each.measure.name == _SHORT_KEYS.get(sort_key, sort_key) for each in MEASURES)


def _starts(report: JoinedReport, stats: Stats) -> Floats:
    starts = first_starts(report.timing, stats).round(3) if report.timing else np.nan
    return np.where(stats.count > 0, starts, np.nan)


def op_results(study: Study, stats: Stats, chosen: Ints, costly_too: bool = False) -> Iterator[results.Op]:
    """One at a time, so that a long table can be printed without being held."""
    report, rows, outcomes = study.report, study.report.rows, study.report.outcomes
    inputs, controls = (_ProducerNames(report, chosen, kind) for kind in (EdgeKind.ARGUMENT, EdgeKind.CONTROL))
    types, matches, statuses = rows.type.tolist(), outcomes.match.tolist(), outcomes.status.tolist()
    on_graph, functions, fused_into = rows.on_graph.tolist(), rows.function.tolist(), outcomes.fused_into.tolist()
    starts, labelled = _starts(report, stats).tolist(), labels(report, mask_of(chosen, len(rows)))
    layers, phases = row_layers(study).tolist(), row_phases(study).tolist()

    measures = measure_values(study, stats, costly_too)
    numbers = {measure.name: measure.numbers(values) for measure, values in measures.items()}
    count, host_us, device_us = numbers.pop("count"), numbers.pop("host_us"), numbers.pop("device_us")
    mean_us, median_us, spread_us = numbers.pop("mean_us"), numbers.pop("median_us"), numbers.pop("spread_us")
    output_bytes = numbers.pop("output_bytes")
    for row in chosen.tolist():
        yield results.Op(
            id=rows.id[row],
            name=rows.name[row],
            type=types[row],
            match=matches[row],
            graph=functions[row] if on_graph[row] else None,
            inputs=inputs[row] if on_graph[row] else None,
            control_inputs=controls[row],
            status=statuses[row],
            fused_into=rows.name[fused_into[row]] if fused_into[row] >= 0 else None,
            count=count[row],
            host_us=host_us[row],
            device_us=device_us[row],
            mean_us=mean_us[row],
            median_us=median_us[row],
            spread_us=spread_us[row],
            start_us=starts[row] if count[row] else None,
            output_bytes=output_bytes[row],
            label=labelled.get(row),
            layer=layers[row],
            phase=phases[row],
            measures={name: column[row] for name, column in numbers.items()},
        )


class _ProducerNames:
    """For the chosen rows, the names at the far end of one kind of edge, in argument order."""

    def __init__(self, report: JoinedReport, chosen: Ints, kind: EdgeKind) -> None:
        is_chosen, consumers = mask_of(chosen, len(report.rows)), [ints([])]
        self._names: list[str] = []
        for shown in report.graphs:
            names, edges = shown.graph.ops.name, shown.graph.edges
            own = np.flatnonzero((edges.kind == kind) & is_chosen[shown.rows][edges.consumer])
            consumers.append(edges.consumer[own] + shown.first_row)
            columns = (column.tolist() for column in (own, edges.producer[own], edges.port[own]))
            for edge, producer, port in zip(*columns, strict=True):
                self._names.append(tensor_name(edges.missing[edge] if producer < 0 else names[producer], port))
        self._first = first_positions(np.concatenate(consumers), len(report.rows)).tolist()

    def __getitem__(self, row: int) -> list[str]:
        return self._names[self._first[row] : self._first[row + 1]]
