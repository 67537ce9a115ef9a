"""The lists behind the tab's pickers and its Files view."""

import posixpath
from typing import Any

from .doctor import diagnose
from .inventory import inventory
from .logdir import Logdir
from .runs import Run, TraceRef


def index(logdir: Logdir, has_profile_plugin: bool) -> dict[str, Any]:
    default, runs = logdir.default_run(), logdir.runs.values()
    return {
        "logdir": ", ".join(logdir.paths.values()),
        "runs": [{"name": run.name, "empty": logdir.is_known_empty(run)} for run in runs],
        "default_run": None if default is None else default.name,
        "models": list(logdir.models()),
        "has_profile_plugin": has_profile_plugin,
        "problems": [vars(problem) for problem in logdir.known_problems()],
    }


def run_info(logdir: Logdir, run: Run) -> dict[str, Any]:
    traces = [
        {
            "name": trace.name,
            "kind": trace.kind,
            "hosts": [host for host, _ in trace.hosts],
            "profile_run": _profile_run(logdir, trace),
        }
        for trace in logdir.traces(run)
    ]
    return {"name": run.name, "traces": traces, "version": logdir.version(run)}


def _profile_run(logdir: Logdir, trace: TraceRef) -> str | None:
    if trace.kind != "profile" or not trace.in_profile_folder or trace.run.name not in logdir.runs:
        return None
    folder = posixpath.basename(posixpath.dirname(trace.files[0].path))
    return posixpath.normpath(posixpath.join(trace.run.name, folder))


def files(logdir: Logdir, run: Run) -> dict[str, Any]:
    homes = dict.fromkeys([run, *(trace.run for trace in logdir.traces(run) if trace.run.name in logdir.runs)])
    return {**inventory(logdir, run, []), "diagnoses": [vars(each) for each in diagnose(logdir, list(homes))]}
