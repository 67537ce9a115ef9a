"""A page as plain text."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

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
        last = len(table.header) - 1
        titles = [[title] if any(table.header) else [] for title in table.header]
        columns = map(_padded, titles, table.columns, (index == last for index in range(len(titles))))
        lines = map(str.rstrip, map("  ".join, zip(*columns, strict=True)))
        yield from map("  ".__add__, lines) if table.title else lines


def _padded(title: list[str], cells: Sequence[str], is_last: bool) -> Iterable[str]:
    if are_numbers(cells):  # A long column has few distinct ones.
        spelled = {cell: _on_one_line(cell) for cell in {*title, *cells}}
        width = max(map(len, spelled.values()))
        return map({cell: text.rjust(width) for cell, text in spelled.items()}.__getitem__, [*title, *cells])
    texts = map(_on_one_line, itertools.chain(title, cells))
    if is_last:  # It needs no width, and so need not be held.
        return texts
    held = list(texts)
    return map(str.ljust, held, itertools.repeat(max(map(len, held))))


def _on_one_line(cell: str) -> str:
    return cell if cell.isprintable() else printable(cell).replace("\n", "\\n")
