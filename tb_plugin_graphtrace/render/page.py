"""A page is what a result shows to a person: sentences and tables, as data."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ..model.plain_text import DIRECTION_MARKS, clipped
from ..model.units import Unit, amount_text, counted

_CONTROL = re.compile(rf"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029{DIRECTION_MARKS}]")
_NUMBER = re.compile(r"[-+<]?[\d.,]+( [\w/]+|%)?|-|")

Columns = Mapping[str, Callable[[Any], object]]  # by title, a row's cell; None where it has nothing to show
Cells = Mapping[str, object]  # one row's, by title


class Grid(NamedTuple):
    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    title: str = ""


class Remark(NamedTuple):
    """A remark stands beside an answer. A terminal gets it on standard error, and a failure makes a command exit 1.

    Beside a table, only one note is printed, after any on what was `cut`. A detail is printed only on request.
    """

    level: Literal["detail", "cut", "note", "warning", "failure"]
    text: str


class Listing(NamedTuple):
    """A listing is a table whose length depends on where it is shown."""

    noun: str
    rows: Sequence[Any]
    columns: Callable[[Sequence[Any]], Columns]  # for the rows that are shown
    limit: int | None = None  # set it for a side table, which `--top` does not govern
    rest: Callable[[Sequence[Any]], Cells] | None = None  # sums the rows that are left out, so that a column adds up
    last: Sequence[Cells] = ()


class Medium(NamedTuple):
    """A medium says how much fits where a page is shown."""

    shown_rows: Callable[[int], int]  # from the number that there are
    how_to_see_more: str
    cell_characters: int | None = None


Page = Iterable[str | Grid | Remark | Listing]
LaidOut = Iterable[str | Grid | Remark]

# A slice of up to 30 rows shows whole. Of a longer list, 10 say as much. A GPU kernel's name can take a screen.
IN_PYTHON = Medium(lambda rows: rows if rows <= 30 else 10, "Slice for others, or call to_dataframe().", 120)


def laid_out(page: Page, medium: Medium) -> LaidOut:
    for part in page:
        if isinstance(part, Listing):
            yield from _listed(part, medium)
        else:
            yield part


def _listed(listing: Listing, medium: Medium) -> LaidOut:
    rows = listing.rows
    if not rows and not listing.last:
        yield f"No {listing.noun}s."
        return
    shown = rows[: listing.limit or medium.shown_rows(len(rows))]
    columns = listing.columns(shown)
    rest = [listing.rest(rows[len(shown) :])] if listing.rest and len(shown) < len(rows) else []
    below = [*rest, *listing.last]
    cells = {title: [*map(column, shown), *(row.get(title) for row in below)] for title, column in columns.items()}
    yield grid_of_columns(cells, medium.cell_characters)
    if len(shown) < len(rows) and listing.limit is None:
        yield Remark("cut", f"{len(shown):,} of {counted(len(rows), listing.noun)} are shown. {medium.how_to_see_more}")


def grid(rows: Sequence[Cells], titles: Sequence[str]) -> Grid:
    """A grid leaves out each column that has nothing in it."""
    return grid_of_columns({title: [row.get(title) for row in rows] for title in titles})


def grid_of_rows(header: Sequence[str], rows: Sequence[Sequence[str]], title: str = "") -> Grid:
    return Grid(header, [[row[index] for row in rows] for index in range(len(header))], title)


def grid_of_columns(columns: Mapping[str, Sequence[object]], characters: int | None = None) -> Grid:
    filled = {title: cells for title, cells in columns.items() if any(cell not in (None, "") for cell in cells)}
    return Grid(list(filled), [_spelled(cells, characters) for cells in filled.values()])


def _spelled(cells: Sequence[Any], characters: int | None) -> Sequence[str]:
    # What is no list is a column of names, which makes its strings only as they are read.
    if characters is None and (not isinstance(cells, list) or set(map(type, cells)) == {str}):
        return cells
    return [_cell(cell, characters) for cell in cells]


def section(title: str, rows: Iterable[Sequence[object]]) -> Page:
    """A section is some indented rows under a title. With no rows, it is left out."""
    if cells := [list(map(str, row)) for row in rows]:
        yield grid_of_rows([""] * len(cells[0]), cells, title)


def _cell(value: object, characters: int | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return f"{len(value):,}"
    if isinstance(value, float):
        return f"{value:.7g}"
    return str(value) if characters is None else clipped(str(value), characters)


def fields(*names: str) -> Columns:
    return {name: operator.attrgetter(name) for name in names}


def amount(name: str, unit: Unit = "us") -> Callable[[Any], str | None]:
    """The column of a numeric field. Zero is left out: an op that did not run has zeros that were never measured."""
    return lambda row: amount_text(value, unit) if (value := getattr(row, name)) else None


def indented(text: str, spaces: int = 4) -> str:
    return "\n".join(" " * spaces + line for line in text.splitlines())


def printable(text: str) -> str:
    """Names come from files, so control characters are spelled out and cannot steer a terminal or reorder text."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def are_numbers(cells: Sequence[str]) -> bool:
    # The first cell spares a long column of names the search for its distinct cells.
    return all(map(_NUMBER.fullmatch, itertools.islice(cells, 1))) and all(map(_NUMBER.fullmatch, set(cells)))
