"""Finds out why something will not show, and what to do about it."""

import importlib.metadata
import importlib.util
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..formats.event_files import PROFILE_MARKER_SUFFIX, event_file_bytes, event_file_name
from ..model.messages import CALLBACK_LINE, GraphTraceError, Problem, UnreadableError
from .logdir import Logdir
from .reports import Query, load_study
from .runs import Run

_FILE_REMEDY = "Copy or record the file again. Whatever else is readable still opens."


@dataclass(frozen=True)
class Diagnosis:
    path: str
    level: Literal["problem", "advice"]
    """A problem keeps something from showing; advice only says how to see more."""
    message: str
    remedy: str
    paste: str | None = None


def diagnose(logdir: Logdir, runs: list[Run]) -> list[Diagnosis]:
    found = [*_installation(), *map(_file_diagnosis, logdir.problems)]
    for run in runs:
        found += _hidden_profile(run) + _contents(logdir, run)
    if logdir.default_run() is None:
        message = 'There is no graph, profile or model here, and the Profile tab says "No profile data was found".'
        remedy = "Check that this is the folder that the training script writes to. To record both:"
        found.append(Diagnosis(", ".join(logdir.paths.values()), "problem", message, remedy, CALLBACK_LINE))
    return sorted(dict.fromkeys(found), key=lambda each: each.level != "problem")


def needs_marker(run: Run) -> bool:
    return not run.has_event_file and any(trace.in_profile_folder for trace in run.profiles)


def add_marker(run: Run) -> str:
    """Writes an empty event file beside `plugins/`, and gives its path."""
    path = posixpath.join(run.path, event_file_name(PROFILE_MARKER_SUFFIX))
    try:
        with run.storage.errors(), run.storage.open(path, "xb") as stream:
            stream.write(event_file_bytes())
    except UnreadableError as error:
        raise GraphTraceError(f"{run.storage.shown(path)}: {error}") from error
    return run.storage.shown(path)


def _file_diagnosis(problem: Problem) -> Diagnosis:
    return Diagnosis(problem.path, "problem", problem.message[:1].upper() + problem.message[1:] + ".", _FILE_REMEDY)


def _hidden_profile(run: Run) -> list[Diagnosis]:
    if not needs_marker(run):
        return []
    is_root = run.path == run.storage.root
    message = (
        "This folder has a profile but no event file, so Profile plugins up to 2.18 miss it and say "
        '"No profile data was found"' + (" when TensorBoard is started on a folder above this one." if is_root else ".")
    )
    remedy = "Run `graphtrace doctor --fix` on the logdir. It adds one empty event file here and changes nothing else."
    return [Diagnosis(run.shown, "advice" if is_root else "problem", message, remedy)]


def _contents(logdir: Logdir, run: Run) -> list[Diagnosis]:
    problems, found = list(run.problems), []
    for file in run.events:
        logdir.files.index(file, problems)
    traces = logdir.traces(run)
    queries = [Query(run.name, trace.name, host) for trace in traces if trace.run is run for host, _ in trace.hosts]
    if not queries and logdir.has_graph(run) and not any(trace.run.name in logdir.runs for trace in traces):
        queries = [Query(run.name)]
    for query in queries:
        report = load_study(logdir, query).report
        problems += report.problems
        place = f"{run.shown}, trace {report.trace}" if len(traces) > 1 and report.trace else run.shown
        for note in report.notes:
            found.append(Diagnosis(place, "problem" if note.blocks else "advice", note.text, note.remedy, note.paste))
    return [*map(_file_diagnosis, problems), *found]


def _installation() -> list[Diagnosis]:
    spec = importlib.util.find_spec("tensorboard")
    default = Path(spec.origin).with_name("default.py") if spec and spec.origin else None
    if importlib.util.find_spec("pkg_resources") or not default or not default.is_file():
        return []
    if "import pkg_resources" not in default.read_text(encoding="utf-8"):
        return []
    message = "This TensorBoard cannot start: it imports pkg_resources, which current setuptools no longer has."
    version = importlib.metadata.version("tensorboard")
    remedy = "Upgrade TensorBoard, or hold setuptools back:"
    return [Diagnosis(f"tensorboard {version}", "problem", message, remedy, "pip install 'setuptools<80'")]
