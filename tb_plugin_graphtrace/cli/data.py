"""Results as JSON and CSV, for programs."""

import csv
import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..views.records import columns, record
from .output import plain

_BATCH = 100
# A spreadsheet runs a cell that starts like a formula. A tag's value of minus infinity is none.
_FORMULA = re.compile(r"(?!-inf\Z)\s*[=+\-@]")


def print_json(payload: object) -> None:
    print(json.dumps(payload, default=record))


def printed_as_data(format: str, whole: object, kind: type, rows: Sequence[object]) -> bool:
    """JSON holds the whole, and CSV its rows. False leaves it to the caller to print a table."""
    if format == "json":
        print_json(whole)
    elif format == "csv":
        print_csv(kind, rows)
    return format != "table"


def print_json_ending_in(header: Mapping[str, object], name: str, results: Iterator[object]) -> None:
    """An object whose last field is a list that may be too long to hold."""
    print(json.dumps({**header, name: []}, default=record).removesuffix("]}"), end="")
    separator = ""
    while batch := [record(result) for result in itertools.islice(results, _BATCH)]:
        print(separator, json.dumps(batch, check_circular=False)[1:-1], sep="", end="")
        separator = ", "
    print("]}")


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
