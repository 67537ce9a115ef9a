"""Results go to standard output; notes and progress go to standard error."""

import sys
from collections.abc import Iterable, Sequence

from ..display.grids import plain, table_lines


def say(text: str = "") -> None:
    print(plain(text))


def note(text: str) -> None:
    sys.stdout.flush()
    print(plain(text), file=sys.stderr)


def indented(text: str, spaces: int = 4) -> str:
    return "\n".join(" " * spaces + line for line in text.splitlines())


def progress(stage: str, fraction: float) -> None:
    """An empty stage clears the line."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{stage}… {fraction:.0%}" if stage else "\r\x1b[K", end="", file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    for line in table_lines(header, rows):
        print(" " * indent + line)
