"""The routes under `internal/`. They feed our own frontend, and may change with any release."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Mapping

from werkzeug.wrappers import Request, Response

from ..answers.study import Study
from ..answers.tensors import with_batch_size
from ..export.html import export_html
from ..export.perfetto import export_perfetto
from ..logdir.choices import Query
from ..logdir.finding.runs import Run
from ..logdir.logdir import Logdir
from ..logdir.opening import graph_files_of
from ..logdir.reading.files import GraphFile
from ..logdir.reports import load_study, study_in_memory
from ..model.columns import Floats, Ints, ints
from ..model.messages import GraphTraceError, OutOfMemoryError, choose
from ..model.timing import Stats
from ..questions.efficiency import roofline
from ..questions.explain.details import details
from ..questions.inspect.inventory import tag_values
from ..questions.lines import file_source
from ..views import listing, memory, predictions, time_spent
from ..views.comparison import Comparison, comparison
from ..views.critical_path import critical_path
from ..views.efficiency import given_peaks
from ..views.encoding import PACKED_TYPE, as_in_files, encoded, packed
from ..views.findings import shown_findings
from ..views.hosts import HostTable, host_table
from ..views.kernels import kernel_rows
from ..views.layers import layer_table
from ..views.measurements import graph_measures, measurements, replay_measures, values_of
from ..views.python_lane import python_lane
from ..views.shapes import shapes
from ..views.steps import step_against_neighbours, step_bars
from ..views.structure import preview, structure
from ..views.texts import OpTexts, all_texts, texts_in, texts_with_id
from ..views.timeline import timeline, window_of
from ..views.values import call_values
from .loading import Loader, StillLoading
from .responses import data_response, download_response, error_response

Arguments = Mapping[str, str]
Handler = Callable[[Arguments], object]


def _number(arguments: Arguments, name: str) -> float:
    with contextlib.suppress(KeyError, ValueError):
        if math.isfinite(number := float(arguments[name])):
            return number
    raise GraphTraceError(f"The request needs a number for {name}.")


def _whole(arguments: Arguments, name: str) -> int:
    return int(_number(arguments, name))


def _optional(arguments: Arguments, name: str) -> float | None:
    return _number(arguments, name) if name in arguments else None


def _window(arguments: Arguments) -> tuple[float, float] | None:
    return (_number(arguments, "from_us"), _number(arguments, "to_us")) if "from_us" in arguments else None


def _steps(arguments: Arguments) -> str:
    return arguments.get("steps") or "steady"


def _numbers(arguments: Arguments, name: str) -> Ints | None:
    try:
        return ints(map(int, arguments[name].split(","))) if name in arguments else None
    except (ValueError, OverflowError) as error:
        raise GraphTraceError(f"The request needs numbers for {name}.") from error


def _payload_response(request: Request, payload: object) -> Response:
    """Packed, if the request says that it can read that."""
    if PACKED_TYPE in request.accept_mimetypes.values():
        return data_response(request, packed(payload), kind=PACKED_TYPE)
    return data_response(request, encoded(payload))


class Routes:
    def __init__(self, paths: Mapping[str, str], has_profile_plugin: bool, from_logdir_spec: bool = False) -> None:
        self._logdir = Logdir(paths)
        self._loader = Loader(self._logdir)
        self._has_profile_plugin = has_profile_plugin
        self._from_logdir_spec = from_logdir_spec
        of_study, of_steps, of_window = self._of_study, self._of_steps, self._of_window
        self._handlers: dict[str, Handler] = {
            "index": self._index,
            "run": self._run_info,
            "files": self._files,
            "tag_values": lambda given: tag_values(self._logdir, [self._run(given)], given.get("tag", ""), []),
            "structure": of_study(structure),
            "preview": of_study(preview),
            "texts": self._texts,
            "shapes": of_study(shapes),
            "step_bars": of_study(step_bars),
            "step": lambda given: step_against_neighbours(self._study(given), _whole(given, "step")),
            "source": lambda given: file_source(self._study(given), _whole(given, "file")),
            "values": lambda given: call_values(self._study(given), _whole(given, "call") if "call" in given else None),
            "stats": of_steps(measurements),
            "graph_measures": of_steps(graph_measures),
            "measure_values": self._measure_values,
            "replay_measures": of_steps(replay_measures),
            "budget": of_steps(time_spent.budget_bar),
            "kernels": of_steps(kernel_rows),
            "layers": of_steps(layer_table),
            "critical_path": of_steps(critical_path),
            "findings": of_steps(shown_findings),
            "op": lambda given: details(*self._chosen(given), _whole(given, "op")),
            "roofline": lambda given: roofline(*self._chosen(given), given_peaks(given)),
            "memory": lambda given: memory.moment(*self._chosen(given), _optional(given, "at_us")),
            "timeline": lambda given: timeline(*self._chosen(given), _window(given)),
            "part_spans": of_window(time_spent.spans_of_parts),
            "python_lane": of_window(python_lane),
            "memory_curve": of_window(memory.curve),
            "what_if": self._what_if,
            "hosts": self._hosts,
            "compare": self._compare,
            "export": self._export,
        }

    def answer(self, request: Request, name: str) -> Response:
        if name not in self._handlers:
            return error_response(request, f"There is no route {name}.", 404)
        try:
            if name != "index" and not self._logdir.runs:
                self._logdir.refresh()
            result = self._handlers[name]({key: as_in_files(value) for key, value in request.args.items()})
            return result if isinstance(result, Response) else _payload_response(request, result)
        except StillLoading as loading:
            return data_response(request, encoded(loading.progress), 202)
        except GraphTraceError as error:
            return data_response(request, encoded({"error": str(error)}))
        except MemoryError:
            return error_response(request, str(OutOfMemoryError()))

    def _index(self, _: Arguments) -> listing.Index:
        self._logdir.refresh()
        return listing.index(self._logdir, self._has_profile_plugin, self._from_logdir_spec)

    def _run(self, arguments: Arguments) -> Run:
        return self._logdir.run(arguments.get("run", ""))

    def _run_info(self, arguments: Arguments) -> listing.RunInfo:
        """Its version also follows the model that the run is paired with."""
        info, paired = listing.run_info(self._logdir, self._run(arguments)), ""
        with contextlib.suppress(GraphTraceError):  # The request for the report says what is wrong with the model.
            paired = self._logdir.files.version(self._query(arguments).model or ())
        return dataclasses.replace(info, version=info.version + paired)

    def _query(self, arguments: Arguments, prefix: str = "") -> Query:
        run, trace, host, graph, model, kind = (
            arguments.get(prefix + key) for key in ("run", "trace", "host", "graph", "model", "kind")
        )
        return Query(run, trace, host or None, graph or None, self._graph_files(model) if model else None, kind or None)

    def _hosts(self, arguments: Arguments) -> HostTable:
        if "version" in arguments:
            self._current_study(arguments)
        query, steps = dataclasses.replace(self._query(arguments), graph=None), _steps(arguments)
        return self._loader.result((query, steps), lambda: host_table(self._logdir, query, steps))

    def _study(self, arguments: Arguments, prefix: str = "") -> Study:
        """The study that a request names. A page keeps its own version when another page's reload brings a newer."""
        study = study_in_memory(self._logdir, arguments.get(prefix + "version", ""))
        size = _whole(arguments, prefix + "batch") if prefix + "batch" in arguments else None
        return with_batch_size(study or self._current_study(arguments, prefix), size)

    def _current_study(self, arguments: Arguments, prefix: str = "") -> Study:
        """The study of the files as they were last listed. It is an error if the request names another version."""
        query = self._query(arguments, prefix)
        # A load that began before the files changed is not the one to wait for.
        listed = query.run is not None and self._logdir.contents(self._logdir.run(query.run)).version
        study = self._loader.result((query, listed), lambda: load_study(self._logdir, query))
        if arguments.get(prefix + "version", study.version) != study.version:
            raise GraphTraceError("The logs have changed. Press TensorBoard's reload button.")
        return study

    def _graph_files(self, model: str) -> tuple[GraphFile, ...]:
        """Only of a model or a run that we listed: a request must not name any file that the server can read."""
        if model.endswith("/"):
            return graph_files_of(self._logdir, self._logdir.run(model.removesuffix("/")))
        models = self._logdir.models()
        return (GraphFile(models[choose(model, models, "model")], is_events=False),)

    def _files(self, arguments: Arguments) -> listing.RunFiles:
        run = self._run(arguments)
        return self._loader.result(run.name, lambda: listing.run_files(self._logdir, run))

    def _chosen(self, arguments: Arguments) -> tuple[Study, Stats]:
        study = self._study(arguments)
        return study, study.stats(_steps(arguments))

    def _of_study(self, view: Callable[[Study], object]) -> Handler:
        return lambda arguments: view(self._study(arguments))

    def _of_steps(self, view: Callable[[Study, Stats], object]) -> Handler:
        return lambda arguments: view(*self._chosen(arguments))

    def _of_window(self, view: Callable[[Study, Stats, tuple[int, int]], object]) -> Handler:
        return lambda arguments: view(*(chosen := self._chosen(arguments)), window_of(*chosen, _window(arguments)))

    def _texts(self, arguments: Arguments) -> OpTexts:
        study, spans = self._study(arguments), _numbers(arguments, "spans")
        if "id" in arguments:
            return texts_with_id(study, arguments["id"])
        return all_texts(study) if spans is None else texts_in(study, spans)

    def _measure_values(self, arguments: Arguments) -> list[Floats]:
        return values_of(*self._chosen(arguments), arguments.get("names", "").split(","), _numbers(arguments, "ops"))

    def _what_if(self, arguments: Arguments) -> predictions.WhatIfCurve:
        study, stats = self._chosen(arguments)
        of = choose(arguments.get("of", ""), ("op", "scope", "layer", "type"), "selection")
        graph = _whole(arguments, "in_graph") if of == "scope" else -1
        return predictions.curve(study, stats, predictions.ops_of(study, of, arguments.get("name", ""), graph))

    def _compare(self, arguments: Arguments) -> Comparison:
        after, stats = self._chosen(arguments)
        return comparison(self._study(arguments, "before_"), after, stats)

    def _export(self, arguments: Arguments) -> Response:
        study, stats = self._chosen(arguments)
        if choose(arguments.get("to", ""), ("html", "perfetto"), "export") == "perfetto":
            return download_response(export_perfetto(study, stats), "graphtrace.json")
        self._current_study(arguments)  # The page also lists the run's files.
        before = self._study(arguments, "before_") if "before_run" in arguments else None
        view = {key.removeprefix("view_"): value for key, value in arguments.items() if key.startswith("view_")}
        return download_response([export_html(self._logdir, study, _steps(arguments), before, view)], "graphtrace.html")
