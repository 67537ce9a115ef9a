"""The lists behind the tab's pickers and its Files view."""

import posixpath
from dataclasses import dataclass

from ..logdir.doctor import Diagnosis, diagnose
from ..logdir.logdir import Logdir
from ..logdir.runs import Run, TraceRef
from ..model.messages import Problem
from ..readers import xplane
from .inventory import Inventory, inventory


@dataclass(frozen=True)
class ListedRun:
    name: str
    empty: bool
    """Known to hold no graph, trace or model."""


@dataclass(frozen=True)
class Index:
    logdir: str
    runs: list[ListedRun]
    default_run: str | None
    """The run with the newest trace, else one with a graph; null when there is nothing to show."""
    models: list[str]
    has_profile_plugin: bool
    """Whether the Profile plugin is loaded in this TensorBoard."""
    problems: list[Problem]


@dataclass(frozen=True)
class TraceInfo:
    name: str
    kind: str
    hosts: list[str]
    profile_run: str | None
    """`<directory>/<profile>` relative to the logdir, as the Profile plugin names it; null if it cannot open it."""


@dataclass(frozen=True)
class RunInfo:
    name: str
    traces: list[TraceInfo]
    """Newest first."""
    version: str
    """Changes whenever the files behind this run's graphs or traces do."""


@dataclass(frozen=True)
class RunFiles:
    inventory: Inventory
    diagnoses: list[Diagnosis]


def index(logdir: Logdir, has_profile_plugin: bool) -> Index:
    default = logdir.default_run()
    return Index(
        logdir=", ".join(logdir.paths.values()),
        runs=[ListedRun(run.name, logdir.is_known_empty(run)) for run in logdir.runs.values()],
        default_run=None if default is None else default.name,
        models=list(logdir.models()),
        has_profile_plugin=has_profile_plugin,
        problems=logdir.known_problems(),
    )


def run_info(logdir: Logdir, run: Run) -> RunInfo:
    traces = [
        TraceInfo(trace.name, trace.kind, [host for host, _ in trace.hosts], _profile_run(logdir, trace))
        for trace in logdir.traces(run)
    ]
    return RunInfo(run.name, traces, logdir.version(run))


def _profile_run(logdir: Logdir, trace: TraceRef) -> str | None:
    if trace.format is not xplane.FORMAT or not trace.in_profile_folder or trace.run.name not in logdir.runs:
        return None
    folder = posixpath.basename(posixpath.dirname(trace.files[0].path))
    return posixpath.normpath(posixpath.join(trace.run.name, folder))


def run_files(logdir: Logdir, run: Run) -> RunFiles:
    homes = dict.fromkeys([run, *(trace.run for trace in logdir.traces(run) if trace.run.name in logdir.runs)])
    return RunFiles(inventory(logdir, run, []), diagnose(logdir, list(homes)))
