"""The routes under `internal/`. They feed our own frontend, and may change with any release."""

import contextlib
import math
from collections.abc import Callable, Mapping

from werkzeug.wrappers import Request, Response

from ..answers.findings import findings
from ..answers.study import Study, remembered
from ..export.html import export_html
from ..export.perfetto import export_perfetto
from ..logdir.logdir import Logdir
from ..logdir.reports import Query
from ..logdir.runs import Run
from ..model.messages import GraphTraceError, Problem, choose
from ..model.timing import Stats
from ..views import answers, listing, predictions, time_spent
from ..views.details import details
from ..views.encoding import encoded
from ..views.inventory import tag_values
from ..views.measurements import costly_measures, measurements
from ..views.structure import structure
from ..views.timeline import Timeline, timeline, window_of
from .loading import Loader, StillLoading
from .responses import download_response, error_response, json_response

Arguments = Mapping[str, str]


def _number(arguments: Arguments, name: str) -> float:
    with contextlib.suppress(KeyError, ValueError):
        if math.isfinite(number := float(arguments[name])):
            return number
    raise GraphTraceError(f"The request needs a number for {name}.")


def _window(arguments: Arguments) -> tuple[float, float] | None:
    return (_number(arguments, "from_us"), _number(arguments, "to_us")) if "from_us" in arguments else None


@remembered
def _encoded_structure(study: Study) -> bytes:
    return encoded(structure(study))


class Routes:
    def __init__(self, paths: Mapping[str, str], has_profile_plugin: bool) -> None:
        self._logdir = Logdir(paths)
        self._loader = Loader(self._logdir)
        self._has_profile_plugin = has_profile_plugin
        self._handlers: dict[str, Callable[[Arguments], object]] = {
            "index": self._index,
            "run": lambda arguments: listing.run_info(self._logdir, self._run(arguments)),
            "files": lambda arguments: listing.run_files(self._logdir, self._run(arguments)),
            "tag_values": lambda arguments: tag_values(
                self._logdir, [self._run(arguments)], arguments.get("tag", ""), []
            ),
            "structure": lambda arguments: _encoded_structure(self._study(arguments)),
            "stats": lambda arguments: measurements(*self._chosen(arguments)),
            "costly": lambda arguments: costly_measures(*self._chosen(arguments)),
            "budget": lambda arguments: time_spent.budget_bar(*self._chosen(arguments)),
            "part_spans": self._part_spans,
            "what_if": self._what_if,
            "op": lambda arguments: details(*self._chosen(arguments), int(_number(arguments, "op"))),
            "timeline": self._timeline,
            "layers": lambda arguments: answers.layers(*self._chosen(arguments)),
            "critical_path": lambda arguments: answers.critical_path(*self._chosen(arguments)),
            "findings": lambda arguments: findings(*self._chosen(arguments)),
            "compare": self._compare,
            "export": self._export,
        }

    def has_anything(self) -> bool:
        problems: list[Problem] = []
        found = next(self._logdir.walk(problems), None) is not None
        # A remote logdir that cannot be read has a remedy, and the tab is the place to give it.
        return found or any("://" in problem.path for problem in problems)

    def answer(self, request: Request, name: str) -> Response:
        if name not in self._handlers:
            return error_response(request, f"There is no route {name}.", 404)
        try:
            if name != "index" and not self._logdir.runs:
                self._logdir.refresh()
            result = self._handlers[name](request.args)
        except StillLoading as loading:
            return json_response(request, loading.progress, 202)
        except GraphTraceError as error:
            return error_response(request, str(error))
        return result if isinstance(result, Response) else json_response(request, result)

    def _index(self, _: Arguments) -> listing.Index:
        self._logdir.refresh()
        return listing.index(self._logdir, self._has_profile_plugin)

    def _run(self, arguments: Arguments) -> Run:
        return self._logdir.run(arguments.get("run", ""))

    def _study(self, arguments: Arguments, prefix: str = "") -> Study:
        run, trace, host, graph, model, kind = (
            arguments.get(prefix + key) for key in ("run", "trace", "host", "graph", "model", "kind")
        )
        # Only a model that we listed: a request must not name any file that the server can read.
        models = self._logdir.models() if model else {}
        file = models[choose(model, models, "model")] if model else None
        return self._loader.study(Query(run, trace, host or None, graph or None, file, kind or None))

    def _chosen(self, arguments: Arguments) -> tuple[Study, Stats]:
        study = self._study(arguments)
        return study, study.stats(arguments.get("steps") or "steady")

    def _timeline(self, arguments: Arguments) -> Timeline:
        return timeline(*self._chosen(arguments), _window(arguments))

    def _part_spans(self, arguments: Arguments) -> list[time_spent.PartSpans]:
        study, stats = self._chosen(arguments)
        return time_spent.spans_of_parts(study, stats, window_of(study, stats, _window(arguments)))

    def _what_if(self, arguments: Arguments) -> predictions.WhatIfCurve:
        study, stats = self._chosen(arguments)
        of = choose(arguments.get("of", ""), ("op", "scope", "layer", "type"), "selection")
        graph = int(_number(arguments, "in_graph")) if of == "scope" else -1
        return predictions.curve(study, stats, predictions.ops_of(study, of, arguments.get("name", ""), graph))

    def _compare(self, arguments: Arguments) -> answers.Comparison:
        (after, after_stats), before = self._chosen(arguments), self._study(arguments, "before_")
        # Step numbers mean nothing in another trace.
        return answers.comparison(before, before.stats("all" if after_stats.whole else "steady"), after, after_stats)

    def _export(self, arguments: Arguments) -> Response:
        study, stats = self._chosen(arguments)
        if choose(arguments.get("to", ""), ("html", "perfetto"), "export") == "perfetto":
            return download_response(export_perfetto(study, stats), "graphtrace.json")
        page = export_html(self._logdir, study, arguments.get("steps") or "steady")
        return download_response([page], "graphtrace.html")
