"""The first rows of a list of results, with the few columns that tell most."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import results
from ..logdir.doctor import Diagnosis
from ..model.text import clipped
from ..model.units import Unit, amount_text, counted, duration_text, percent_text
from ..views.values import TensorValues
from .grids import Grid, Sheet

# A slice of up to this many rows shows whole. Of a longer list, fewer say as much.
WHOLE_UP_TO = 30
FIRST_ROWS = 10
# A GPU kernel's name can take thousands.
_CELL_CHARACTERS = 120

Column = Callable[[Any], object]  # None where a row has nothing to show


def _amount(name: str, unit: Unit = "us") -> Column:
    """Zero is left out too: an op that did not run has zeros that were never measured."""
    return lambda row: amount_text(value, unit) if (value := getattr(row, name, None)) else None


def _fields(*names: str) -> dict[str, Column]:
    return {name: lambda row, name=name: getattr(row, name) for name in names}  # type: ignore[misc]


def _change(row: results.Change) -> str:
    change = row.after_us - row.before_us
    return f"{'+' if change > 0 else ''}{duration_text(change)}"


def _layer_name(layer: results.Layer) -> str:
    return layer.name + (" (between its layers)" if layer.opened else "") + (" (guess)" if layer.guess else "")


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


_PASSES = {"mean/step": _amount("mean_us")} | {
    phase: _amount(f"{phase}_us") for phase in ("forward", "backward", "optimizer")
}
# By class: what a row is called, and its columns by title.
_LISTINGS: dict[type, tuple[str, Mapping[str, Column]]] = {
    results.Op: (
        "op",
        {
            "mean/step": _amount("mean_us"),
            "gain": _amount("gain_us"),
            "flops": _amount("flops", "flops"),
            "status": lambda op: f"{op.status} (guess)" if op.match == "guess" else op.status,
            **_fields("layer", "phase", "type", "name"),
        },
    ),
    results.Event: (
        "event",
        {"start": lambda event: f"{event.start_us / 1000:,.3f} ms", "duration": _amount("duration_us")}
        | _fields("step", "track", "name"),
    ),
    results.Layer: (
        "layer",
        _PASSES
        | {"flops": _amount("flops", "flops"), "parameters": _amount("parameters", "count"), "layer": _layer_name},
    ),
    results.Line: (
        "line",
        _PASSES
        | {
            "line": lambda line: f"{_file_name(line.file)}:{line.line}",
            "text": lambda line: line.text and " ".join(line.text.split()),
        },
    ),
    results.Function: ("function", _PASSES | {"file": lambda row: _file_name(row.file)} | _fields("function")),
    results.Link: ("op", {"time": _amount("time_us"), "op": lambda link: link.name}),
    results.Change: (
        "row",
        {"before": _amount("before_us"), "after": _amount("after_us"), "change": _change} | _fields("verdict", "name"),
    ),
    results.InputStage: (
        "stage",
        {
            "own work/batch": _amount("self_us"),
            "stage of the input": lambda stage: stage.name,
            "source": lambda stage: stage.source and f"{stage.source.file}:{stage.source.line}",
        },
    ),
    results.Scaled: (
        "pattern",
        _fields("pattern", "factor") | {"ops": lambda scaled: len(scaled.ops), "mean/step": _amount("mean_us")},
    ),
    results.LiveTensor: (
        "tensor",
        {"size": _amount("bytes", "bytes")}
        | _fields("count", "kind", "shape", "layer")
        | {"made by": lambda tensor: tensor.label or tensor.op},
    ),
    results.RatedOp: (
        "op",
        {
            "mean/step": _amount("mean_us"),
            "rate": _amount("flops_per_s", "flops_per_s"),
            "of roof": lambda op: percent_text(op.of_roof),
            "roof": lambda op: op.limit,
            **_fields("type", "name"),
        },
    ),
    results.Host: (
        "host",
        _fields("name", "steps") | {"iteration": _amount("iteration_us")} | _fields("bound", "problem"),
    ),
    results.OpOnHosts: ("op", {"difference": _amount("difference_us")} | _fields("slowest", "fastest", "name")),
    TensorValues: ("tensor", _fields("health", "dtype", "shape", "min", "max", "name")),
}
# Whole sentences do not fit into a cell.
_AS_SENTENCES: dict[type, tuple[str, Callable[[Any], str]]] = {
    results.Finding: ("finding", lambda finding: f"{finding.text}\n  {finding.evidence}"),
    Diagnosis: (
        "remark",
        lambda each: "\n  ".join(
            [f"{each.level}: {each.path}", each.message, each.remedy, *(each.paste or "").splitlines()]
        ),
    ),
}


def listing(kind: type, rows: Sequence[Any], **other_columns: Column) -> Sheet:
    shown = rows if len(rows) <= WHOLE_UP_TO else rows[:FIRST_ROWS]
    if kind in _AS_SENTENCES:
        noun, sentence = _AS_SENTENCES[kind]
        yield from map(sentence, shown)
    else:
        noun, columns = _LISTINGS.get(kind) or ("row", _fields(*(each.name for each in dataclasses.fields(kind))))
        if shown:
            yield grid({**columns, **other_columns}, shown)
    if not rows:
        yield f"No {noun}s."
    elif len(shown) < len(rows):
        yield f"The first {len(shown)} of {counted(len(rows), noun)}. Slice for others, or call to_dataframe()."


def grid(columns: Mapping[str, Column], rows: Sequence[Any]) -> Grid:
    """A column with nothing in it is left out."""
    values = {title: [column(row) for row in rows] for title, column in columns.items()}
    values = {title: column for title, column in values.items() if any(value is not None for value in column)}
    if len(set(names := values.get("name", []))) < len(names) and hasattr(rows[0], "id"):
        del values["name"]
        values["id"] = [row.id for row in rows]
    return Grid(list(values), [list(map(cell, row)) for row in zip(*values.values(), strict=True)])


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return f"{len(value):,}"
    return f"{value:.6g}" if isinstance(value, float) else clipped(str(value), _CELL_CHARACTERS)
