"""Turns a query into files. Where it leaves the trace or the host open, there are several choices to try in turn."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..answers.layers import layer_tree
from ..answers.study import Study
from ..model.messages import GraphTraceError, Problem, choose
from ..model.report import JoinedReport
from .finding.runs import Run, TraceRef
from .logdir import Logdir, worth_trying
from .reading.files import GraphFile
from .storage.local import File

NO_TRACE = ""


@dataclass(frozen=True)
class Query:
    """A query is what the user asked to see. A field that is None is left to the default."""

    run: str | None = None
    trace: str | None = None
    host: str | None = None
    graph: str | None = None
    model: tuple[GraphFile, ...] | None = None  # to pair with the trace, in place of the logged graphs
    kind: str | None = None  # of step


@dataclass(frozen=True)
class Choice:
    """The files and names that one report is made from."""

    run: Run
    graph_files: list[GraphFile]
    graph: str | None
    has_trace: bool  # whether the run has any, chosen or not
    trace: TraceRef | None = None
    host: str | None = None
    kind: str | None = None
    # The graphs of nearby runs, which count only if the trace fits them.
    nearby_graph_files: list[GraphFile] = field(default_factory=list)
    pairs_nearby: bool = False  # whether the trace and the graphs are from runs that are only near each other
    # The trace is a nearby run's, and nobody asked for it, so it counts only if it fits the run's graphs.
    must_fit: bool = False

    @property
    def names(self) -> tuple[object, ...]:
        """The names that tell this choice from another, apart from its files."""
        trace = self.trace and self.trace.name
        return self.run.name, trace, self.host, self.graph, self.kind, self.has_trace, self.pairs_nearby

    @property
    def inputs(self) -> tuple[list[GraphFile], list[TraceRef], list[File]]:
        """The graph files, the trace and the files of values that its report may be read from."""
        traces = [] if self.trace is None else [self.trace]
        return [*self.graph_files, *self.nearby_graph_files], traces, self.run.value_files


def choices(logdir: Logdir, query: Query) -> Iterator[Choice]:
    """The choices that a query may mean, the best first. The last has no trace."""
    run = logdir.run(query.run) if query.run is not None else _default_run(logdir, query.trace)
    traces = logdir.contents(run).traces
    if query.trace:
        traces = [_named(query.trace, traces)]
    if query.trace == NO_TRACE and traces:
        choice = _with_trace(logdir, query, run, traces[0])
        yield dataclasses.replace(choice, trace=None, kind=None, nearby_graph_files=[], must_fit=False)
        return
    for position, trace in enumerate(worth_trying(traces)):
        choice, hosts = _with_trace(logdir, query, run, trace), [host for host, _ in trace.hosts]
        if query.host:
            hosts = (
                [choose(query.host, hosts, "host")] if position == 0 else [each for each in hosts if each == query.host]
            )
        yield from (dataclasses.replace(choice, host=host) for host in hosts)
    yield Choice(run, list(query.model or logdir.contents(run).own_graph_files), query.graph, has_trace=False)


def trace_fits(report: JoinedReport) -> bool:
    """Whether the trace's op names show it to be of the graphs or the layers that were logged."""
    if report.timing is None or report.timing.trace.graph is not None:
        return False
    if any(not each.graph.dialect.in_profile for each in report.paired_graphs):
        return True
    return report.layer_config is not None and any(each.basis == "config" for each in layer_tree(Study(report)).layers)


def _named(name: str, traces: list[TraceRef]) -> TraceRef:
    by_name = {trace.name: trace for trace in traces}
    by_alias = next((trace for trace in traces if name in trace.aliases), None)
    return by_name.get(name) or by_alias or by_name[choose(name, by_name, "trace")]


def _with_trace(logdir: Logdir, query: Query, run: Run, trace: TraceRef) -> Choice:
    choice = Choice(run, list(query.model or ()), query.graph, has_trace=True, trace=trace, kind=query.kind)
    if query.model is not None:
        return choice
    contents = logdir.contents(run)
    own = list(dict.fromkeys(contents.own_graph_files + logdir.contents(trace.run).graph_files))
    if trace.run is not run:
        is_nearby = trace.run not in run.neighbours
        return dataclasses.replace(
            choice, graph_files=own, pairs_nearby=is_nearby, must_fit=is_nearby and not query.trace
        )
    nearby = [file for each in contents.nearby_with_graph for file in each.own_graph_files]
    return dataclasses.replace(choice, graph_files=own, nearby_graph_files=nearby, pairs_nearby=bool(nearby))


def _default_run(logdir: Logdir, trace: str | None) -> Run:
    for run in logdir.runs.values() if trace else ():
        if any(trace in (each.name, *each.aliases) for each in logdir.contents(run).own_traces):
            return run
    if (default := logdir.default_run().run) is None:
        raise nothing_to_show(logdir, logdir.known_problems())
    return default


def nothing_to_show(logdir: Logdir, problems: list[Problem], run: str | None = None) -> GraphTraceError:
    place = f"The run {run!r}" if run else logdir.shown
    advice = f"{place} holds no graph, profile or model. `graphtrace doctor` says what to log."
    return GraphTraceError("\n".join(map(str, problems)) or advice)
