"""The recording of one loop whose length is unknown.

The steps worth having come after the warm-up, but the loop may end before them. So its first steps are recorded too,
into a temporary folder, and go to the logdir only if the later ones come to fewer.
"""

import atexit
import os
import posixpath
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from ...formats.run_settings import RunSettings
from .. import backend, termination
from ..problems import Problems
from ..recording import Recording, Window
from .candidates import Candidate

# Counted from the first step that can be recorded, which is usually the second: steps 2 to 7, and 10 to 20.
_EARLY, _LATER = (0, 5), (8, 18)


class OurRecording(Recording):
    """Unlike one of the script's, it keeps its problems, and is closed by whoever made it. `step` is beginning."""

    def __init__(self, logdir: str, window: Window, step: int, leader: Candidate, store_source: bool) -> None:
        self.said: list[str] = []
        self.is_step_left_out = False
        problems = Problems(logdir, self.said.extend)
        super().__init__(logdir, window, leader.framework, leader.keras_model(), leader.marker, store_source, problems)
        atexit.unregister(self.close)
        self._is_first_untimed = leader.framework == "torch" and step == window.first  # It gives the edges.
        if leader.changes_threads and self._profiling is not None:
            self._profiling.framework.expect_other_threads()
            self._is_first_untimed = False

    def begin_step(self, marked_as: int | None = None) -> bool:
        is_watched = super().begin_step(marked_as)
        self._clock.is_disturbed |= self.is_step_left_out
        self.is_step_left_out = False
        return is_watched

    @property
    def is_bound_to_this_thread(self) -> bool:
        return self._profiling is not None and self._profiling.framework.can_stop_only_here()

    @property
    def timed_steps(self) -> tuple[int, int]:
        last = self.window.first + self.steps_profiled - 1
        return min(self.window.first + self._is_first_untimed, last), last


