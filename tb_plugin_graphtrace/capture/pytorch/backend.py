"""Recording under PyTorch.

One step is described: our marks in its profile give its modules and lines, and the tensors that its ops were given
give its edges. That slows it, so it is the step before the chosen ones, and a mark says where the timed steps begin.
If the chosen steps begin with the first, that one is described, and it counts as timed only if no second one begins.
"""

import gzip
import os
import re
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from tensorboard.compat.proto.config_pb2 import RunMetadata
from torch.optim.optimizer import register_optimizer_step_post_hook

from ...formats import annotations
from ..backend import Backend
from ..call_sites import Script
from ..problems import Problems
from ..settings import Setting
from ..sources import Place, Stack, innermost_of_user
from .execution_trace import FAST_GZIP, write_execution_trace
from .marks import Marker, open_range
from .session import Session, can_record_all_threads, is_profiler_in_use
from .settings import Alive, GraphWatch, settings_of
from .threads import OtherThreads
from .workers import time_workers

_THREADS_NEED_RELEASE = "Other threads worked too, and this release of PyTorch cannot record their ops."
_THREADS_NEED_STEPS = (
    "Other threads worked too, and their ops were not recorded. For that, mark the steps and leave out the first."
)


class _Description:
    """The description that is learnt by following one step, while a session runs."""

    def __init__(self, session: Session, step: str | None) -> None:
        self.session, self.step = session, step
        self.marker = Marker()
        self.had_other_threads = False
        self._threads = OtherThreads()
        # A block may mark no steps.
        self._hook: Any = None if step else register_optimizer_step_post_hook(lambda *_: self.marker.stop())
        self._is_on = True
        self.marker.start()

    def stop(self) -> None:
        if not self._is_on:
            return
        self._is_on = False
        if self._hook is not None:
            self._hook.remove()
        self.had_other_threads = self._threads.stop()
        self.marker.stop()


