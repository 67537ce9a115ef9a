"""Turns a choice of run, trace, host, graph and model into a report."""

import contextlib
import dataclasses
import functools
import hashlib
import secrets
from collections.abc import Iterator

import numpy as np

from ..answers.layers import layer_tree
from ..answers.notes import notes_on
from ..answers.study import Study
from ..frameworks.base import framework_named
from ..join.joining import graph_alone, join
from ..model.graph import Graph
from ..model.messages import Note, choose
from ..model.progress import advance
from ..model.report import JoinedReport
from ..model.trace import Trace
from .cache.disk import disk_cache_for
from .choices import Choice, Query, choices
from .logdir import BYTES_PER_OP, Logdir
from .reading.code import as_viewed, gather_code
from .reading.graphs import LoggedGraphs, gather_pipelines
from .reading.times import gather_times
from .reading.values import Dump, code_with_values, nearest_dump, notes_on_values, with_dumped_graphs, with_values
from .storage.local import is_unchanged

_BYTES_PER_LABEL = 300
_SLOT_POLL_SECONDS = 0.1


def load_study(logdir: Logdir, query: Query) -> Study:
    """The study that a query means. Where it leaves the trace or the host open, the first that can be read."""
    unreadable: list[tuple[Choice, Study]] = []
    for choice in choices(logdir, query):
        if choice.trace is None and unreadable:
            break
        study = _study(logdir, choice)
        if choice.trace is not None and study.report.timing is None:
            unreadable.append((choice, study))
        elif not choice.must_fit or _fits(study.report):
            return _in_place_of(unreadable, study)
    return _in_place_of(unreadable[1:], unreadable[0][1])


def _in_place_of(unreadable: list[tuple[Choice, Study]], study: Study) -> Study:
    if not unreadable:
        return study
    report, (wanted, _) = study.report, unreadable[0]
    problems = dict.fromkeys([*report.problems, *(each for _, other in unreadable for each in other.report.problems)])
    notes = list(report.notes)
    if report.timing is not None and wanted.trace is not None:
        if wanted.trace.name == report.trace:
            notes.insert(0, Note(f"The first host, {wanted.host}, cannot be read, so this is {report.host}."))
        else:
            notes.insert(0, Note(f"The newest trace, {wanted.trace.name}, cannot be read, so this is {report.trace}."))
    return Study(dataclasses.replace(report, problems=list(problems), notes=notes), study.disk_cache, study.version)


def _study(logdir: Logdir, choice: Choice) -> Study:
    def build() -> Study:
        with _build_slot(logdir):
            on_disk, read = disk_cache_for(logdir, choice), functools.partial(_build, logdir, choice)
            # A problem may pass, as when a file is still being written.
            report = read() if on_disk is None else on_disk.keep(read, is_lasting=lambda each: not each.problems)
        report = dataclasses.replace(report, code=as_viewed(report.code))
        # A file that has changed since it was listed may give another report each time that it is read.
        is_as_listed = all(map(is_unchanged, logdir.files.whole_files(*choice.inputs)))
        return Study(report, None if report.problems else on_disk, version if is_as_listed else secrets.token_hex())

    made_from = choice.names, logdir.files.version(*choice.inputs), choice.run.problems
    version = hashlib.sha256(ascii(made_from).encode()).hexdigest()[:24]
    return logdir.cache.get(("report", version), build, _size)


def study_in_memory(logdir: Logdir, version: str) -> Study | None:
    """The study with this version, even if its files have changed since."""
    study: Study | None = logdir.cache.kept(("report", version))
    return study if study is not None and study.version == version else None


@contextlib.contextmanager
def _build_slot(logdir: Logdir) -> Iterator[None]:
    while not logdir.build_slots.acquire(timeout=_SLOT_POLL_SECONDS):
        advance("Waiting for another trace to load", 0.0)
    try:
        yield
    finally:
        logdir.build_slots.release()


def _build(logdir: Logdir, choice: Choice) -> JoinedReport:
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
    if choice.nearby_graph_files and not _fits(report):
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
    if choice.pairs_nearby and _fits(report) and (logged.graphs or logged.layer_config):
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


def _fits(report: JoinedReport) -> bool:
    """Whether the trace's op names show it to be of the graphs or the layers that were logged."""
    if report.timing is None or report.timing.trace.graph is not None:
        return False
    if any(not each.graph.dialect.in_profile for each in report.paired_graphs):
        return True
    return report.layer_config is not None and any(each.basis == "config" for each in layer_tree(Study(report)).layers)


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


def _size(study: Study) -> int:
    size, timing = BYTES_PER_OP * (1 + len(study.report.rows)), study.report.timing
    if timing is None:
        return size
    holders = (timing, timing.trace, timing.trace.link, timing.kernels)
    # By identity, since two fields may be one column.
    columns = {
        id(value): value for holder in holders for value in vars(holder).values() if isinstance(value, np.ndarray)
    }
    return size + sum(column.nbytes for column in columns.values()) + _BYTES_PER_LABEL * len(timing.trace.labels)
