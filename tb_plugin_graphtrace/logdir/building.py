"""Builds the report of one choice: reads its files, and joins the trace to the graphs."""

import dataclasses

from ..answers.notes import notes_on
from ..frameworks.base import framework_named
from ..join.joining import graph_alone, join
from ..model.graph import Graph
from ..model.messages import Note, choose
from ..model.progress import advance
from ..model.report import JoinedReport
from ..model.trace import Trace
from .choices import Choice, trace_fits
from .logdir import Logdir
from .reading.code import gather_code
from .reading.graphs import LoggedGraphs, gather_pipelines
from .reading.times import gather_times
from .reading.values import Dump, code_with_values, nearest_dump, notes_on_values, with_dumped_graphs, with_values


def build_report(logdir: Logdir, choice: Choice) -> JoinedReport:
    advance("Reading the graph", 0.0)
    graph_files, _, _ = choice.inputs
    logged, problems, trace = logdir.graphs(graph_files), list(choice.run.problems), None
    if choice.trace is not None:
        advance("Reading the trace", 0.1)
        trace = logdir.files.trace(
            choice.trace, choice.host or "", problems, lambda done: advance("Reading the trace", 0.1 + 0.55 * done)
        )
        advance("Joining the trace to the graph", 0.7)
    dump = nearest_dump(logdir, choice.run, logged)
    report = _joined_with_values(trace, logged, dump, choice)
    if choice.nearby_graph_files and not trace_fits(report):
        graph_files = choice.graph_files
        logged = logdir.graphs(graph_files)
        report = _joined_with_values(trace, logged, dump, choice)
    problems += [*logged.problems, *(dump.problems if dump else ())]
    code = gather_code(logdir.files, graph_files, _recorded_as(choice), problems)
    if trace is not None and choice.trace is not None:
        event_files = [each.file for each in graph_files if each.is_events]
        profile = dict(choice.trace.hosts).get(choice.host or "", ())
        clock, samples, settings = gather_times(logdir.files, event_files, profile, trace, problems)
        report = dataclasses.replace(report, clock=clock, samples=samples, settings=settings)
    report = dataclasses.replace(
        report,
        pipelines=gather_pipelines(logdir.files, graph_files, problems),
        code=code_with_values(code, dump),
        run=choice.run.name,
        trace=choice.trace.name if trace and choice.trace else None,
        host=choice.host if trace else None,
        is_of_job=bool(trace and choice.trace and choice.trace.is_of_job),
        problems=list(dict.fromkeys(problems)),
    )
    notes = notes_on_values(report, notes_on(report, has_trace=choice.has_trace))
    if choice.pairs_nearby and trace_fits(report) and (logged.graphs or logged.layer_config):
        notes.insert(0, _pairing_note(report, logged, choice))
    return dataclasses.replace(report, notes=notes)


def _recorded_as(choice: Choice) -> str:
    """The name by which `capture` knew the trace. For a rank of a job, that is the name of its own file."""
    if choice.trace is None:
        return ""
    return dict(choice.trace.hosts)[choice.host or ""][0].name if choice.trace.aliases else choice.trace.name


def _joined_with_values(trace: Trace | None, logged: LoggedGraphs, dump: Dump | None, choice: Choice) -> JoinedReport:
    if dump is None:
        return _joined(trace, logged, choice)
    logged, stand_ins = with_dumped_graphs(logged, dump, has_trace=trace is not None)
    return with_values(_joined(trace, logged, choice, dump.main and stand_ins[dump.main]), dump, stand_ins)


def _joined(trace: Trace | None, logged: LoggedGraphs, choice: Choice, recorded: Graph | None = None) -> JoinedReport:
    """The trace on its graphs. `recorded` is a graph with values, which is shown unless another is asked for."""
    if trace is None:
        report = graph_alone(_named(choice.graph, logged.graphs) if choice.graph else recorded or logged.main())
    elif recorded is not None and choice.graph is None:
        report = join(trace, logged.graphs, logged.copies, recorded, choice.kind)
    else:
        report = _join(trace, logged, choice.graph, choice.kind)
    shown = {each.graph for each in report.graphs}
    every_graph = [*logged.graphs, *(trace.programs.values() if trace else ())]
    others = [graph for graph in every_graph if graph not in shown]
    layer_config = logged.layer_config
    if (
        trace is not None
        and trace.graph is not None
        and (layer_config := trace.layer_config)
        and not trace.graph.has_edges
    ):
        layer_config = framework_named(layer_config.framework).connected_layers(layer_config, logged.graphs)
    return dataclasses.replace(report, layer_config=layer_config, other_graphs=others)


def _pairing_note(report: JoinedReport, logged: LoggedGraphs, choice: Choice) -> Note:
    assert choice.trace is not None
    files = (logged.file_of[each.graph] for each in report.paired_graphs if each.graph in logged.file_of)
    file = next(files, logged.layer_config_file)
    assert file is not None
    return Note(
        f"The trace in {choice.trace.run.shown} has no graph beside it. "
        f"It is paired with the one in {file.storage.shown(file.folder)}, since their op names agree.",
        remedy="To pair it with another, use --model, or Pair with in the tab.",
    )


def _named(name: str, graphs: list[Graph], also_known: tuple[str, ...] = ()) -> Graph:
    by_name = {graph.name: graph for graph in graphs}
    return by_name[choose(name, dict.fromkeys([*also_known, *by_name]), "graph")]


def _join(trace: Trace, logged: LoggedGraphs, wanted: str | None, kind: str | None) -> JoinedReport:
    """Joins, and shows the graph that is wanted. The trace names some, so only a join tells what a name means."""
    report = join(trace, logged.graphs, logged.copies, kind=kind)
    if wanted is None:
        if len(report.rows) and not report.has_untimed_calls:
            return report
        fallback = logged.main() or next(iter(trace.programs.values()), None)
        return report if fallback is None else join(trace, logged.graphs, logged.copies, fallback, kind)
    shown_names = tuple(each.name for each in report.graphs)
    if wanted not in shown_names:
        graph = _named(wanted, [*logged.graphs, *trace.programs.values()], shown_names)
        if graph.dialect.in_profile or all(each.graph is not graph for each in report.graphs):
            report = join(trace, logged.graphs, logged.copies, graph, kind)
        wanted = next(each.name for each in report.graphs if each.graph is graph)
    return dataclasses.replace(report, chosen_graph=wanted)
