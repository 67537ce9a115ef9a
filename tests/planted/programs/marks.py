"""The numbers of the lines that end in a comment such as "line: first"."""

import re
from pathlib import Path


def marked_lines(script):
    found = (re.search(r"# line: (\w+)$", text) for text in Path(script).read_text().splitlines())
    return {mark[1]: number for number, mark in enumerate(found, 1) if mark}
