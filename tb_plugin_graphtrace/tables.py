"""What lets a result print as short tables and become a DataFrame.

`display/` does the work. It is imported on first use, since a command needs none of it.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, get_args, get_origin, overload

from .model.messages import choose

if TYPE_CHECKING:
    import pandas

_Row = TypeVar("_Row")
# Gives more columns for some rows. They take time, so only a DataFrame asks for them.
MoreColumns = Callable[[Sequence[Any]], Mapping[str, Sequence[object]]]


class Shown:
    """It prints as a few lines and short tables, as text and in a notebook."""

    def __repr__(self) -> str:
        from .display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from .display import as_html

        return as_html(self)


class Table(Shown, list[_Row]):
    """A list of results of one kind. A slice of it is a Table too."""

    def __init__(self, rows: Iterable[_Row] = (), kind: type | None = None, more: MoreColumns | None = None) -> None:
        super().__init__(rows)
        self._kind, self._more = kind, more

    @overload
    def __getitem__(self, index: SupportsIndex) -> _Row: ...
    @overload
    def __getitem__(self, index: slice) -> "Table[_Row]": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "_Row | Table[_Row]":
        if isinstance(index, slice):
            return Table(super().__getitem__(index), self._kind, self._more)
        return super().__getitem__(index)

    def __reduce__(self) -> tuple[object, ...]:
        """`_more` would take the whole report along."""
        return Table, (list(self), self._kind)

    def to_dataframe(self) -> "pandas.DataFrame":
        """A column for each field and measure. Rows that are about an op also get its layer, shape and source."""
        from .display.frames import frame_of

        return frame_of(self._kind, self, self._more)


class Stream(Shown, Iterator[_Row]):
    """An iterator over results that may be too many to hold. Showing it or making a DataFrame does not use it up."""

    def __init__(self, start: Callable[[], Iterator[_Row]], kind: type, more: MoreColumns | None = None) -> None:
        self._start, self._kind, self._more, self._rows = start, kind, more, start()

    def __next__(self) -> _Row:
        return next(self._rows)

    def to_dataframe(self) -> "pandas.DataFrame":
        return Table(self._start(), self._kind, self._more).to_dataframe()


class Tabular(Shown):
    """A dataclass in which each list of results becomes a Table."""

    def __post_init__(self) -> None:
        own_class: type = type(self)
        for name, kind in _listed_kinds(own_class).items():
            rows = getattr(self, name)
            if rows is not None and not isinstance(rows, Table):
                object.__setattr__(self, name, Table(rows, kind))

    def to_dataframe(self, table: str | None = None) -> "pandas.DataFrame":
        """Its main table, or the field of that name."""
        from .display.frames import main_frame

        tables = {name: rows for name, rows in vars(self).items() if isinstance(rows, Table)}
        return main_frame(self, tables) if table is None else tables[choose(table, tables, "table")].to_dataframe()


def add_columns(rows: Sequence[object], more: MoreColumns) -> None:
    """To a field of a Tabular, which is declared as the plain list that it was made from."""
    assert isinstance(rows, Table)
    rows._more = more


@functools.cache
def _listed_kinds(result: Any) -> dict[str, type]:
    """By name, the class in each field that is a list of dataclasses, or such a list or None."""
    return {
        field.name: get_args(hint)[0]
        for field in dataclasses.fields(result)
        for hint in (field.type, *get_args(field.type))
        if get_origin(hint) is list and dataclasses.is_dataclass(get_args(hint)[0])
    }