class TorchBackend(Backend):
    describes_a_step = True
    _graphs: GraphWatch | None = None

    def __init__(self) -> None:
        self._thread = threading.get_ident()
        self._session: Session | None = None
        self._description: _Description | None = None
        self._folder, self._stem = Path(), ""
        self._is_first_step_described = False
        self._steps_profiled = 0
        self._has_other_threads = False
        self._stacks: list[Stack] = []  # those that made ops
        self._failure: Exception | None = None  # in working out the edges
        time_workers()

    def can_stop_here(self) -> bool:
        return self._session is None or self._session.can_stop_here

    def can_stop_only_here(self) -> bool:
        return (
            bool(self._session and self._session.is_running and not self._session.on_all_threads)
            and self.can_stop_here()
        )

    def mark_pause(self) -> None:
        open_range(annotations.PAUSE_MARK)()

    def expect_other_threads(self) -> None:
        self._has_other_threads = True

    def watch_calls(self) -> None:
        if self._session and not self._description and not self._has_other_threads:
            self._is_first_step_described = True
            self._description = _Description(self._session, None)

    def stop_watching(self) -> None:
        try:
            self._stop_describing()
        finally:
            if self._session:
                self._session.stop()

    def graphs(self, problems: Problems) -> dict[str, RunMetadata]:
        marker = self._description and self._description.marker
        with problems.attempt("record all edges, modules and lines"):
            if error := self._failure or (marker and marker.error):
                raise error
        if marker and not marker.has_all_lines:
            problems.add("The step ran so many lines of Python that its last ops are on none.")
        if self._has_other_threads and self._session and not self._session.on_all_threads:
            problems.add(_THREADS_NEED_STEPS if can_record_all_threads() else _THREADS_NEED_RELEASE)
        return {}

    def places(self, graphs: Mapping[str, RunMetadata], staging: str) -> Iterator[Place]:
        return filter(None, map(innermost_of_user, self._stacks))

    def describe_step(self, number: int) -> Callable[[bool], None]:
        if self._description:
            self._description.stop()
        is_timing = bool(self._stem)
        self._has_other_threads |= threading.get_ident() != self._thread
        if self._has_other_threads and is_timing:
            return self._mark_step(number)
        session = self._running_session(for_this_thread=True)
        self._description = _Description(session, f"ProfilerStep#{number}")
        close = self._mark_step(number)

        def end(took_place: bool) -> None:
            try:
                close(took_place)
            finally:
                self._stop_describing()
            # A server's workers may take turns, and only the thread that starts an ordinary session can stop it.
            if self._has_other_threads and session.is_running and session.can_stop_here and not is_timing:
                session.stop()
                if self._stem:  # Another thread has begun the chosen steps meanwhile.
                    self._running_session()

        return end

    def _stop_describing(self) -> None:
        if self._description:
            self._description.stop()
            self._has_other_threads |= self._description.had_other_threads

    def _running_session(self, for_this_thread: bool = False) -> Session:
        on_all_threads = self._has_other_threads and not for_this_thread and can_record_all_threads()
        if self._session and self._session.is_running:
            if self._session.on_all_threads == on_all_threads or not self._session.can_stop_here:
                return self._session
            self._session.stop()
        if is_profiler_in_use():
            raise RuntimeError("another profiler is running")
        self._session = Session(lambda: self.give_way(), on_all_threads)
        return self._session

    def start_profiler(self, folder: str) -> None:
        self._folder, self._stem = Path(folder), _file_stem()  # By the end, the script may have left its job.
        self._start_timing()

    def _start_timing(self) -> None:
        session = self._running_session()
        if self._description and self._description.session is session:
            open_range(annotations.TIMED_MARK)()

    def stop_profiler(self) -> None:
        self.stop_watching()
        if self._session is None:
            return
        stem, raw = self._stem, self._folder / "profile.json"
        self._session.export(os.fspath(raw))
        with raw.open("rb") as source, gzip.open(self._folder / f"{stem}.pt.trace.json.gz", "wb", FAST_GZIP) as target:
            shutil.copyfileobj(source, target)
        raw.unlink()
        if described := self._description:
            try:
                path = self._folder / f"{stem}.et.json.gz"
                self._stacks = write_execution_trace(path, described.session.results, described.marker, described.step)
            except Exception as error:  # The times are still of use.
                self._failure = error

    def settings(self, script: Script, pipelines: list[list[dict[str, object]]]) -> Iterator[Setting]:
        alive = Alive()
        self._graphs = GraphWatch(alive)
        return settings_of(script, alive)

    def settings_after_steps(self) -> Iterator[Setting]:
        return self._graphs.settings() if self._graphs else iter(())

    def wait_for_devices(self) -> None:
        for name in ("cuda", "xpu"):
            device = getattr(torch, name, None)
            if device is not None and device.is_initialized():
                device.synchronize()

    def begin_step(self, name: str, number: int) -> Callable[[bool], None]:
        self._steps_profiled += 1
        if self._is_first_step_described and self._steps_profiled == 1:
            return self.describe_step(number)
        if self._is_first_step_described and self._steps_profiled == 2:
            self.wait_for_devices()
            self._start_timing()
        return self._mark_step(number)

    def _mark_step(self, number: int) -> Callable[[bool], None]:
        close = open_range(f"ProfilerStep#{number}")

        def end(took_place: bool) -> None:
            if not took_place:
                open_range(f"{annotations.ABANDONED_MARK}{number}")()
                self._steps_profiled = max(self._steps_profiled - 1, 0)
            close()

        return end


def _file_stem() -> str:
    """Names a file as `tensorboard_trace_handler` does, so that the ranks of a job can share a folder."""
    host = re.sub(r"[^\w.-]", "_", socket.gethostname())
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return f"{host}_{f'rank{torch.distributed.get_rank()}' if is_distributed else os.getpid()}.{time.time_ns()}"
