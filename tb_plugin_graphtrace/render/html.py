"""A page as HTML for a notebook. It sets no colour or font, so it takes the notebook's theme."""

from collections.abc import Sequence
from html import escape

from .page import Grid, LaidOut, are_numbers, printable
from .text import sentence_of


def html_of(page: LaidOut) -> str:
    parts = (_table(part) if isinstance(part, Grid) else _paragraph(sentence_of(part)) for part in page)
    # Or two dollar signs in a name would be set as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _paragraph(text: str) -> str:
    return f'<div style="white-space:pre-wrap">{escape(printable(text))}</div>'


def _table(table: Grid) -> str:
    numeric = [are_numbers(cells) for cells in table.columns]

    def row(tag: str, cells: Sequence[str]) -> str:
        aligned = (
            f'<{tag} style="text-align:{"right" if right else "left"}">{escape(printable(cell))}</{tag}>'
            for cell, right in zip(cells, numeric, strict=True)
        )
        return f"<tr>{''.join(aligned)}</tr>"

    head = f"<thead>{row('th', table.header)}</thead>" if any(table.header) else ""
    body = "".join(row("td", cells) for cells in zip(*table.columns, strict=True))
    title = _paragraph(table.title) if table.title else ""
    return f'{title}<table style="margin:0.5em 0;white-space:nowrap">{head}<tbody>{body}</tbody></table>'
