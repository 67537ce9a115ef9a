"""A page as plain text."""

import itertools
from collections.abc import Iterator, Sequence

from .page import Grid, LaidOut, Remark, are_numbers, printable

_LINES_AT_ONCE = 1 << 12


def text_of(page: LaidOut) -> str:
    return "".join(pieces_of_text(page))


def pieces_of_text(page: LaidOut) -> Iterator[str]:
    """Sets a page, with one empty line around each table, and never two in a row."""
    lines = itertools.chain.from_iterable(
        ["", *_table_lines(part), ""] if isinstance(part, Grid) else printable(sentence_of(part)).split("\n")
        for part in page
    )
    gap = ""
    for paragraph in (own for has_text, own in itertools.groupby(lines, bool) if has_text):
        while piece := "\n".join(itertools.islice(paragraph, _LINES_AT_ONCE)):
            yield from (gap, piece)
            gap = "\n"
        gap = "\n\n"


def sentence_of(part: str | Remark) -> str:
    return part if isinstance(part, str) else f"{'Warning' if part.level == 'warning' else 'Note'}: {part.text}"


def _table_lines(table: Grid) -> Iterator[str]:
    """Sets a table, with numbers to the right. No cell is cut or wrapped, so that a name can be copied."""
    if table.title:
        yield printable(table.title)
    if any(table.columns) or any(table.header):
        columns = (
            _padded([title, *cells] if any(table.header) else cells, are_numbers(cells))
            for title, cells in zip(table.header, table.columns, strict=True)
        )
        lines = map(str.rstrip, map("  ".join, zip(*columns, strict=True)))
        yield from map("  ".__add__, lines) if table.title else lines


def _padded(cells: Sequence[str], to_right: bool) -> Iterator[str]:
    if not "".join(cells).isprintable():
        cells = [printable(cell).replace("\n", "\\n") for cell in cells]
    return map(str.rjust if to_right else str.ljust, cells, itertools.repeat(max(map(len, cells))))
