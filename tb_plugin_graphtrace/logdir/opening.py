"""Opens one path for a program or a command, where having nothing to show is an error."""

import dataclasses
import os

from ..answers.study import Study
from ..model.cost import checked_batch_size
from ..model.messages import GraphTraceError
from ..model.text import listed
from .choices import Query, nothing_to_show
from .finding.runs import Run
from .logdir import Logdir
from .reading.files import GraphFile
from .reports import load_study

_LISTED_NAMES = 10


def open_logdir(path: str) -> Logdir:
    logdir = Logdir({"": path})
    logdir.refresh()
    if logdir.problems and not logdir.runs:
        raise nothing_to_show(logdir, logdir.problems)
    return logdir


def open_study(logdir: Logdir, query: Query, model: str | None, batch_size: int | None = None) -> Study:
    study = load_study(logdir, with_model(logdir, query, model))
    report = study.report
    run = logdir.run(report.run)
    skipped = logdir.default_run().skipped if query.run is None and query.trace is None else []
    unfinished = logdir.files.unfinished(file for each in (run, *run.neighbours) for file in each.events)
    problems = list(dict.fromkeys([*logdir.problems, *skipped, *report.problems, *unfinished]))
    if query.model is not None and not (logged := logdir.graphs(query.model)).graphs and not logged.layer_config:
        raise GraphTraceError("\n".join(map(str, logged.problems)) or f"{model} holds no graph.")
    if not (len(report.rows) or report.layer_config or report.timing):
        if report.values is not None and report.notes and not problems:
            raise GraphTraceError("\n".join(f"{note.text} {note.remedy}".rstrip() for note in report.notes))
        raise nothing_to_show(logdir, problems, report.run if query.run else None)
    return Study(
        dataclasses.replace(report, problems=problems, batch_size=checked_batch_size(batch_size)), study.disk_cache
    )


def with_model(logdir: Logdir, query: Query, model: str | None) -> Query:
    return query if model is None else dataclasses.replace(query, model=_graph_files(logdir, model))


def graph_files_of(logdir: Logdir, run: Run) -> tuple[GraphFile, ...]:
    """The files that a run would pair its own trace with."""
    contents = logdir.contents(run)
    if not any(logdir.contents(each).has_graph for each in (run, *run.neighbours)):
        raise GraphTraceError(f"{run.shown} holds no model file and no logged graph.")
    return tuple(contents.own_graph_files if contents.has_graph else contents.graph_files)


def _graph_files(logdir: Logdir, wanted: str) -> tuple[GraphFile, ...]:
    """The graph files of a model file, of any folder or event file, or of a run of this logdir by its name."""
    if not os.path.lexists(wanted) and (run := logdir.find_run(wanted)):
        return graph_files_of(logdir, run)
    other = open_logdir(wanted)
    layers_only = {file for run in other.runs.values() for file in run.layer_models}
    models = {name: file for name, file in other.models().items() if file not in layers_only}
    if not models:
        runs = [run for run in other.runs.values() if other.contents(run).has_graph]
        logged = [run for run in runs if run.events]
        if not runs:
            raise GraphTraceError(
                "\n".join(map(str, other.known_problems())) or f"{wanted} holds no model file and no logged graph."
            )
        return graph_files_of(
            other, other.run(_only(wanted, "runs with a graph", [run.name for run in logged or runs]))
        )
    nearest = [name for name in models if name.count("/") == min(each.count("/") for each in models)]
    nearest = [name for name in nearest if name.endswith("saved_model.pb")] or nearest
    return (GraphFile(models[_only(wanted, "model files", nearest)], is_events=False),)


def _only(path: str, what: str, names: list[str]) -> str:
    if len(names) > 1:
        raise GraphTraceError(f"{path} holds several {what} ({listed(names, _LISTED_NAMES)}). Name one.")
    return names[0]
