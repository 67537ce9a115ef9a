"""Gathers what is known of the user's code. Whole files come only from the folder that the person viewing names."""

import dataclasses
import hashlib
import os
from collections.abc import Sequence
from importlib.util import decode_source
from pathlib import Path

from ...answers.study import Study
from ...model.code import Code, FileText
from ...model.messages import GraphTraceError, Problem
from ...readers.events.code import read_code
from ...source_paths import with_slashes
from .files import Files, GraphFile, blaming

ROOT_VARIABLE = "GRAPHTRACE_SOURCE_ROOT"
PACKAGES_VARIABLE = "GRAPHTRACE_OWN_PACKAGES"
_LARGEST_FILE = 4 << 20


class SourceRoot:
    def __init__(self, folder: str) -> None:
        self._folder = Path(os.path.realpath(os.path.expanduser(folder)))
        if not self._folder.is_dir():
            raise GraphTraceError(f"The source root {folder} is not a folder.")

    def read(self, logged: str) -> FileText | None:
        """The Python file here whose path is the longest end of the logged one."""
        parts = [part for part in with_slashes(logged).split("/") if part]
        if not logged.endswith(".py") or "\0" in logged:
            return None
        ends = (parts[start:] for start in range(len(parts)))
        return next(filter(None, (self._text(end) for end in ends if ".." not in end)), None)

    def _text(self, parts: list[str]) -> FileText | None:
        try:
            path = Path(os.path.realpath(self._folder.joinpath(*parts)))
            is_inside = path.is_relative_to(self._folder) and path.suffix == ".py"
            if not is_inside or not path.is_file() or path.stat().st_size > _LARGEST_FILE:
                return None
            data = path.read_bytes()
            # Not splitlines, which also splits at characters that Python's own count does not.
            return FileText(decode_source(data).removesuffix("\n").split("\n"), hashlib.sha256(data).hexdigest())
        except (OSError, SyntaxError, ValueError):
            return None


def as_viewed(code: Code, source_root: str | None = None, own_packages: Sequence[str] | None = None) -> Code:
    """The code with the viewer's source root and packages, which default to the environment's."""
    root = source_root or os.environ.get(ROOT_VARIABLE)
    packages = own_packages or os.environ.get(PACKAGES_VARIABLE, "").replace(",", " ").split()
    return dataclasses.replace(code, own_packages=tuple(packages), read=SourceRoot(root).read if root else None)


def viewed_with(study: Study, source_root: str | None, own_packages: Sequence[str] | None) -> Study:
    code = as_viewed(study.report.code, source_root, own_packages)
    return Study(dataclasses.replace(study.report, code=code), study.disk_cache)


def gather_code(files: Files, graph_files: Sequence[GraphFile], trace: str, problems: list[Problem]) -> Code:
    """The source lines of the recording that wrote this trace, or else of the newest: a script changes between two."""
    events = (each.file for each in graph_files if each.is_events)
    records = [(file, ref) for file in events for ref in files.index(file, problems).refs if ref.kind == "source_lines"]
    if not records:
        return Code()
    tag = f"source_lines/{trace.rpartition('/')[2]}"
    file, ref = max(records, key=lambda each: (each[1].tag == tag, each[1].wall_time or 0))
    with blaming(file, problems):
        for _, payload in files.payloads(file, [ref]):
            return read_code(payload)
    return Code()
