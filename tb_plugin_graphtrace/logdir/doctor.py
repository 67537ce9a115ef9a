"""Finds out why something will not show, and what to do about it."""

import importlib.metadata
import importlib.util
import posixpath
import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..formats.event_files import PROFILE_MARKER_SUFFIX, event_file_bytes, event_file_name
from ..frameworks.base import framework_named
from ..model.messages import Cause, GraphTraceError, Problem, UnreadableError
from ..readers import xplane
from ..readers.sniff import unpacked_name
from .choices import Query
from .finding.runs import PROFILES, Run, TraceRef, named_time
from .logdir import Logdir
from .reports import load_study
from .storage.local import File

_REST_OPENS = "Whatever else is readable still opens."
REMEDIES: dict[Cause, str] = {
    "damaged": f"Copy or record the file again. {_REST_OPENS}",
    "unfinished": "Look again when its writer has finished.",
    "unreachable": "Check the path, its permissions, and any link, disk or server on the way.",
    "unrecognised": f"If it should be a log or a model, compare it with the original. {_REST_OPENS}",
    "unsupported": _REST_OPENS,
}


@dataclass(frozen=True)
class Diagnosis:
    path: str
    level: Literal["problem", "advice"]
    """A problem keeps something from showing; advice only says how to see more."""
    message: str
    remedy: str
    paste: str | None = None


def diagnose(logdir: Logdir, runs: list[Run]) -> list[Diagnosis]:
    diagnoses = [*_installation(), *map(_file_diagnosis, logdir.problems)]
    for run in runs:
        diagnoses += _hidden_profile(run) + _misplaced_profiles(logdir, run) + _contents(logdir, run)
    # A file that cannot be read may hold all three.
    if logdir.default_run().run is None and not logdir.known_problems():
        message = 'There is no graph, profile or model here, and the Profile tab says "No profile data was found".'
        remedy = "Check that this is the folder that the training script writes to. To record both:"
        diagnoses.append(
            Diagnosis(logdir.shown, "problem", message, remedy, framework_named("keras").wording.recording_code)
        )
    return sorted(dict.fromkeys(diagnoses), key=lambda each: each.level != "problem")


def needs_marker(run: Run) -> bool:
    return not run.has_event_file and any(_is_in_place(file, run) for trace in run.profiles for file in trace.files)


def add_marker(run: Run) -> str:
    """Writes an empty event file beside `plugins/`, and gives its path."""
    path = posixpath.join(run.path, event_file_name(PROFILE_MARKER_SUFFIX))
    try:
        run.storage.create(path, event_file_bytes())
    except UnreadableError as error:
        raise GraphTraceError(f"{run.storage.shown(path)}: {error}") from error
    return run.storage.shown(path)


def _file_diagnosis(problem: Problem) -> Diagnosis:
    message = problem.message[:1].upper() + problem.message[1:].removesuffix(".") + "."
    return Diagnosis(
        problem.path, "advice" if problem.cause == "unfinished" else "problem", message, REMEDIES[problem.cause]
    )


def _is_in_place(file: File, run: Run) -> bool:
    return posixpath.dirname(file.folder) == posixpath.join(run.path, PROFILES)


def opens_in_profile_plugin(file: File, run: Run) -> bool:
    return _is_in_place(file, run) and file.name.endswith(".xplane.pb")


def _misplaced_profiles(logdir: Logdir, run: Run) -> list[Diagnosis]:
    if run.only_profiles:
        return []
    return [
        _misplaced(file, _proper_place(logdir, trace, host))
        for trace in run.profiles
        for host, (file, *_) in trace.hosts
        if xplane.FORMAT.match_name(unpacked_name(file.name)) and not opens_in_profile_plugin(file, run)
    ]


def _proper_place(logdir: Logdir, trace: TraceRef, host: str) -> str:
    run, name = trace.run, trace.name
    if not trace.in_profile_folder and len(nearby := logdir.contents(run).nearby_with_graph) == 1:
        run = nearby[0].run
    if name == trace.files[0].name:
        when = named_time(posixpath.basename(trace.run.path)) or trace.when
        name = time.strftime("%Y_%m_%d_%H_%M_%S", time.localtime(when))
    return posixpath.join(run.path, PROFILES, name, f"{host.replace('/', '_')}.xplane.pb")


def _misplaced(file: File, place: str) -> Diagnosis:
    is_packed = unpacked_name(file.name) != file.name
    source, target, folder = (file.storage.shown(each) for each in (file.path, place, posixpath.dirname(place)))
    reads = "reads no gzipped profile" if is_packed else f"looks only in <run>/{PROFILES}/<name>/"
    message = f'GraphTrace reads this profile, but the Profile plugin {reads}, and may say "No profile data was found".'
    remedy = f"For the Profile tab, {'unpack' if is_packed else 'move'} it to {target}"
    if not file.storage.is_local:
        return Diagnosis(source, "problem", message, remedy)
    source_word, target_word = (shlex.quote(posixpath.expanduser(each)) for each in (source, target))
    command = f"gunzip -c {source_word} > {target_word}" if is_packed else f"mv -n {source_word} {target_word}"
    return Diagnosis(
        source, "problem", message, f"{remedy}:", f"mkdir -p {shlex.quote(posixpath.expanduser(folder))} && {command}"
    )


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
    problems, diagnoses = list(run.problems), []
    for file in run.events:
        logdir.files.index(file, problems)
    problems += logdir.files.unfinished(run.events)
    traces = logdir.contents(run).traces
    queries = [Query(run.name, trace.name, host) for trace in traces if trace.run is run for host, _ in trace.hosts]
    is_shown_elsewhere = any(trace.run.name in logdir.runs for trace in traces)
    if not queries and (run.has_values or (logdir.contents(run).has_graph and not is_shown_elsewhere)):
        queries = [Query(run.name)]
    for query in queries:
        report = load_study(logdir, query).report
        problems += report.problems
        place = f"{run.shown}, trace {report.trace}" if len(traces) > 1 and report.trace else run.shown
        for note in report.notes:
            diagnoses.append(
                Diagnosis(place, "problem" if note.blocks else "advice", note.text, note.remedy, note.paste)
            )
    return [*map(_file_diagnosis, problems), *diagnoses]


def _installation() -> list[Diagnosis]:
    spec = importlib.util.find_spec("tensorboard")
    default = Path(spec.origin).with_name("default.py") if spec and spec.origin else None
    if importlib.util.find_spec("pkg_resources") or not default or not default.is_file():
        return []
    if "import pkg_resources" not in default.read_text(encoding="utf-8"):
        return []
    message = "This TensorBoard cannot start: it imports pkg_resources, which setuptools 82 and later lack."
    version = importlib.metadata.version("tensorboard")
    remedy = "Upgrade TensorBoard, or hold setuptools back:"
    return [Diagnosis(f"tensorboard {version}", "problem", message, remedy, "pip install 'setuptools<82'")]
