"""Results as pandas DataFrames."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .. import results
from ..answers.budget import PARTS
from ..model.messages import GraphTraceError
from ..tables import MoreColumns, Table
from ..views.inspection import Inspection
from ..views.inventory import ListedTag
from ..views.records import columns, record

if TYPE_CHECKING:
    import pandas


def _frame(records: Sequence[Mapping[str, object]], names: Sequence[str]) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise GraphTraceError("A DataFrame needs pandas. Run: pip install pandas") from error
    return pandas.DataFrame(list(records), columns=list(names))


def _flat(row: object) -> dict[str, object]:
    """A cell holds no record of its own, where columns or text can say the same."""
    fields = record(row)
    match row:
        case results.Host():
            del fields["parts"]
            fields |= {f"{part}_us": row.parts and row.parts[part] for part in PARTS}
        case results.OpOnHosts():
            del fields["host_us"]
            fields |= {f"on_{host}_us": time for host, time in row.host_us.items()}
        case results.InputStage():
            fields["source"] = row.source and f"{row.source.file}:{row.source.line}"
        case results.Link():
            fields["members"] = [member.id for member in row.members]
    return fields


def frame_of(kind: type | None, rows: Sequence[Any], more: MoreColumns | None) -> "pandas.DataFrame":
    records = list(map(_flat, rows))
    declared = [] if kind is None else columns(kind)
    names = [*(name for name in declared if name in records[0]), *records[0]] if records else declared
    frame = _frame(records, list(dict.fromkeys(names)))
    added: Mapping[str, Sequence[Any]] = {} if more is None else more(rows)
    for name, values in added.items():
        if name not in frame:
            frame[name] = list(values)
    return frame


def main_frame(result: object, tables: Mapping[str, Table[Any]]) -> "pandas.DataFrame":
    """The rows that the command's CSV has."""
    match result:
        case results.Budget():
            parts = [{"part": part, "time_us": time} for part, time in result.parts.items()]
            return _frame(parts, ("part", "time_us"))
        case results.WhatIf():
            times = ("measured_us", "replayed_us", "predicted_us", "note")
            return _frame([record(result)], times)
        case results.Diff():
            rows = result.rows()
            return next(table for table in tables.values() if table is rows).to_dataframe()
        case Inspection():
            return _frame(result.tags(), ["run", *columns(ListedTag)])
    frame = next(iter(tables.values())).to_dataframe()
    if isinstance(result, results.Hosts):
        frame["straggler"] = frame["name"] == result.straggler
    elif isinstance(result, results.CriticalPath):
        frame["slack_us"], frame["gain_us"] = frame["id"].map(result.slack_us), frame["id"].map(result.gain_us)
    return frame
