"""The lists behind the tab's pickers and its Files view."""

import posixpath
from dataclasses import dataclass

from ..logdir.doctor import Diagnosis, diagnose, opens_in_profile_plugin
from ..logdir.finding.runs import Run, TraceRef
from ..logdir.hosts.jobs import job_size
from ..logdir.logdir import Logdir
from ..model.messages import Problem
from ..questions.inspect.inventory import Inventory, inventory


@dataclass(frozen=True)
class ListedRun:
    name: str
    empty: bool
    """Known to hold no graph, trace or model."""
    has_events: bool = False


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
    from_logdir_spec: bool = False


@dataclass(frozen=True)
class TraceInfo:
    name: str
    hosts: list[str]
    profile_run: str | None
    """`<directory>/<profile>` relative to the logdir, as the Profile plugin names it; null if it cannot open it."""
    cut_short: bool
    """Known to be unreadable as it is now, for example since it is being written."""
    job_hosts: int = 1
    """With those of the workers that wrote profiles of their own at the same time."""
    doubtful_hosts: int = 0
    """More, which are of the job only if their traces show it."""
    is_of_job: bool = False
    """Whether it has several hosts or may get more, so that the one on screen must be named."""


@dataclass(frozen=True)
class RunInfo:
    name: str
    traces: list[TraceInfo]
    """Profiles and then stray files, each newest first."""
    version: str
    """Changes whenever the files behind this run's graphs or traces do."""


@dataclass(frozen=True)
class RunFiles:
    inventory: Inventory
    diagnoses: list[Diagnosis]


def index(logdir: Logdir, has_profile_plugin: bool, from_logdir_spec: bool = False) -> Index:
    default = logdir.default_run().run
    return Index(
        logdir=logdir.shown,
        runs=[
            ListedRun(run.name, logdir.contents(run).is_known_empty, bool(run.events)) for run in logdir.runs.values()
        ],
        default_run=None if default is None else default.name,
        models=list(logdir.models()),
        has_profile_plugin=has_profile_plugin,
        problems=logdir.known_problems(),
        from_logdir_spec=from_logdir_spec,
    )


def run_info(logdir: Logdir, run: Run) -> RunInfo:
    traces = [
        TraceInfo(
            trace.name,
            [host for host, _ in trace.hosts],
            _profile_run(logdir, trace),
            bool(logdir.files.end_problems(trace)),
            *job_size(logdir, trace),
            trace.is_of_job,
        )
        for trace in logdir.contents(run).traces
    ]
    return RunInfo(run.name, traces, logdir.contents(run).version)


def _profile_run(logdir: Logdir, trace: TraceRef) -> str | None:
    if not opens_in_profile_plugin(trace.files[0], trace.run) or trace.run.name not in logdir.runs:
        return None
    folder = posixpath.basename(trace.files[0].folder)
    return posixpath.normpath(posixpath.join(trace.run.name, folder))


def run_files(logdir: Logdir, run: Run) -> RunFiles:
    homes = dict.fromkeys([run, *(trace.run for trace in logdir.contents(run).traces if trace.run.name in logdir.runs)])
    return RunFiles(inventory(logdir, run, []), diagnose(logdir, list(homes)))
