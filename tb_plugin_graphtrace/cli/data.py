"""Results as JSON and CSV, for programs."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..display.grids import plain
from ..results import SCHEMA_VERSION
from ..views.records import columns, record

# A spreadsheet runs a cell that starts like a formula. A tag's value of minus infinity is none.
_FORMULA = re.compile(r"(?!-inf\Z)\s*[=+\-@]")


def print_json(payload: object) -> None:
    print(_document(payload if isinstance(payload, Mapping) else record(payload)))


def _document(fields: Mapping[str, object]) -> str:
    return json.dumps({"schema_version": SCHEMA_VERSION, **fields}, default=record)


def printed_as_data(format: str, whole: object, kind: type, rows: Sequence[object]) -> bool:
    """JSON holds the whole, and CSV its rows. False leaves it to the caller to print a table."""
    if format == "json":
        print_json(whole)
    elif format == "csv":
        print_csv(kind, rows)
    return format != "table"


def print_json_ending_in(header: Mapping[str, object], name: str, pages: Iterable[Mapping[str, list[Any]]]) -> None:
    """An object whose last field is a list of records that may be too long to hold. They come as pages of columns."""
    print(_document({**header, name: []}).removesuffix("]}"), end="")
    for number, page in enumerate(pages):
        print(", " if number else "", _records_as_json(page), sep="", end="")
    print("]}")


def _records_as_json(page: Mapping[str, list[Any]]) -> str:
    """A column is encoded at once, which is several times as fast as making and encoding each record."""
    size = len(next(iter(page.values())))
    parts: list[Sequence[str]] = []
    before = ", {"  # the text that comes before the next value that differs from row to row
    for key, column in page.items():
        before += f"{json.dumps(key)}: "
        if column.count(column[0]) == size:
            before += f"{json.dumps(column[0])}, "
        else:
            parts += [before] * size, _each_as_json(column)
            before = ", "
    parts.append([before.removesuffix(", ") + "}"] * size)
    pieces = [""] * (len(parts) * size)
    for position, part in enumerate(parts):
        pieces[position :: len(parts)] = part
    return "".join(pieces).removeprefix(", ")


def _each_as_json(column: list[Any]) -> list[str]:
    """Of plain values, or of lists of names. JSON escapes a null character, so one can stand between the values."""
    encoded = json.dumps(column, separators=("\0", ""), check_circular=False)[1:-1]
    if list in set(map(type, column)):
        encoded = encoded.replace('"\0"', '", "')
    each = encoded.split("\0")
    # Too many only where a list holds a null, which is rare.
    return each if len(each) == len(column) else list(map(json.dumps, column))


def print_csv(kind: type, results: Iterable[object], costly_too: bool = False) -> None:
    """One line for each result of a class."""
    print_records(columns(kind, costly_too), map(record, results))


def print_records(names: Sequence[str], records: Iterable[Mapping[str, object]]) -> None:
    """A list of names is joined by spaces, and anything deeper is JSON."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(names)
    writer.writerows([_cell(each[name]) for name in names] for each in records)


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = " ".join(value)
    text = plain(value if isinstance(value, str) else json.dumps(value, default=record))
    return f"'{text}" if _FORMULA.match(text) else text
