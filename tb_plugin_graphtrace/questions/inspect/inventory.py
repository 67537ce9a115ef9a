"""What a run's files hold, and what was paired with what: `graphtrace inspect`, and the tab's Files view."""

from collections import defaultdict
from dataclasses import dataclass

from ...logdir.choices import Query
from ...logdir.finding.runs import Run, TraceRef
from ...logdir.logdir import Logdir
from ...logdir.reading.files import blaming
from ...logdir.reading.graphs import is_helper
from ...logdir.reading.values import dump_of
from ...logdir.reports import load_study
from ...model.messages import Problem, choose
from ...model.report import JoinedReport
from ...model.units import counted
from ...readers import events
from ...readers.events.index import TagSummary, read_tag


@dataclass(frozen=True)
class ListedFile:
    path: str
    kind: str
    bytes: int


@dataclass(frozen=True)
class ListedTag:
    kind: str
    tag: str
    count: int
    first_step: int
    last_step: int
    bytes: int


@dataclass(frozen=True)
class ListedGraph:
    name: str
    ops: int
    helper: bool
    file: str
    origin: str
    trace: str | None = None
    """The trace that holds it, for a compiled program."""


@dataclass(frozen=True)
class Pairing:
    graph: str
    why: str


@dataclass(frozen=True)
class ListedTrace:
    name: str
    kind: str
    files: list[str]
    readable: bool
    paired: list[Pairing]


@dataclass(frozen=True)
class Inventory:
    name: str
    files: list[ListedFile]
    contents: list[ListedTag]
    graphs: list[ListedGraph]
    traces: list[ListedTrace]


@dataclass(frozen=True)
class TagValue:
    run: str
    step: int
    wall_time: float | None
    """null if the writer gave no finite number."""
    value: float | str
    """What is no finite scalar is described as text."""


def inventory(logdir: Logdir, run: Run, problems: list[Problem]) -> Inventory:
    logged = logdir.graphs(logdir.contents(run).own_graph_files)
    problems += [*run.problems, *logged.problems, *logdir.files.unfinished(run.events)]
    largest = max((len(graph.ops) for graph in logged.graphs), default=0)
    graphs = [
        ListedGraph(graph.name, len(graph.ops), is_helper(graph, largest), logged.file_of[graph].shown, graph.origin)
        for graph in sorted(logged.graphs, key=lambda each: (not each.serves, -len(each.ops)))
    ]
    if dump := dump_of(logdir, run):
        problems += dump.problems
        graphs += [
            ListedGraph(graph.name, len(graph.ops), False, file.shown, graph.origin)
            for graph, file in dump.file_of.items()
        ]
    traces = []
    for trace in logdir.contents(run).traces:
        report = load_study(logdir, Query(run.name, trace.name)).report
        problems += report.problems
        traces.append(_trace(trace, report))
        graphs += [
            ListedGraph(shown.name, len(shown.graph.ops), False, trace.files[0].shown, shown.graph.origin, trace.name)
            for shown in report.graphs
            if shown.graph.dialect.in_profile or shown.graph.from_trace
        ]
    return Inventory(run.name, _files(logdir, run, problems), _contents(logdir, run), graphs, traces)


def _files(logdir: Logdir, run: Run, problems: list[Problem]) -> list[ListedFile]:
    kinds = dict.fromkeys(run.events, events.FORMAT.title)
    for file in run.models:
        kinds[file] = "unreadable"
        with blaming(file, problems):
            kinds[file] = logdir.files.model(file).kind
    kinds |= {file: trace.format.title for trace in run.profiles if trace.format for file in trace.files}
    for trace in run.profiles:
        if trace.format and trace.format.companions:
            kinds |= dict.fromkeys(trace.companions, trace.format.companions.title)
    kinds |= {file: dump_format.title for file, dump_format in run.values.items() if dump_format.folders is None}
    listed = [ListedFile(file.shown, kind, file.size) for file, kind in kinds.items()]
    # Such a dump has a file for every tensor of every call.
    for dump_format in dict.fromkeys(each for each in run.values.values() if each.folders is not None):
        sizes = [file.size for file, each in run.values.items() if each is dump_format]
        listed.append(ListedFile(run.shown, f"{dump_format.title} of {counted(len(sizes), 'file')}", sum(sizes)))
    return listed


def _contents(logdir: Logdir, run: Run) -> list[ListedTag]:
    summaries: dict[tuple[str, str], list[TagSummary]] = defaultdict(list)
    for file in run.events:
        # Another thread may be extending the index.
        for key, summary in list(logdir.files.index(file, []).contents.items()):
            summaries[key].append(summary)
    return [
        ListedTag(
            kind=kind,
            tag=tag,
            count=sum(each.count for each in parts),
            first_step=min(each.first_step for each in parts),
            last_step=max(each.last_step for each in parts),
            bytes=sum(each.bytes for each in parts),
        )
        for (kind, tag), parts in sorted(summaries.items())
    ]


def _trace(trace: TraceRef, report: JoinedReport) -> ListedTrace:
    paired = []
    for shown in report.paired_graphs:
        is_renamed = shown.graph.name != shown.name and not shown.graph.dialect.in_profile
        logged_as = f"; it is logged as {shown.graph.name!r}" if is_renamed else ""
        paired.append(Pairing(shown.name, f"{shown.why}{logged_as}"))
    return ListedTrace(trace.name, trace.kind, [file.shown for file in trace.files], report.timing is not None, paired)


def tag_values(logdir: Logdir, runs: list[Run], tag: str, problems: list[Problem]) -> list[TagValue]:
    tags = {
        file: {key[1] for key in logdir.files.index(file, problems).contents} for run in runs for file in run.events
    }
    choose(tag, sorted(set().union(*tags.values())), "tag")
    values = []
    for run in runs:
        for file in (file for file in run.events if tag in tags[file]):
            with blaming(file, problems), file.open() as stream:
                for step, wall_time, value in read_tag(stream, file.size, tag):
                    values.append(TagValue(run.name, step, wall_time, value))
                    if wall_time is None:
                        problems.append(
                            Problem(file.shown, "gives a wall time that is not a number, so it is left out")
                        )
        problems += logdir.files.unfinished(run.events)
    return values
