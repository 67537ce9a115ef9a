"""A run's contents are the traces, graphs and values that it can show: its own, and those of the runs around it."""

import dataclasses
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from ..formats import annotations
from ..model.names import UniqueNames
from .finding.runs import EMBEDDED, Run, TraceRef
from .reading.files import Files, GraphFile
from .storage.local import File

if TYPE_CHECKING:
    from ..readers.events.index import RecordRef

T = TypeVar("T")

# TensorFlow 1 saves the logged graph again with every checkpoint, and once more as text, which is slow to parse.
_CHECKPOINT_GRAPH = re.compile(r"graph\.pbtxt|.*-\d+\.meta")


class _cached(Generic[T]):
    """A `cached_property` with no lock. Before Python 3.12, that one would make all runs wait for the slowest."""

    def __init__(self, method: Callable[["Contents"], T]) -> None:
        self._method = method

    def __get__(self, contents: "Contents", _: type) -> T:
        value: T = vars(contents).setdefault(self._method.__name__, self._method(contents))
        return value


class Contents:
    """The contents of one run. Each fact is worked out when it is first needed, since most take reading a file."""

    def __init__(self, run: Run, files: Files, contents_of: Callable[[Run], "Contents"]) -> None:
        self.run, self._files, self._of = run, files, contents_of

    @_cached
    def _records(self) -> list[tuple[File, "RecordRef"]]:
        return [(file, ref) for file in self.run.events for ref in self._files.index(file, []).refs]

    @_cached
    def has_op_graph(self) -> bool:
        """Whether it logged or saved a graph. Saved layers do not count: a checkpoint should hide no graph."""
        return bool(self.run.op_models) or any(ref.has_graph or ref.has_partitions for _, ref in self._records)

    @property
    def has_graph(self) -> bool:
        return bool(self.run.models) or self.has_op_graph

    @property
    def is_known_empty(self) -> bool:
        """Whether it holds nothing to show, as far as is known without opening another event file."""
        run = self.run
        if run.profiles or run.has_values or not all(map(self._files.is_indexed, run.events)):
            return False
        return not self.has_graph and not self.own_traces

    @_cached
    def own_traces(self) -> list[TraceRef]:
        """The run's profiles, and the times that its event files and models hold."""
        run, traces = self.run, list(self.run.profiles)
        if run.only_profiles:
            return traces
        if timed := [(file, ref.wall_time or file.modified) for file, ref in self._records if ref.timed]:
            files = tuple(dict.fromkeys(file for file, _ in timed))
            traces.append(TraceRef(EMBEDDED, None, (("localhost", files),), max(when for _, when in timed), run))
        for file in filter(self._files.is_timed_model, run.op_models):
            traces.append(TraceRef(file.name, None, (("localhost", (file,)),), file.modified, run))
        return traces

    @_cached
    def traces(self) -> list[TraceRef]:
        """The run's profiles and then strays, the best first. A run with a graph and no profile takes the nearest."""
        run, traces = self.run, list(self.own_traces)
        if all(trace.is_stray for trace in traces) and not run.only_profiles and self.has_graph:
            others = [trace for neighbour in run.neighbours for trace in neighbour.profiles]
            if all(trace.is_stray for trace in others):
                without_graph = (each for each in run.nearby if self in self._of(each).nearby_with_graph)
                others += [trace for each in without_graph for trace in each.profiles]
            traces += [trace for trace in others if not (traces and trace.is_stray)]
        names, best_first = UniqueNames(), sorted(dict.fromkeys(traces), key=_priority_in_run, reverse=True)
        return [dataclasses.replace(trace, name=names.take(trace.name)) for trace in best_first]

    @property
    def _with_neighbours(self) -> list["Contents"]:
        return [self, *map(self._of, self.run.neighbours)]

    @_cached
    def nearby_with_graph(self) -> list["Contents"]:
        """The nearby runs whose graphs are worth a try, if its traces have no graph beside them."""
        if not (self.run.profiles and self.run.nearby) or any(each.has_op_graph for each in self._with_neighbours):
            return []
        nearby = [each for each in map(self._of, self.run.nearby) if each.has_graph]
        # Among several, one with a profile of its own is another experiment.
        return nearby if len(nearby) == 1 else [each for each in nearby if not each.run.profiles]

    @_cached
    def own_graph_files(self) -> list[GraphFile]:
        return _graph_files([self])

    @_cached
    def graph_files(self) -> list[GraphFile]:
        """The run's own graph files, and then its neighbours'."""
        return _graph_files(self._with_neighbours)

    @_cached
    def op_graph_files(self) -> list[GraphFile]:
        """Its event files, newest first, and the models that do not repeat them."""
        logs_graph = any(ref.is_whole_graph for _, ref in self._records)
        models = (file for file in self.run.op_models if not (logs_graph and _CHECKPOINT_GRAPH.fullmatch(file.name)))
        events = [GraphFile(file, is_events=True) for file in reversed(self.run.events)]
        return events + [GraphFile(file, is_events=False) for file in models]

    @_cached
    def version(self) -> str:
        """A text that changes whenever one of the run's reports could."""
        related = [self, *(self._of(trace.run) for trace in self.traces), *self.nearby_with_graph]
        graph_files = [file for each in dict.fromkeys(related) for file in each.graph_files]
        return self._files.version(graph_files, self.traces, self.run.value_files)


def _graph_files(runs: list[Contents]) -> list[GraphFile]:
    """Files that hold only layers are a last resort, and the newest of them is enough."""
    graph_files = [file for each in runs for file in each.op_graph_files]
    layer_models = [file for each in runs for file in each.run.layer_models]
    if layer_models and not any(each.has_op_graph for each in runs):
        graph_files.append(GraphFile(max(layer_models, key=lambda file: file.modified), is_events=False))
    return graph_files


def _priority_in_run(trace: TraceRef) -> tuple[object, ...]:
    """Ranks what `capture` recorded of evaluation or prediction after the training."""
    return not trace.is_stray, annotations.NOT_TRAINING not in trace.name, trace.priority
