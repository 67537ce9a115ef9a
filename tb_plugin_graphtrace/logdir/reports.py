"""Turns a choice of run, trace, host, graph and model into a report."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..answers.study import Study
from ..join.joining import graph_alone, join
from ..model.graph import Graph
from ..model.messages import GraphTraceError, Problem, choose
from ..model.report import JoinedReport
from ..model.trace import Trace
from .graphs import GraphFile, LoggedGraphs, gather_pipelines
from .logdir import BYTES_PER_OP, Logdir
from .notes import notes_on
from .runs import Run, TraceRef
from .storage import File

OnStage = Callable[[str, float], None]
NO_TRACE = ""
_BYTES_PER_LABEL = 600


@dataclass(frozen=True)
class Query:
    run: str | None = None
    trace: str | None = None
    host: str | None = None
    graph: str | None = None
    model: File | None = None
    kind: str | None = None  # of step


@dataclass(frozen=True)
class _Choice:
    run: Run
    trace: TraceRef | None
    host: str | None
    graph_files: list[GraphFile]
    graph: str | None
    kind: str | None = None


def ignore_progress(stage: str, fraction: float) -> None:
    pass


def load_study(logdir: Logdir, query: Query, on_progress: OnStage = ignore_progress) -> Study:
    choice = _choose(logdir, query)
    version = logdir.version_of(choice.graph_files, filter(None, [choice.trace]))
    key = "report", choice.run.name, choice.trace and choice.trace.name, choice.host, choice.graph, choice.kind, version
    return logdir.cache.get(key, lambda: Study(_build(logdir, choice, on_progress)), _size)


def _choose(logdir: Logdir, query: Query) -> _Choice:
    run = logdir.run(query.run) if query.run is not None else _default_run(logdir, query.trace)
    traces = {trace.name: trace for trace in logdir.traces(run)}
    trace = next(iter(traces.values()), None)
    if query.trace:
        trace = traces[choose(query.trace, traces, "trace")]
    if query.model is not None:
        graph_files = [GraphFile(query.model, is_events=False)]
    elif trace is not None:
        graph_files = list(
            dict.fromkeys(logdir.graph_files(run, with_neighbours=False) + logdir.graph_files(trace.run))
        )
    else:
        graph_files = logdir.graph_files(run, with_neighbours=False)
    if trace is None or query.trace == NO_TRACE:
        return _Choice(run, None, None, graph_files, query.graph)
    hosts = [host for host, _ in trace.hosts]
    return _Choice(run, trace, choose(query.host or hosts[0], hosts, "host"), graph_files, query.graph, query.kind)


def _default_run(logdir: Logdir, trace: str | None) -> Run:
    for run in logdir.runs.values() if trace else ():
        if any(each.name == trace for each in logdir.own_traces(run)):
            return run
    found = logdir.default_run()
    if found is None:
        raise nothing_to_show(logdir, logdir.known_problems())
    return found


def nothing_to_show(logdir: Logdir, problems: list[Problem], run: str | None = None) -> GraphTraceError:
    place = f"The run {run!r}" if run else ", ".join(logdir.paths.values())
    advice = f"{place} holds no graph, profile or model. `graphtrace doctor` says what to log."
    return GraphTraceError("\n".join(map(str, problems)) or advice)


def _build(logdir: Logdir, choice: _Choice, on_progress: OnStage) -> JoinedReport:
    on_progress("Reading the graph", 0.0)
    logged = logdir.graphs(choice.graph_files)
    problems, trace = [*choice.run.problems, *logged.problems], None
    if choice.trace is not None:
        files = dict(choice.trace.hosts)[choice.host or ""]
        on_progress("Reading the trace", 0.1)
        trace = logdir.files.trace(
            choice.trace, files, problems, lambda done: on_progress("Reading the trace", 0.1 + 0.55 * done)
        )
    if trace is None:
        report = graph_alone(_named(choice.graph, logged.graphs) if choice.graph else logged.main())
    else:
        on_progress("Joining the trace to the graph", 0.7)
        report = _join(trace, logged, choice.graph, choice.kind)
    shown = {each.graph for each in report.graphs}
    every_graph = [*logged.graphs, *(trace.programs.values() if trace else ())]
    report = dataclasses.replace(
        report,
        layer_config=logged.layer_config,
        pipelines=gather_pipelines(logdir.files, choice.graph_files, problems),
        other_graphs=[graph for graph in every_graph if graph not in shown],
        run=choice.run.name,
        trace=choice.trace.name if trace and choice.trace else None,
        host=choice.host if trace else None,
        problems=list(dict.fromkeys(problems)),
    )
    return dataclasses.replace(report, notes=notes_on(report, has_trace=bool(logdir.traces(choice.run))))


def _named(name: str, graphs: list[Graph], also_known: tuple[str, ...] = ()) -> Graph:
    by_name = {graph.name: graph for graph in graphs}
    return by_name[choose(name, dict.fromkeys([*also_known, *by_name]), "graph")]


def _join(trace: Trace, logged: LoggedGraphs, wanted: str | None, kind: str | None) -> JoinedReport:
    """The trace names some graphs, so only a join can tell which one a name means."""
    report = join(trace, logged.graphs, logged.copies, kind=kind)
    if wanted is None:
        if len(report.rows) and not report.has_untimed_calls:
            return report
        fallback = logged.main() or next(iter(trace.programs.values()), None)
        return report if fallback is None else join(trace, logged.graphs, logged.copies, fallback, kind)
    shown_names = tuple(each.name for each in report.graphs)
    if wanted not in shown_names:
        graph = _named(wanted, [*logged.graphs, *trace.programs.values()], shown_names)
        if graph.compiled or all(each.graph is not graph for each in report.graphs):
            report = join(trace, logged.graphs, logged.copies, graph, kind)
        wanted = next(each.name for each in report.graphs if each.graph is graph)
    return dataclasses.replace(report, chosen_graph=wanted)


def _size(study: Study) -> int:
    size, timing = BYTES_PER_OP * (1 + len(study.report.rows)), study.report.timing
    if timing is None:
        return size
    holders = (timing, timing.trace, timing.kernels, timing.table)
    # By identity, since two fields may be one column.
    columns = {
        id(value): value for holder in holders for value in vars(holder).values() if isinstance(value, np.ndarray)
    }
    return size + sum(column.nbytes for column in columns.values()) + _BYTES_PER_LABEL * len(timing.trace.labels)
