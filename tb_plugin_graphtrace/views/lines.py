"""Time on the user's own lines, and their text."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from .. import results
from ..answers.lines import row_stacks, user_lines
from ..answers.phases import PHASES, row_phases
from ..answers.study import Study, remembered
from ..model.adjacency import adjacency
from ..model.code import FileText, with_slashes, within_package
from ..model.columns import Mask, ints, sum_by
from ..model.messages import GraphTraceError
from ..model.timing import Stats
from ..model.units import share_text
from .layers import measure_totals

# With less of the two passes on the user's lines, we say why.
_ENOUGH_SHARE = 0.9
_HOW_TO_NAME_ROOT = "For whole files, name their folder with --source-root, or for the tab with GRAPHTRACE_SOURCE_ROOT."


@dataclass(frozen=True)
class CodeFile:
    path: str
    title: str
    """As much of the path's end as tells it from the others."""


@dataclass(frozen=True)
class LineInfo:
    file: int
    """A position in `Structure.files`."""
    line: int
    function: str
    text: str | None
    """The statement that starts there."""


@dataclass(frozen=True)
class FileSource:
    lines: list[str] | None
    """The whole file, if it is under the source root."""
    note: str | None
    changed: bool
    """Whether it differs from the file that was recorded, so that times cannot be set beside it."""


def file_titles(paths: list[str]) -> dict[str, str]:
    parts = {path: with_slashes(path).split("/") for path in paths}

    def title(own: list[str]) -> str:
        is_alone = (
            sum(other[-count:] == own[-count:] for other in parts.values()) == 1 for count in range(1, len(own))
        )
        count = next((count for count, alone in enumerate(is_alone, 1) if alone), len(own))
        return "/".join(own[-count:])

    return {path: title(own) for path, own in parts.items()}


@remembered
def code_files(study: Study) -> list[CodeFile]:
    titles = file_titles(list(dict.fromkeys(line.file for line in user_lines(study).lines)))
    return [CodeFile(path, title) for path, title in titles.items()]


def line_infos(study: Study) -> list[LineInfo]:
    """With the text that was recorded. Files are read only when they are asked for."""
    position = {file.path: index for index, file in enumerate(code_files(study))}
    statements = study.report.code.statements
    return [
        LineInfo(position[each.file], each.line, each.function, statements.get((each.file, each.line)))
        for each in user_lines(study).lines
    ]


def _has_changed(study: Study, path: str, text: FileText) -> bool | None:
    """None if the log gives no way to tell."""
    if recorded := study.report.code.digests.get(path):
        return recorded != text.digest
    is_too_short = any(each.file == path and each.line > len(text.lines) for each in user_lines(study).lines)
    return is_too_short or None


def file_source(study: Study, position: int) -> FileSource:
    files, read = code_files(study), study.report.code.read
    if not 0 <= position < len(files):
        raise GraphTraceError(f"This report has no source file {position}.")
    file = files[position]
    if read is None:
        return FileSource(None, _HOW_TO_NAME_ROOT, changed=False)
    if (text := read(file.path)) is None:
        return FileSource(None, f"{file.title} is not under the source root.", changed=False)
    changed = _has_changed(study, file.path, text)
    if changed:
        return FileSource(None, f"{file.title} has changed since it was recorded, so it is not shown.", changed=True)
    doubt = f"The log cannot tell whether {file.title} has changed since it was recorded."
    return FileSource(list(text.lines), doubt if changed is None else None, changed=False)


def stack_of(study: Study, row: int) -> list[results.StackFrame]:
    is_users = study.report.code.is_users
    return [
        results.StackFrame(file if is_users(file) else within_package(file), line, function, not is_users(file))
        for file, function, line, _ in row_stacks(study)[row]
    ]


def coverage_note(study: Study, stats: Stats) -> str | None:
    report, in_passes = study.report, stats.mean_us * row_phases(study).among("forward", "backward")
    total, lacking = float(in_passes.sum()), float(in_passes[user_lines(study).of_row < 0].sum())
    if lacking <= (1 - _ENOUGH_SHARE) * total:
        return None
    said = f"{share_text(lacking, total)} of forward and backward time is on no line of yours."
    if not any(row_stacks(study).values):
        return f"{said} These logs hold no stacks; capture records them."
    if not report.code.is_recorded and any(shown.graph.captured for shown in report.graphs):
        return f"{said} An older capture recorded one line for each op; record again for the whole stacks."
    return (
        f"{said} If your code is an installed package, name it with --own-package or GRAPHTRACE_OWN_PACKAGES. "
        "For a Functional or Sequential model, import capture before the model is built."
    )


def lines(study: Study, stats: Stats, counted: Mask) -> results.Lines:
    found, mean_us, code = user_lines(study), stats.mean_us * counted, study.report.code
    size, key = len(found.lines) + 1, found.of_row + 1
    times = sum_by(key * len(PHASES) + row_phases(study).codes, mean_us, size * len(PHASES)).reshape(size, len(PHASES))
    timed = [index for index in np.argsort(-times.sum(axis=1), kind="stable").tolist() if index and times[index].any()]
    members = adjacency(key[counted], np.flatnonzero(counted), size)
    totals = measure_totals(study, stats, [ints(members[index]) for index in timed])
    sources = {file.path: file_source(study, at) for at, file in enumerate(code_files(study))}
    listed = []
    for index, measures in zip(timed, totals, strict=True):
        file, function, number, _ = found.lines[index - 1]
        whole, by_phase = sources[file].lines, dict(zip(PHASES, times[index].round(3).tolist(), strict=True))
        text = code.statements.get((file, number)) or (whole[number - 1].strip() if whole and number > 0 else None)
        passes = by_phase["forward"], by_phase["backward"], by_phase["optimizer"]
        listed.append(results.Line(file, number, function, text, *passes, measures=measures))
    lacks_text = {line.file for line in listed if line.text is None}
    of_files = (each.note for path, each in sources.items() if path in lacks_text or each.changed or each.lines)
    return results.Lines(
        lines=listed,
        elsewhere_us=round(float(times[0].sum()), 3),
        functions=_functions(listed),
        notes=list(dict.fromkeys(filter(None, [coverage_note(study, stats), *of_files]))),
    )


def _functions(listed: list[results.Line]) -> list[results.Function]:
    members: dict[tuple[str, str], list[results.Line]] = defaultdict(list)
    for line in listed:
        members[line.file, line.function].append(line)
    functions = [
        results.Function(
            file,
            name,
            mean_us=round(sum(line.measures["mean_us"] or 0 for line in own), 3),
            forward_us=round(sum(line.forward_us for line in own), 3),
            backward_us=round(sum(line.backward_us for line in own), 3),
            optimizer_us=round(sum(line.optimizer_us for line in own), 3),
        )
        for (file, name), own in members.items()
    ]
    return sorted(functions, key=lambda each: -each.mean_us)
