"""The part of a report that does not depend on the choice of steps, as columns. frontend/src/data/wire.ts types it."""

import posixpath
from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np

from ..analysis.derived import stats_of
from ..analysis.keras_layers import LayerFinder
from ..analysis.neighbours import outputs_of
from ..analysis.pairing import is_helper
from ..analysis.rows import unique_name
from ..model.messages import Note
from ..model.report import Report, Row
from ..model.units import microseconds

T = TypeVar("T", bound=Hashable)
_CHIP_CHARACTERS = 48


def _number(numbers: dict[T, int], value: T) -> int:
    return numbers.setdefault(value, len(numbers))


def notes_payload(notes: list[Note]) -> list[dict[str, Any]]:
    return [{"text": f"{note.text} {note.remedy}".strip(), "paste": note.paste} for note in notes]


def structure(report: Report) -> dict[str, Any]:
    rows, timing = report.rows, report.timing
    pictures = _pictures(report)
    position = {graph: index for index, (graph, _) in enumerate(pictures)}
    picture = [position[row.graph] for row in rows]
    names = [info["name"] for _, info in pictures]
    types: dict[str, int] = {}
    devices: dict[str, int] = {}
    tensors: dict[tuple[str | None, str | None], int] = {}
    ops = {
        "name": [row.name for row in rows],
        "id": {i: row.id for i, row in enumerate(rows) if row.id != f"{names[picture[i]]}:{row.name}"},
        "type": [_number(types, row.type) for row in rows],
        "graph": picture,
        "place": _places(report),
        "role": [row.op.role if row.op else "" for row in rows],
        "label": _labels(report),
        "aliases": _aliases(report),
        "status": [row.status for row in rows],
        "match": [row.match for row in rows],
        "fused_into": [row.fused_into for row in rows],
        "device": [_number(devices, device) if device else -1 for device in _devices(report)],
    }
    edges = _edges(report, tensors)
    largest = _largest(report)
    return {
        "run": report.run,
        "trace": report.trace,
        "host": report.host,
        "side": timing.side if timing else "host",
        "graphs": [info for _, info in pictures],
        "other_graphs": [
            {"name": graph.name, "ops": len(graph.ops), "helper": is_helper(graph, largest)}
            for graph in report.other_graphs
        ],
        "types": list(types),
        "devices": list(devices),
        "tensors": [{"dtype": dtype, "shape": shape} for dtype, shape in tensors],
        "ops": ops,
        "edges": edges,
        "steps": _steps(report),
        "steps_found_by": timing.steps.found_by if timing else None,
        "notes": notes_payload(report.notes),
        "problems": [vars(problem) for problem in report.problems],
    }


def _largest(report: Report) -> int:
    return max((len(graph.ops) for graph in [*report.other_graphs, *(each.graph for each in report.graphs)]), default=0)


def _draws_layers(report: Report) -> bool:
    if report.timing is None:
        return report.keras is not None and not report.graphs
    return report.keras is not None and all(shown.why is None for shown in report.graphs)


def _pictures(report: Report) -> list[tuple[int, dict[str, Any]]]:
    """Each graph that can be drawn, by `Row.graph`, most time first. Number -1 holds the rows that are in none."""
    largest = _largest(report)
    pictures: dict[int, dict[str, Any]] = {
        index: {"name": shown.name, "kind": shown.graph.kind, "helper": is_helper(shown.graph, largest), "layers": []}
        for index, shown in enumerate(report.graphs)
    }
    taken = {shown.name for shown in report.graphs}
    if report.keras is not None and _draws_layers(report):
        layers = [
            {"place": layer.path, "type": layer.type, "shape": layer.shape, "inputs": layer.inputs}
            for layer in report.keras.layers
        ]
        pictures[-1] = {"name": unique_name("Keras layers", taken), "kind": "layers", "helper": False, "layers": layers}
    elif any(row.graph < 0 for row in report.rows):
        name = unique_name("Not on a graph" if report.graphs else "Trace scopes", taken)
        pictures[-1] = {"name": name, "kind": "scopes", "helper": False, "layers": []}
    time = dict.fromkeys(pictures, 0.0)
    for row, mean in zip(report.rows, stats_of(report, "steady").mean_us.tolist(), strict=True):
        # The input pipeline may outweigh the model, but it is not what the tab should open on.
        time[row.graph] += mean if row.category == "model" else 0
    order = sorted(pictures, key=lambda index: (pictures[index]["name"] != report.chosen_graph, -time[index]))
    return [(index, pictures[index]) for index in order]


