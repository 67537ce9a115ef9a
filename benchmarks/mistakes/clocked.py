"""The loop that every script here shares. It either records some steps, or only times them."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tb_plugin_graphtrace import capture

T = TypeVar("T")
_WARM_UP, _LEAST_TIMED = 4, 6
_CYCLE = 4  # Some scripts stall in every fourth step, so a mean must be over whole cycles.


@dataclass
class Run:
    logdir: str | None = None
    window: tuple[int, int] = (7, 18)
    steps: int = 41
    seconds: float = 0.25  # for how long a run with no logdir is timed
    batches: int = 1  # in a step
    ticks: list[float] = field(default_factory=list)

    def goes_on(self) -> bool:
        """Called as each step begins."""
        self.ticks.append(time.perf_counter())
        timed = len(self.ticks) - 1 - _WARM_UP
        if self.logdir or timed < _LEAST_TIMED or timed % _CYCLE:
            return len(self.ticks) <= self.steps
        return self.ticks[-1] - self.ticks[_WARM_UP] < self.seconds and len(self.ticks) <= self.steps

    @property
    def iteration_us(self) -> float:
        """The mean for a batch, after the warm-up."""
        ticks = self.ticks[_WARM_UP:]
        return (ticks[-1] - ticks[0]) / (len(ticks) - 1) / self.batches * 1e6


class Turns(Run):
    """A run that hands over to another every few steps, so that both meet the machine at the same speed."""

    COUNT, WARM_UP, TIMED = 14, 2, 4

    def __init__(self, own: threading.Semaphore, other: threading.Semaphore) -> None:
        super().__init__(steps=self.COUNT * (self.WARM_UP + self.TIMED) + 1)
        self.own, self.other = own, other
        self.iterations_us: list[float] = []

    def goes_on(self) -> bool:
        if len(self.ticks) == self.WARM_UP + self.TIMED:
            self.iterations_us.append((time.perf_counter() - self.ticks[self.WARM_UP]) / self.TIMED * 1e6)
            self.ticks.clear()
            if len(self.iterations_us) == self.COUNT:
                return False
            self.other.release()
            self.own.acquire()
        self.ticks.append(time.perf_counter())
        return True


current: ContextVar[Run] = ContextVar("run")


def steps(batches: Iterable[T], backend: str) -> Iterator[T]:
    run = current.get()
    if run.logdir is None:
        for batch in batches:
            if not run.goes_on():
                return
            yield batch
        return
    with capture.trace(run.logdir, run.window, backend=backend) as trace:
        for batch in batches:
            if not run.goes_on():
                return
            with trace.step():
                yield batch


def fitting(model: Any) -> dict[str, Any]:
    """The arguments of Keras's `fit`."""
    import keras

    run = current.get()

    class Clock(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
            model.stop_training = not run.goes_on()

    run.batches = int(model.steps_per_execution)
    callbacks = [Clock(), *([capture.GraphTraceCallback(run.logdir, run.window)] if run.logdir else [])]
    return {"callbacks": callbacks, "steps_per_epoch": run.steps * run.batches, "shuffle": False, "verbose": 0}