class Windows:
    """`on_settled` is called once, when the logs are written or nothing more can be recorded."""

    def __init__(self, settings: RunSettings, leader: Candidate, on_settled: Callable[["Windows"], None]) -> None:
        self.leader = leader
        self.is_settled = False
        self.written: OurRecording | None = None  # the one whose steps are in the logdir
        self.problems: list[str] = []  # of that one
        self.has_failed = False  # as when the script has a profiler of its own
        self._settings, self._on_settled = settings, on_settled
        self._window: Window | None = None
        self._early: OurRecording | None = None
        self._later: OurRecording | None = None
        self._current: OurRecording | None = None
        self._step, self._is_watched = 0, False
        self._is_choosing = False

    @property
    def can_close_here(self) -> bool:
        return self._current is None or self._current.can_close_here

    @property
    def is_bound_to_this_thread(self) -> bool:
        return self._current is not None and self._current.is_bound_to_this_thread

    @property
    def has_steps(self) -> bool:
        return any(each is not None and each.steps_profiled for each in (self._early, self._later))

    def begin_step(self, number: int, marked_as: int | None = None) -> bool:
        """Whether the step is watched closely."""
        if self._is_watched:
            self.end_step(took_place=True)
        self._step = number
        if self._later is None and not self.is_settled:
            self._prepare_for(number)
        if (recording := self._current) is None:
            return False
        recording.steps_begun = number - 1
        self._is_watched = recording.begin_step(marked_as)
        return self._is_watched

    def end_step(self, took_place: bool) -> None:
        if self._current is not None:
            self._current.end_step(took_place)

    def pause(self) -> None:
        if self._current is not None:
            self._current.pause()

    def restart_step(self) -> None:
        if self._is_watched:
            self.end_step(took_place=False)
            self.begin_step(self._step)
            self.pause()

    def interrupt(self) -> None:
        """The loop seems to be over. If the later steps have yet to begin, it may still reach them."""
        if self._later is not None and self._later.steps_begun >= self._later.window.first - 1:
            self.settle()
        elif self._later is None:
            self._close(self._early)

    def retire(self) -> None:
        """Another loop makes the steps from now on. `settle` may still write the early ones."""
        if not self.is_settled:
            self._discard_later()
        self._close(self._current)
        self._current = None

    def settle(self) -> None:
        """Ends the window now, and writes the better of the two recordings."""
        if self.is_settled:
            return
        early, later = self._early, self._later
        if early is not None and later is not None and later.steps_profiled < early.steps_profiled:
            self._discard_later()
        self._is_choosing = True
        if self._later is not None:
            self._later.end_window()
        self._close(early)
        self._conclude()

    def close(self) -> None:
        """The script has ended, or is left alone from now on."""
        self.retire()
        if self._early is not None:
            shutil.rmtree(self._early.logdir, ignore_errors=True)
        termination.release(self)

    def is_busy_here(self) -> bool:
        return False

    def save(self) -> None:
        """SIGTERM has come. The thread that runs the steps may have to be waited for."""
        if not self.can_close_here and self._current is not None:
            self._current.save()
        if self.has_steps and self.can_close_here:
            self.settle()

    def _prepare_for(self, number: int) -> None:
        if chosen := self._settings.steps:
            first = max(chosen[0], number)
            self._later = self._current = self._record(self._settings.logdir, Window(first, max(chosen[1], first)))
        elif self._window is None and number > 1:
            self._window = Window(number + _LATER[0], number + _LATER[1])
            folder = tempfile.mkdtemp(prefix="graphtrace-")
            termination.protect(self)
            self._early = self._current = self._record(folder, Window(number + _EARLY[0], number + _EARLY[1]))
        elif self._window is not None and number >= self._window.first - 1 and self.can_close_here:
            self._close(self._early)
            if not self.is_settled:
                delay = max(number + 1 - self._window.first, 0)
                window = Window(self._window.first + delay, self._window.last + delay)
                self._later = self._current = self._record(self._settings.logdir, window)
                self._later.is_step_left_out = True  # A loader got ahead while the early steps were written.

    def _record(self, logdir: str, window: Window) -> OurRecording:
        recording = OurRecording(logdir, window, self._step, self.leader, self._settings.store_source)
        recording.on_written = lambda: self._on_written(recording)
        if recording.is_written:  # It could not begin.
            self._on_written(recording)
        return recording

    def _close(self, recording: OurRecording | None) -> None:
        if recording is not None:
            recording.on_written = lambda: None
            recording.end_window()
            recording.close(all_steps_expected=False)

    def _discard_later(self) -> None:
        if (later := self._later) is not None and not later.is_written:
            later.on_written = lambda: None
            later.discard()
            self._current = None

    def _on_written(self, recording: OurRecording) -> None:
        if self._is_choosing:
            return
        if recording.has_given_way or not recording.steps_profiled:
            self.has_failed = True
            self.problems += recording.said
        if self.has_failed or recording is self._later:
            self.settle()

    def _conclude(self) -> None:
        self.is_settled = True
        early, later = self._early, self._later
        if later is not None and later.steps_profiled:
            self.written = later
        elif early is not None and early.steps_profiled:
            self.written = early if self._publish(early.logdir) else None
        if self.written is not None:
            self.problems += self.written.said
        if early is not None:
            shutil.rmtree(early.logdir, ignore_errors=True)
        termination.release(self)
        self._on_settled(self)

    def _publish(self, folder: str) -> bool:
        logdir, is_done = self._settings.logdir, False
        problems = Problems(logdir, self.problems.extend)
        with problems.attempt("write the logs"):
            files = backend.load(self.leader.framework).files_for(logdir)
            # The profile comes last, so that a viewer finds the rest with it.
            for file in sorted((each for each in Path(folder).rglob("*") if each.is_file()), key=_is_profile):
                target = posixpath.join(logdir, file.relative_to(folder).as_posix())
                files.makedirs(posixpath.dirname(target))
                files.copy(os.fspath(file), target)
            is_done = True
        problems.warn()
        return is_done


def _is_profile(file: Path) -> bool:
    return file.name.endswith((".xplane.pb", ".pt.trace.json.gz"))
