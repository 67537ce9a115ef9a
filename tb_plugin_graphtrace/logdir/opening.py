"""Opens one path for a program or a command, where having nothing to show is an error."""

import dataclasses

from ..answers.study import Study
from ..model.messages import GraphTraceError
from .logdir import Logdir
from .reports import OnStage, Query, ignore_progress, load_study, nothing_to_show
from .storage import File


def open_logdir(path: str) -> Logdir:
    logdir = Logdir({"": path})
    logdir.refresh()
    if logdir.problems and not logdir.runs:
        raise nothing_to_show(logdir, logdir.problems)
    return logdir


def open_study(logdir: Logdir, query: Query, model: str | None, on_progress: OnStage = ignore_progress) -> Study:
    if model is not None:
        query = dataclasses.replace(query, model=_model_file(model))
    report = load_study(logdir, query, on_progress).report
    problems = list(dict.fromkeys([*logdir.problems, *report.problems]))
    model_failed = query.model is not None and any(each.path == query.model.shown for each in problems)
    if model_failed or not (len(report.rows) or report.layer_config or report.timing):
        raise nothing_to_show(logdir, problems, report.run if query.run else None)
    return Study(dataclasses.replace(report, problems=problems))


def _model_file(path: str) -> File:
    models = open_logdir(path).models()
    nearest = [name for name in models if name.count("/") == min(each.count("/") for each in models)]
    nearest = [name for name in nearest if name.endswith("saved_model.pb")] or nearest
    if len(nearest) != 1:
        found = f"several model files ({', '.join(nearest)}). Name one" if nearest else "no model file"
        raise GraphTraceError(f"{path} holds {found}.")
    return models[nearest[0]]
