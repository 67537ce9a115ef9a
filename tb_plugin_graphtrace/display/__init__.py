"""Results for people who work in Python: short tables as text and HTML, DataFrames, and the tab in a notebook's cell.

The command line shares `grids` and `summary`, so this file imports nothing until it is asked.
"""


def as_text(result: object) -> str:
    from .grids import text_of
    from .sheets import sheet

    return text_of(sheet(result))


def as_html(result: object) -> str:
    from .grids import html_of
    from .sheets import sheet

    return html_of(sheet(result))
