"""One recording: counts and times every step, and has the chosen ones profiled. No method raises."""

import atexit
import functools
import operator
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from . import backend, choice, termination
from .clock import StepClock
from .logdirs import resolved
from .problems import Problems

if TYPE_CHECKING:
    from .profiling import ClockFile, Profiling

StepRange = int | Sequence[int]

# Functions are optimized in the first steps. Watching for that costs a little in each step, so it stops after these.
STEPS_THAT_COMPILE = 10
# After the chosen steps, the clock is written again after this long, and then ever less often.
_FIRST_CLOCK_DELAY_NS, _CLOCK_DELAY_GROWTH = 10e9, 1.25
_STEP_END_WAIT_SECONDS = 5
_NOTHING_RAN = "No TensorFlow, JAX or PyTorch was seen to run, so nothing was recorded."

# Each is called with every new recording, before that does anything.
on_new: list[Callable[["Recording"], None]] = []
_open: "weakref.WeakSet[Recording]" = weakref.WeakSet()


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
    """The logs are written as soon as the chosen steps end. The clock goes on until `close`.

    With no `framework`, it records the one that runs. `marker` is the kind of step that counts.
    """

    def __init__(
        self,
        logdir: str,
        window: Window,
        framework: str | None,
        model: Any = None,
        marker: str = "train",
        store_source: bool = True,
        problems: Problems | None = None,
    ) -> None:
        from .profiling import Subject  # It loads protobuf, and importing capture must stay quick.

        for listener in list(on_new):
            listener(self)
        self.logdir, self.window = resolved(logdir), window
        self.problems = problems or Problems(self.logdir)
        self.steps_begun = self.steps_profiled = 0
        self.has_given_way = False  # to a profiler of the script's
        self.on_written: Callable[[], None] = lambda: None
        self._subject = Subject(self.logdir, model, marker, store_source)
        self._framework, self._is_chosen = "", framework is not None
        self._listener: choice.Listener | None = None
        self._profiling: Profiling | None = None
        self._is_start_due = False  # It waits for the script to start the framework.
        self._is_ending = False  # SIGTERM has come to a thread that cannot stop the profiler.
        self._written = threading.Event()
        self._lock = threading.RLock()
        self._busy_thread: int | None = None
        self._clock = StepClock()
        self._clock_file: ClockFile | None = None
        self._clock_due, self._clock_delay = float("inf"), _FIRST_CLOCK_DELAY_NS
        _open.add(self)
        _prepare_for_forks()
        atexit.register(self.close)
        if name := framework or choice.likeliest():
            self._use(name)

    @property
    def is_written(self) -> bool:
        """Whether the chosen steps are over, with whatever could be recorded of them."""
        return self._written.is_set()

    @property
    def started(self) -> bool:
        return self.is_written or (self._profiling is not None and self._profiling.started)

    @property
    def can_close_here(self) -> bool:
        return self._profiling is None or self._profiling.framework.can_stop_here()

    def start(self) -> None:
        """Starts the profiler before any step, so that a block with no steps is recorded too."""
        with self._alone():
            self._is_start_due = not choice.has_started(self._framework)
            if self._is_start_due:
                self._listen()
            if self._listener is None or not self._listener.can_hear:
                self._start_profiler()
                self._listen()

    def pause(self) -> None:
        """Something other than a step, such as validation or an epoch's end, comes before the next one."""
        self._clock.is_paused = True
        if (profiling := self._profiling) is not None and profiling.is_running:
            with self.problems.attempt("mark the steps"):
                profiling.framework.mark_pause()

    def begin_step(self, marked_as: int | None = None) -> bool:
        """Whether this step is watched, so that `end_step` should end it.

        `marked_as` is the number on a marker that the caller has opened around this step. The profiler misses that
        marker for the first and last chosen step, so only those get ours.
        """
        if self._is_only_timed():
            now = self._clock.end()
            self.steps_begun += 1
            if now > self._clock_due:
                self._write_clock(has_ended=False)
            self._clock.begin(self.steps_begun, is_profiled=False)
            return False
        with self._alone():
            self._end_step(took_place=True)
            self._clock.end()
            self.steps_begun += 1
            if self.steps_begun == 1 or not self._framework:
                self._prepare_for_steps()
            is_watched = self._watch_step(marked_as)
            self._clock.begin(self.steps_begun, is_profiled=is_watched and self.steps_begun >= self.window.first)
            return is_watched or self._listener is not None

    def end_step(self, took_place: bool = True) -> None:
        if not self._is_only_timed():
            with self._alone():
                self._end_step(took_place)

    def wait_for_devices(self) -> None:
        if self._profiling is not None:
            self._profiling.wait_for_devices()

    def close(self, all_steps_expected: bool = True) -> None:
        """The run has ended."""
        atexit.unregister(self.close)
        with self._alone():
            self._stop_listening()
            if not self.is_written:
                if all_steps_expected and self.steps_begun < self.window.last:
                    self.problems.add(self._ended_early("The run ended"))
                elif not self.started:
                    self.problems.add(_NOTHING_RAN)
                self._finish(has_ended=True)
            self._write_clock(has_ended=True)
            self._clock_file = None
        self.problems.warn()

    def end_window(self) -> None:
        """Writes the chosen steps that have ended, with no word of the others. The clock goes on."""
        with self._alone():
            self._end_step(took_place=False)
            if not self.steps_profiled:
                self.discard()
            elif not self.is_written:
                self._finish()

    def discard(self) -> None:
        """Writes nothing, unless it has already."""
        with self._alone():
            if (profiling := self._profiling) is not None:
                self._profiling, self.steps_profiled = None, 0
                profiling.discard()
                self.problems.clear()
                self._finish()

    def is_busy_here(self) -> bool:
        return self._busy_thread == threading.get_ident()

    def save(self) -> None:
        """Writes the steps that ran, since SIGTERM has come."""
        with self._alone():
            self._is_ending = True
            if self.can_close_here:
                self._cut_short("SIGTERM came")
        self._written.wait(_STEP_END_WAIT_SECONDS)

    def _is_only_timed(self) -> bool:
        """Whether the step is only timed, as most of a run's are, which must cost next to nothing."""
        return self._written.is_set() or STEPS_THAT_COMPILE < self.steps_begun < self.window.first - 2

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keeps other threads and the handler of SIGTERM out."""
        if self.is_busy_here():
            yield
            return
        was_written = True
        try:
            with self._lock:
                self._busy_thread, was_written = threading.get_ident(), self.is_written
                try:
                    yield
                finally:
                    self._busy_thread = None
        finally:
            if self.is_written:
                termination.release(self)
            termination.resume()
        if self.is_written and not was_written:
            self.on_written()

    def _use(self, framework: str) -> None:
        """Gives up what another framework has recorded."""
        from .profiling import Profiling

        if framework == self._framework or self.is_written:
            return
        earlier, self._profiling, self._framework = self._profiling, None, framework
        if earlier is not None:
            earlier.discard()
            self.problems.clear()
        with self.problems.attempt("record anything"):
            loaded = backend.load(framework)
            loaded.give_way = self._give_way
            self._profiling = Profiling(loaded, self._subject, self.problems)
        if self._profiling is None:
            self._finish()
            return
        if choice.has_started(framework):
            self._profiling.watch_compilation()
        if earlier is not None and earlier.started:
            self._profiling.start()

    def _protect(self) -> None:
        with self.problems.attempt("prepare for SIGTERM"):
            termination.protect(self)

    def _start_profiler(self) -> None:
        self._is_start_due = False
        if self._profiling is not None:
            self._protect()
            self._profiling.start()

    def _prepare_for_steps(self) -> None:
        """The script may have imported or started a framework since the recording was made."""
        self._is_start_due = False
        if not self._is_chosen and not choice.has_started(self._framework) and (name := choice.likeliest()):
            self._use(name)
        if self._profiling is not None and (self._is_chosen or choice.has_started(self._framework)):
            self._profiling.watch_compilation()
        if self._framework:
            self._listen()
        else:
            self._stop_listening()

    def _listen(self) -> None:
        self._stop_listening()
        is_in_doubt = not self._is_chosen and (choice.Listener.is_needed() or not choice.has_started(self._framework))
        if not self.is_written and (self._is_start_due or is_in_doubt):
            with self.problems.attempt("see which framework runs"):
                self._listener = choice.Listener(self._on_framework_heard, self._is_start_due)

    def _stop_listening(self) -> choice.Listener | None:
        listener, self._listener = self._listener, None
        if listener is not None:
            listener.stop()
        return listener

    def _on_framework_heard(self, framework: str) -> None:
        if self.is_busy_here():
            return
        with self._alone():
            is_another = not self._is_chosen and framework != self._framework
            if is_another:
                self._use(framework)
            if self._profiling is not None:
                self._profiling.watch_compilation()
            if self._is_start_due:
                self._start_profiler()
            if is_another and self.steps_begun:
                self._watch_step(None)

    def _watch_step(self, marked_as: int | None) -> bool:
        profiling, number, (first, last) = self._profiling, self.steps_begun, self.window
        if profiling is None or number > last:  # Other threads may still be in the last chosen steps.
            return False
        if number < first:
            if number == STEPS_THAT_COMPILE + 1:
                profiling.pause()
            if not (profiling.framework.describes_a_step and number == first - 1):
                return False
            self._protect()
            self._clock.is_disturbed = True
            profiling.describe_step(number)
            return True
        self._protect()
        # Where no op has its line, only samples can name the function that runs op by op.
        if number == first and not profiling.framework.describes_a_step and (pace := self._clock.quickest_lately()):
            profiling.window_ns = pace * (last - first + 1)
        profiling.note_pipelines(first)
        profiling.start()
        if marked_as is None:
            profiling.begin_step(number)
        else:
            profiling.begin_step(marked_as if number in self.window else None)
        return True

    def _end_step(self, took_place: bool) -> None:
        profiling = self._profiling
        if profiling is not None and profiling.has_open_step_here:
            profiling.end_step(took_place)
            self.steps_profiled += took_place and profiling.is_running
            self.steps_begun -= not took_place
        if self.steps_begun and (listener := self._stop_listening()):
            self._clock.is_disturbed = True
            with self.problems.attempt("see which framework runs"):
                if self.window.last > 1:
                    self._use(listener.verdict(self._framework))
        if self._profiling is None or not self.can_close_here:
            return
        if self._is_ending:
            self._cut_short("SIGTERM came")
        elif self.steps_begun >= self.window.last and not self._profiling.has_open_step:
            self._finish()

    def _give_way(self) -> None:
        with self._alone():
            self.has_given_way = True
            self._cut_short("The script's own profiler, which comes first, started", self.steps_profiled > 0)
            self._clock_file = None  # Its steps would pass for unprofiled ones.

    def _cut_short(self, event: str, with_profile: bool = True) -> None:
        if not self.is_written:
            self.problems.add(self._ended_early(event, with_profile))
            self._stop_listening()
            self._finish(is_cut_short=True, with_profile=with_profile)

    def _ended_early(self, event: str, with_profile: bool = True) -> str:
        first, last = self.window
        outcome = "only those that ran were recorded" if with_profile else "none was profiled"
        outcome = outcome if self.started else "nothing was recorded"
        return f"{event} after {self.steps_begun} steps, and steps {first} to {last} were chosen: {outcome}."

    def _finish(self, has_ended: bool = False, is_cut_short: bool = False, with_profile: bool = True) -> None:
        profiling, self._profiling = self._profiling, None
        try:
            if profiling is not None:
                profiling.stop(is_cut_short)
                clock_file = profiling.write(self._clock.record(has_ended), self.window.first, with_profile)
                self._clock_file = None if has_ended else clock_file
            self.problems.warn()
        finally:
            self._subject = self._subject._replace(model=None)
            self._clock.is_disturbed = True
            self._clock_due = time.perf_counter_ns() + self._clock_delay
            self._written.set()

    def _write_clock(self, has_ended: bool) -> None:
        """A remote logdir gets it only at the end, so that no step waits for a network."""
        self._clock_delay *= _CLOCK_DELAY_GROWTH
        self._clock_due = time.perf_counter_ns() + self._clock_delay
        if (file := self._clock_file) is not None and (has_ended or file.is_local):
            with self.problems.attempt("write the time of the later steps"):
                file.write(self._clock.record(has_ended), self.window.first)

    def _leave_to_parent(self) -> None:
        """A forked child records and writes nothing. Another thread may have held a lock when it was forked."""
        if self._profiling is not None:
            self._profiling.leave_to_parent()
            _of_parent.append(self._profiling)
        self._stop_listening()
        self._lock, self._written = threading.RLock(), threading.Event()
        self._profiling = self._clock_file = self._busy_thread = None
        self._written.set()
        self.problems.clear()


_of_parent: list["Profiling"] = []  # If they were freed, they might stop a profiler or remove the parent's files.


@functools.cache
def _prepare_for_forks() -> None:
    def in_child() -> None:
        for recording in list(_open):
            recording._leave_to_parent()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=in_child)
