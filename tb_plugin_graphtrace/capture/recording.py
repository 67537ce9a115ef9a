"""One recording: counts steps, profiles the chosen ones, and writes the logs. No method raises."""

import atexit
import operator
import shutil
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import backend, code, logs
from .problems import Problems

StepRange = int | Sequence[int]

# Functions are optimized in the first steps. Watching for that costs a little in each step, so it stops after these.
STEPS_THAT_COMPILE = 10


class Window(NamedTuple):
    """Steps count from 1, and both ends are included, as in Keras's profile_batch."""

    first: int
    last: int

    @classmethod
    def parse(cls, steps: StepRange) -> "Window":
        try:
            window = cls(*map(operator.index, steps if isinstance(steps, Sequence) else (1, steps)))
            if 1 <= window.first <= window.last:
                return window
        except TypeError:
            pass
        raise ValueError(f"steps must be a number of steps, or (first, last) with 1 <= first <= last; got {steps!r}")


class Recording:
    def __init__(
        self,
        logdir: str,
        window: Window,
        framework: str,
        model: Any = None,
        marker: str = "train",
        store_source: bool = True,
    ) -> None:
        self._model, self._store_source = model, store_source
        self.problems = Problems(logdir)
        self.steps_begun = 0
        self._logdir, self._window, self._marker = logdir, window, marker
        self._events = logs.keras_events(model, self.problems)  # Now: under JAX, fit takes the model apart.
        self._staging: str | None = None  # Set from the first chosen step on.
        self._profiling = False
        self._end_marker: Callable[[bool], None] | None = None
        self._backend: backend.Backend | None = None  # None when there is nothing more to do.
        with self.problems.attempt("record anything"):
            self._backend = backend.load(framework)
        if self._backend is None:
            self.problems.warn()
            return
        atexit.register(self.close)
        with self.problems.attempt("record the optimized graph"):
            self._backend.watch_compilation()

    @property
    def started(self) -> bool:
        return self._staging is not None

    @property
    def can_close_here(self) -> bool:
        return self._backend is None or self._backend.can_stop_here()

    def start(self) -> None:
        if self._backend is None or self.started:
            return
        with self.problems.attempt("start the profiler"):
            self._staging = tempfile.mkdtemp(prefix="graphtrace-")
            self.wait_for_devices()
            self._backend.start_profiler(self._staging)
            self._profiling = True
        with self.problems.attempt("see which functions run"):
            self._backend.watch_calls()

    def begin_step(self, marked_as: int | None = None) -> bool:
        """Whether this step is recorded, so that `end_step` should end it.

        `marked_as` is the number on a marker that the caller has opened around this step. The profiler misses that
        marker for the first and last chosen step, so only those get ours.
        """
        if self._end_marker:
            self.end_step()
        self.steps_begun += 1
        if self._backend is None:
            return False
        if self.steps_begun < self._window.first:
            if self.steps_begun == STEPS_THAT_COMPILE + 1:
                with self.problems.attempt("record the optimized graph"):
                    self._backend.pause()
            if self._backend.describes_a_step and self.steps_begun == self._window.first - 1:
                with self.problems.attempt("record the graph"):
                    self._end_marker = self._backend.describe_step(self.steps_begun)
            return self._end_marker is not None
        if self.steps_begun == self._window.first:
            # Now, since a loop's iterator does not outlive it.
            with self.problems.attempt("name the stages of the input"):
                self._events += logs.pipeline_events(self._backend.input_pipelines(), self._window.first)
            self.start()
        self._end_marker = lambda _took_place: None
        if self._profiling and (marked_as is None or self.steps_begun in (self._window.first, self._window.last)):
            with self.problems.attempt("mark the steps"):
                self._end_marker = self._backend.begin_step(
                    self._marker, self.steps_begun if marked_as is None else marked_as
                )
        return True

    def end_step(self, took_place: bool = True) -> None:
        if self._end_marker is None:
            return
        self._close_marker(took_place)
        if not took_place:
            self.steps_begun -= 1
        elif self.steps_begun >= self._window.last:
            self.close()

    def wait_for_devices(self) -> None:
        if self._backend:
            with self.problems.attempt("wait for the devices"):
                self._backend.wait_for_devices()

    def close(self, all_steps_expected: bool = True) -> None:
        if self._backend is None:
            return
        atexit.unregister(self.close)
        self._close_marker(took_place=True)
        if all_steps_expected and self.steps_begun < self._window.last:
            self.problems.add(self._ended_early())
        profiled = self._profiling and self._stop_profiler(self._backend)
        with self.problems.attempt("record the optimized graph"):
            self._backend.stop_watching()
        if self._staging and self._write(self._backend, self._staging, profiled):
            shutil.rmtree(self._staging, ignore_errors=True)
        self._backend = self._model = None
        self.problems.warn()

    def _close_marker(self, took_place: bool) -> None:
        end_marker, self._end_marker = self._end_marker, None
        if end_marker:
            with self.problems.attempt("mark the steps"):
                end_marker(took_place)

    def _ended_early(self) -> str:
        first, last = self._window
        outcome = "only those that ran were recorded" if self.started else "nothing was recorded"
        return f"The run ended after {self.steps_begun} steps, and steps {first} to {last} were chosen: {outcome}."

    def _stop_profiler(self, framework: backend.Backend) -> bool:
        self.wait_for_devices()
        with self.problems.attempt("stop the profiler"):
            framework.stop_profiler()
            return True
        return False

    def _write(self, framework: backend.Backend, staging: str, profiled: bool) -> bool:
        """False if the logs are only in the staging folder."""
        graphs = {}
        with self.problems.attempt("record the graph"):
            graphs = framework.graphs(self.problems)
            self._events += logs.graph_events(graphs, self._window.first)
        with self.problems.attempt("record the source lines"):
            places = framework.places(graphs, staging)
            record = code.code_record(self._model, places, self._store_source, self.problems)
            name = logs.profile_name(framework.files_for(self._logdir), self._logdir, staging) if profiled else ""
            self._events.append(logs.code_event(record, self._window.first, name))
        with self.problems.attempt("write the logs"):
            staged = logs.stage_events(self._events, staging)
            files = framework.files_for(self._logdir)
            logs.write_events(files, self._logdir, staged)
            if profiled:
                logs.write_profile(files, self._logdir, staging)
            return True
        self.problems.add(f"What was recorded is in {staging}, to open or copy from there.")
        return False
