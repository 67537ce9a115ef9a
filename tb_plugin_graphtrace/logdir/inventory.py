"""Lists what a run's files hold, and what was paired with what."""

from typing import Any

from ..analysis.pairing import is_helper
from ..model.messages import Problem
from ..readers.event_file import read_tag
from .files import blaming
from .logdir import Logdir, choose
from .reports import Query, load_report
from .runs import Run, TraceRef

_TRACE_FILE_KINDS = {"profile": "profile", "timeline": "trace JSON", "run_metadata": "RunMetadata"}


def inventory(logdir: Logdir, run: Run, problems: list[Problem]) -> dict[str, Any]:
    problems += run.problems
    logged = logdir.graphs(logdir.sources(run, with_neighbours=False))
    problems += logged.problems
    largest = max((len(graph.ops) for graph in logged.graphs), default=0)
    graphs = [
        {
            "name": graph.name,
            "ops": len(graph.ops),
            "helper": is_helper(graph, largest),
            "file": logged.file_of[graph].shown,
            "origin": graph.origin,
        }
        for graph in sorted(logged.graphs, key=lambda each: (not each.serves, -len(each.ops)))
    ]
    traces = [_trace(logdir, run, trace, graphs, problems) for trace in logdir.traces(run)]
    kinds = dict.fromkeys(run.events, "event file")
    for file in run.models:
        kinds[file] = "unreadable"
        with blaming(file, problems):
            kinds[file] = logdir.files.model(file).kind
    kinds.update({file: _TRACE_FILE_KINDS[trace.kind] for trace in run.profiles for file in trace.files})
    files = [{"path": file.shown, "kind": kind, "bytes": file.size} for file, kind in kinds.items()]
    return {"name": run.name, "files": files, "contents": _contents(logdir, run), "graphs": graphs, "traces": traces}


def _contents(logdir: Logdir, run: Run) -> list[dict[str, Any]]:
    items: dict[tuple[str, str], dict[str, Any]] = {}
    for file in run.events:
        for (kind, tag), summary in list(logdir.files.index(file, []).contents.items()):
            item = items.get((kind, tag))
            if item is None:
                items[kind, tag] = {"kind": kind, "tag": tag, **vars(summary)}
                continue
            item["count"] += summary.count
            item["bytes"] += summary.bytes
            item["first_step"] = min(item["first_step"], summary.first_step)
            item["last_step"] = max(item["last_step"], summary.last_step)
    return [items[key] for key in sorted(items)]


def _trace(
    logdir: Logdir, run: Run, trace: TraceRef, graphs: list[dict[str, Any]], problems: list[Problem]
) -> dict[str, Any]:
    """Also adds the trace's HLO to `graphs`."""
    report = load_report(logdir, Query(run.name, trace.name))
    problems += report.problems
    paired = []
    for each in report.graphs:
        graph = each.graph
        if graph.kind == "hlo":
            graphs.append(
                {
                    "name": each.name,
                    "ops": len(graph.ops),
                    "helper": False,
                    "file": trace.files[0].shown,
                    "origin": "HLO",
                }
            )
        if each.why is not None:
            logged_as = "" if graph.name == each.name or graph.kind == "hlo" else f"; it is logged as {graph.name!r}"
            paired.append({"graph": each.name, "why": each.why + logged_as})
    files, readable = [file.shown for file in trace.files], report.timing is not None
    return {"name": trace.name, "kind": trace.kind, "files": files, "readable": readable, "paired": paired}


def tag_values(logdir: Logdir, runs: list[Run], tag: str, problems: list[Problem]) -> list[dict[str, Any]]:
    tags = {
        file: {key[1] for key in logdir.files.index(file, problems).contents} for run in runs for file in run.events
    }
    choose(tag, sorted(set().union(*tags.values())), "tag")
    values = []
    for run in runs:
        for file in (file for file in run.events if tag in tags[file]):
            with blaming(file, problems), file.open() as stream:
                for step, wall_time, value in read_tag(stream, file.size, tag):
                    values.append({"run": run.name, "step": step, "wall_time": wall_time, "value": value})
    return values
