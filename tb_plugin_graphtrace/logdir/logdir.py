"""The runs under some paths, and the traces and graphs that each can show."""

import dataclasses
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping

from ..model.messages import GraphTraceError, Problem, choose
from ..model.names import UniqueNames
from .cache import Cache
from .discovery import find_runs
from .files import Files
from .graphs import GraphFile, LoggedGraphs, gather_graphs
from .runs import EMBEDDED, Run, TraceRef
from .storage import File, Storage, storage_for

CACHE_VARIABLE = "GRAPHTRACE_CACHE_MB"
_DEFAULT_CACHE_MB = 1024
BYTES_PER_OP = 1500
# Event files are read to choose the first run only up to this size in all; the rest wait until they are asked for.
_SURVEY_BYTES = 8 << 20
# TensorFlow 1 saves the logged graph again with every checkpoint, and once more as text, which is slow to parse.
_CHECKPOINT_GRAPH = re.compile(r"graph\.pbtxt|.*-\d+\.meta")


def _cache_bytes() -> int:
    setting = os.environ.get(CACHE_VARIABLE, str(_DEFAULT_CACHE_MB))
    if not setting.isdecimal():
        raise GraphTraceError(f"{CACHE_VARIABLE} must be a whole number of megabytes, not {setting!r}.")
    return int(setting) << 20


class Logdir:
    """Sees the files as they were at the last `refresh`, so that answers agree with each other in between."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        """Each key prefixes the names of the runs under its path."""
        self.paths = dict(paths)
        self.cache = Cache(_cache_bytes())
        self.files = Files(self.cache)
        self.runs: dict[str, Run] = {}
        self.problems: list[Problem] = []
        self._storages: dict[str, Storage] = {}
        self._refreshing = threading.Lock()

    def walk(self, problems: list[Problem]) -> Iterator[Run]:
        for prefix, path in self.paths.items():
            try:
                storage = self._storages.get(path) or self._storages.setdefault(path, storage_for(path))
            except GraphTraceError as error:
                problems.append(Problem(path, str(error).removeprefix(f"{path}: ")))
            else:
                yield from find_runs(storage, prefix, problems)

    def refresh(self) -> None:
        with self._refreshing:
            problems: list[Problem] = []
            runs = {run.name: run for run in self.walk(problems)}
            self.runs, self.problems = dict(sorted(runs.items())), problems

    def run(self, name: str) -> Run:
        runs = self.runs
        return runs[choose(name, runs, "run")]

    def known_problems(self) -> list[Problem]:
        """Those found so far, without opening any more files."""
        problems = list(self.problems)
        for run in self.runs.values():
            problems += run.problems
            for file in filter(self.files.is_indexed, run.events):
                self.files.index(file, problems)
        return problems

    def models(self) -> dict[str, File]:
        return {
            file.name if run.name == "." else f"{run.name}/{file.name}": file
            for run in self.runs.values()
            for file in run.models
        }

    def own_traces(self, run: Run) -> list[TraceRef]:
        traces = list(run.profiles)
        if run.only_profiles:
            return traces
        times = {file: [ref.wall_time for ref in self.files.index(file, []).refs if ref.timed] for file in run.events}
        if timed := tuple(file for file in run.events if times[file]):
            newest = max(max(times[file]) for file in timed)
            traces.append(TraceRef(EMBEDDED, None, (("localhost", timed),), newest, run))
        for file in filter(self.files.is_timed_model, run.models):
            traces.append(TraceRef(file.name, None, (("localhost", (file,)),), file.modified, run))
        return traces

    def traces(self, run: Run) -> list[TraceRef]:
        """Newest first. A run with a graph and no trace borrows those of its parent and children."""
        traces = self.own_traces(run)
        if not traces and self.has_graph(run):
            traces = [trace for neighbour in run.neighbours for trace in neighbour.profiles]
        names, newest_first = UniqueNames(), sorted(traces, key=lambda each: (each.when, each.name), reverse=True)
        return [dataclasses.replace(trace, name=names.take(trace.name)) for trace in newest_first]

    def has_graph(self, run: Run) -> bool:
        refs = (ref for file in run.events for ref in self.files.index(file, []).refs)
        return bool(run.models) or any(ref.has_graph or ref.has_partitions for ref in refs)

    def is_known_empty(self, run: Run) -> bool:
        if run.profiles or not all(map(self.files.is_indexed, run.events)):
            return False
        return not self.has_graph(run) and not self.own_traces(run)

    def default_run(self) -> Run | None:
        """The run with the newest trace; else the newest with a graph."""
        runs = sorted(self.runs.values(), key=_modified, reverse=True)
        traces = [trace for run in runs for trace in run.profiles]
        budget, fallback = _SURVEY_BYTES, None
        for run in runs:
            files = [*run.events, *run.models]
            # A run costs something to open, however small its files.
            cost = sum(max(file.size, 1 << 15) for file in files)
            if cost > budget and (traces or fallback):
                continue
            budget -= cost
            traces += self.own_traces(run)
            fallback = fallback or (run if self.has_graph(run) else None)
        return max(traces, key=lambda trace: (trace.when, trace.name)).run if traces else fallback

    def graph_files(self, run: Run, with_neighbours: bool = True) -> list[GraphFile]:
        """Nearest and newest first."""
        found: list[GraphFile] = []
        for each in [run, *(run.neighbours if with_neighbours else ())]:
            logs_graph = any(ref.is_whole_graph for file in each.events for ref in self.files.index(file, []).refs)
            models = (file for file in each.models if not (logs_graph and _CHECKPOINT_GRAPH.fullmatch(file.name)))
            found += [GraphFile(file, is_events=True) for file in reversed(each.events)]
            found += [GraphFile(file, is_events=False) for file in models]
        return found

    def graphs(self, graph_files: list[GraphFile]) -> LoggedGraphs:
        return self.cache.get(
            ("graphs", self.version_of(graph_files), *(file.path for file, _ in graph_files)),
            lambda: gather_graphs(self.files, graph_files),
            lambda logged: BYTES_PER_OP * (1 + sum(len(graph.ops) for graph in logged.graphs)),
        )

    def version_of(self, graph_files: list[GraphFile], traces: Iterable[TraceRef] = ()) -> str:
        """An embedded trace lies in one of the graph files."""
        whole = [file for trace in traces if trace.format is not None for file in trace.files]
        whole += [file for file, is_events in graph_files if not is_events]
        return self.files.version(whole, [file for file, is_events in graph_files if is_events])

    def version(self, run: Run) -> str:
        traces = self.traces(run)
        homes = dict.fromkeys([run, *(trace.run for trace in traces)])
        return self.version_of([each for home in homes for each in self.graph_files(home)], traces)


def _modified(run: Run) -> tuple[float, str]:
    return max((file.modified for file in [*run.events, *run.models]), default=0), run.name
