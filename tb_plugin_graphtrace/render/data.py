"""Results for programs: JSON, CSV and DataFrames."""

import codecs
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from ..model.messages import GraphTraceError
from ..model.second_core import on_two_cores
from .page import printable

if TYPE_CHECKING:
    import pandas

# In every command's JSON. It rises when a field is removed or changes its meaning, and not when one is added.
SCHEMA_VERSION = 2
# A spreadsheet runs a cell that starts like a formula. A tag's value of minus infinity is none.
_FORMULA = re.compile(r"(?!-inf\Z)\s*[=+\-@]")
_AS_JSON = "graphtrace-json"

Record = Mapping[str, object]


class Records(NamedTuple):
    """Flat rows, with the names of their columns, which are known even if there are no rows."""

    names: Sequence[str]
    rows: Iterable[Record]


@dataclass(frozen=True)
class Batches:
    """Rows that may be too many to hold. A batch has a list of values for every field."""

    parts: Sequence[Any]
    batch_of: Callable[[Any], Mapping[str, Sequence[object]]]  # one of the parts

    def records(self) -> Iterator[Record]:
        for batch in map(self.batch_of, self.parts):
            yield from (dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True))


def record(result: object) -> dict[str, object]:
    """A record has a dataclass's fields, and after them its measures."""
    values = dict(vars(result))
    values.update(values.pop("measures", ()))
    return values


def json_of(document: Record) -> Iterator[str]:
    """The JSON comes in pieces. Only the document's last field may be `Batches`."""
    document = {"schema_version": SCHEMA_VERSION, **document}
    name, last = list(document.items())[-1]
    if not isinstance(last, Batches):
        yield json.dumps(document, default=record)
        return
    import msgspec  # It is several times as fast, but unlike `json` it refuses a path that is not Unicode.

    def objects_in(part: object) -> str:
        batch = last.batch_of(part)
        rows = map(msgspec.defstruct("Row", list(batch), gc=False), *batch.values())
        text = str(memoryview(msgspec.json.encode(list(rows)))[1:-1], "utf-8")
        return text if text.isascii() else _escaped(text)

    yield json.dumps({**document, name: []}, default=record).removesuffix("]}")
    for number, text in enumerate(on_two_cores(objects_in, last.parts)):
        yield "," if number else ""
        yield text
    yield "]}"


def _escaped(text: str) -> str:
    return text.encode("ascii", _AS_JSON).decode()


def _as_json(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


# An encoder finds what is not ASCII many times faster than a regular expression does.
codecs.register_error(_AS_JSON, _as_json)


def write_csv(records: Records, stream: TextIO) -> None:
    """A list of names is joined by spaces, and anything deeper is JSON."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(records.names)
    writer.writerows([_cell(row[name]) for name in records.names] for row in records.rows)


def _cell(value: object) -> object:
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = " ".join(value)
    text = printable(value if isinstance(value, str) else json.dumps(value, default=record))
    return f"'{text}" if _FORMULA.match(text) else text


def frame_of(records: Records) -> "pandas.DataFrame":
    try:
        import pandas
    except ImportError as error:
        raise GraphTraceError("A DataFrame needs pandas. Run: pip install pandas") from error
    return pandas.DataFrame(list(records.rows), columns=list(records.names))