def _places(report: Report) -> dict[int, str]:
    """Where the rows that are in no graph are drawn."""
    apart = {index: row for index, row in enumerate(report.rows) if row.op is None}
    finder = None
    if report.keras is not None and _draws_layers(report):
        finder = LayerFinder(report.keras, (row.name for row in apart.values()))
    means = stats_of(report, "steady").mean_us
    models = (index for index, row in apart.items() if row.category == "model")
    main = max(models, key=means.__getitem__, default=None)

    def place(row: Row) -> str:
        if row.category != "model":
            return f"{row.function.replace('.function_', '/function_')}/{row.name}"
        if main is not None and row.function != apart[main].function:
            return f"{row.function}/{row.name}"
        found = finder.find(row.name) if finder else None
        if found is None:
            return row.name
        return "/gradients/".join(found) if "gradient" in row.name.removesuffix(found[1]) else "/".join(found)

    places: dict[int, str] = {}
    taken: set[str] = set()
    for index, row in apart.items():
        places[index] = unique_name(place(row), taken, " #")
        taken.add(places[index])
    return {index: each for index, each in places.items() if each != apart[index].name}


def _labels(report: Report) -> dict[int, str]:
    labels = {}
    for index, row in enumerate(report.rows):
        if row.op is not None and row.op.is_input and (label := row.op.facts.label()):
            if row.op.role == "constant":
                name = row.op.facts.captured_as()
                label = f"{name} = {label}" if name else label.partition(", from ")[0]
            labels[index] = (
                label if len(label) <= _CHIP_CHARACTERS or row.op.role == "variable" else label[:_CHIP_CHARACTERS] + "…"
            )
    return labels


def _aliases(report: Report) -> dict[int, list[str]]:
    aliases: dict[int, list[str]] = {}
    for group in report.timing.groups if report.timing else ():
        assert report.timing is not None
        row, label = report.rows[group.row], report.timing.trace.labels[group.label]
        for spelled in (label.text, label.origin, f"{label.name}:{label.type}" if label.type else ""):
            if spelled not in ("", row.name, f"{row.name}:{row.type}", *aliases.get(group.row, ())):
                aliases.setdefault(group.row, []).append(spelled)
    for shown in report.graphs:
        for index, op in enumerate(shown.graph.ops if shown.graph.captured or shown.graph.kind == "hlo" else ()):
            source = op.facts.source()
            known = [op.facts.captured_as(), f"{posixpath.basename(source.file)}:{source.line}" if source else None]
            if any(known):
                aliases.setdefault(shown.first_row + index, []).extend(filter(None, known))
    return aliases


def _devices(report: Report) -> list[str]:
    """Where most of each row's time went, else where the graph placed it."""
    devices = [row.op.device.removeprefix("/job:localhost/replica:0/task:0") if row.op else "" for row in report.rows]
    if (timing := report.timing) is not None:
        totals = timing.table.sum_by_group(timing.table.time)
        for index in np.lexsort((totals, timing.group_on_device)).tolist():
            group = timing.groups[index]
            # A profile calls every CPU "/host:CPU", so the graph's placement says more.
            if group.device != "/host:CPU" or not devices[group.row]:
                devices[group.row] = group.device
    return devices


def _edges(report: Report, tensors: dict[tuple[str | None, str | None], int]) -> dict[str, list[int]]:
    source, target, ports, tensor = [], [], [], []
    for shown in report.graphs:
        first = shown.first_row
        for row in shown.rows:
            for producer, port, _ in shown.graph.edges_into(row - first):
                outputs = outputs_of(report, first + producer)
                known = outputs[port][:2] if 0 <= port < len(outputs) else (None, None)
                source.append(first + producer)
                target.append(row)
                ports.append(port)
                tensor.append(-1 if known == (None, None) else tensors.setdefault(known, len(tensors)))
    return {"source": source, "target": target, "port": ports, "tensor": tensor}


def _steps(report: Report) -> list[dict[str, Any]]:
    if report.timing is None:
        return []
    steps = report.timing.steps
    return [
        {
            "start_us": microseconds(start),
            "wall_us": microseconds(wall),
            "warm_up": index < steps.warm_up,
            "label": label,
        }
        for index, (start, wall, label) in enumerate(zip(steps.start, steps.wall, steps.labels, strict=True))
    ]
