"""The routes under `internal/`. They feed our own frontend, and may change with any release."""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import Any

from werkzeug.wrappers import Request, Response

from ..analysis.derived import derived, stats_of
from ..export.html import export_html
from ..export.perfetto import export_perfetto
from ..logdir import listing
from ..logdir.inventory import tag_values
from ..logdir.logdir import Logdir, choose
from ..logdir.reports import Query
from ..model.messages import GraphTraceError, Problem
from ..model.report import Report, Stats
from ..views import answers
from ..views.details import details
from ..views.structure import structure
from ..views.timeline import timeline
from ..views.times import times
from .collector import collector_paused
from .loading import Loader, StillLoading
from .responses import download_response, encoded, error_response, json_response

Arguments = Mapping[str, str]


def _number(arguments: Arguments, name: str) -> float:
    with contextlib.suppress(KeyError, ValueError):
        if math.isfinite(number := float(arguments[name])):
            return number
    raise GraphTraceError(f"The request needs a number for {name}.")


class Routes:
    def __init__(self, paths: Mapping[str, str], has_profile_plugin: bool) -> None:
        self._logdir = Logdir(paths)
        self._loader = Loader(self._logdir)
        self._has_profile_plugin = has_profile_plugin
        self._handlers: dict[str, Callable[[Arguments], Any]] = {
            "index": self._index,
            "run": lambda arguments: listing.run_info(self._logdir, self._logdir.run(arguments.get("run", ""))),
            "files": lambda arguments: listing.files(self._logdir, self._logdir.run(arguments.get("run", ""))),
            "tag_values": self._tag_values,
            "structure": self._structure,
            "stats": lambda arguments: times(*self._chosen(arguments)),
            "op": lambda arguments: details(*self._chosen(arguments), int(_number(arguments, "op"))),
            "timeline": self._timeline,
            "layers": lambda arguments: answers.layers(*self._chosen(arguments)),
            "critical_path": lambda arguments: answers.critical_path(*self._chosen(arguments)),
            "findings": lambda arguments: answers.findings(*self._chosen(arguments)),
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

    def _index(self, _: Arguments) -> dict[str, Any]:
        self._logdir.refresh()
        return listing.index(self._logdir, self._has_profile_plugin)

    def _report(self, arguments: Arguments, prefix: str = "") -> Report:
        run, trace, host, graph, model = (
            arguments.get(prefix + key) for key in ("run", "trace", "host", "graph", "model")
        )
        # Only a model that we listed: a request must not name any file that the server can read.
        models = self._logdir.models() if model else {}
        file = models[choose(model, models, "model")] if model else None
        return self._loader.report(Query(run, trace, host or None, graph or None, file))

    def _chosen(self, arguments: Arguments) -> tuple[Report, Stats]:
        report = self._report(arguments)
        return report, stats_of(report, arguments.get("steps") or "steady")

    def _structure(self, arguments: Arguments) -> bytes:
        report = self._report(arguments)
        with collector_paused():
            return derived(report, "encoded structure", lambda: encoded(structure(report)))

    def _timeline(self, arguments: Arguments) -> dict[str, Any]:
        window = (_number(arguments, "from_us"), _number(arguments, "to_us")) if "from_us" in arguments else None
        return timeline(*self._chosen(arguments), window)

    def _compare(self, arguments: Arguments) -> dict[str, Any]:
        after, before = self._chosen(arguments), self._report(arguments, "before_")
        # Step numbers mean nothing in another trace.
        return answers.comparison(before, stats_of(before, "all" if after[1].whole else "steady"), *after)

    def _tag_values(self, arguments: Arguments) -> dict[str, Any]:
        tag, run = arguments.get("tag", ""), self._logdir.run(arguments.get("run", ""))
        return {"tag": tag, "values": tag_values(self._logdir, [run], tag, [])}

    def _export(self, arguments: Arguments) -> Response:
        report, stats = self._chosen(arguments)
        if choose(arguments.get("to", ""), ("html", "perfetto"), "export") == "perfetto":
            return download_response(export_perfetto(report, stats), "graphtrace.json")
        return download_response(
            [export_html(self._logdir, report, arguments.get("steps") or "steady")], "graphtrace.html"
        )
