"""Results go to standard output; notes and progress go to standard error."""

import re
import sys
from collections.abc import Iterable, Sequence

# Names come from files, and must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+<]?[\d.,]+( [\w/]+|%)?|-|")


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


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
    """Never cuts or wraps a cell, so that a name can be copied. Columns of numbers are set to the right."""
    cells = [[plain(str(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    lines = [list(header), *cells] if any(header) else cells
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [all(_NUMBER.fullmatch(row[index]) for row in cells) for index in range(len(widths))]
    for line in lines:
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        )
        print(" " * indent + "  ".join(padded).rstrip())
