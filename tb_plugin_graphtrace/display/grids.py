"""Sentences and tables, set as text or as HTML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# Names come from files, and must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+<]?[\d.,]+( [\w/]+|%)?|-|")


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Sheet = Iterable[str | Grid]


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def table_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Never cuts or wraps a cell, so that a name can be copied. Columns of numbers are set to the right."""
    cells = [[plain(str(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    lines = [list(header), *cells] if any(header) else cells
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = _hold_numbers(cells, len(widths))
    for line in lines:
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        )
        yield "  ".join(padded).rstrip()


def _hold_numbers(rows: Sequence[Sequence[str]], columns: int) -> list[bool]:
    return [all(_NUMBER.fullmatch(row[index]) for row in rows) for index in range(columns)]


def text_of(sheet: Sheet) -> str:
    parts = (plain(part) if isinstance(part, str) else "\n".join(["", *table_lines(*part), ""]) for part in sheet)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).strip("\n")


def html_of(sheet: Sheet) -> str:
    """It sets no colour or font, so it takes the notebook's theme."""
    from html import escape

    def row(tag: str, cells: Sequence[str], numeric: list[bool]) -> str:
        styles = ("text-align:right;white-space:nowrap" if right else "text-align:left" for right in numeric)
        each = (
            f'<{tag} style="{style}">{escape(plain(cell))}</{tag}>' for cell, style in zip(cells, styles, strict=True)
        )
        return f"<tr>{''.join(each)}</tr>"

    def table(grid: Grid) -> str:
        numeric = _hold_numbers(grid.rows, len(grid.header))
        head = f"<thead>{row('th', grid.header, numeric)}</thead>" if any(grid.header) else ""
        body = "".join(row("td", cells, numeric) for cells in grid.rows)
        return f'<table style="margin:0.5em 0">{head}<tbody>{body}</tbody></table>'

    parts = (
        f'<div style="white-space:pre-wrap">{escape(plain(part))}</div>' if isinstance(part, str) else table(part)
        for part in sheet
    )
    # Or two dollar signs in a name would be set as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
