"""The text of the statements that made ops, and nothing else of a file."""

import ast
import contextlib
import hashlib
import io
import linecache
import textwrap
import tokenize
from collections.abc import Iterable
from pathlib import Path

_MOST_LINES = 12


def digest_of(file: str) -> str | None:
    """None for a notebook's cell."""
    try:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    except (OSError, ValueError):
        return None


def statements_of(file: str, numbers: Iterable[int]) -> dict[int, str]:
    """From each line to the end of what starts on it, without comments."""
    lines = linecache.getlines(file)
    source = "".join(lines)
    lines = [line.rstrip("\n") for line in lines]
    ends: dict[int, int] = {}
    # A cell may hold magics, which are not Python. Its lines are then taken one by one.
    with contextlib.suppress(SyntaxError, ValueError, tokenize.TokenError):
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type == tokenize.COMMENT:
                row, column = token.start
                lines[row - 1] = lines[row - 1][:column].rstrip()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.expr):
                ends[node.lineno] = max(ends.get(node.lineno, 0), node.end_lineno or 0)

    def text(number: int) -> str:
        last = min(max(ends.get(number, 0), number), number + _MOST_LINES - 1)
        return textwrap.dedent("\n".join(lines[number - 1 : last]))

    return {number: text(number) for number in numbers if 0 < number <= len(lines)}
