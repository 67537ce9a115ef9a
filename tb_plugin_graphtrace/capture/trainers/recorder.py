"""What the callbacks for Lightning and for Transformers share."""

import os
from typing import Any

from ..logdirs import resolved
from ..recording import Recording, StepRange, Window


class Recorder:
    """Records one loop at a time. A `kind` of step is "train", "test" or "predict"."""

    def __init__(
        self, logdir: str | os.PathLike[str] | None = None, steps: StepRange = (10, 20), *, store_source: bool = True
    ) -> None:
        self.logdir = None if logdir is None else resolved(logdir)
        self.steps = Window.parse(steps)
        self.store_source = store_source
        self._recording: Recording | None = None
        self._kind = ""

    def __getstate__(self) -> dict[str, Any]:
        """A trainer is pickled for other processes, and copied with its model."""
        return vars(self) | {"_recording": None}

    def _open(self, logdir: str | os.PathLike[str], kind: str) -> None:
        self._recording = Recording(os.fspath(logdir), self.steps, "torch", None, kind, self.store_source)
        self._kind = kind

    def _begin_step(self, kind: str) -> None:
        if self._recording is not None and kind == self._kind:
            self._recording.begin_step()
        else:
            self._pause()

    def _pause(self) -> None:
        if self._recording is not None:
            self._recording.pause()

    def _end_step(self, kind: str, took_place: bool = True) -> None:
        if self._recording is not None and kind == self._kind:
            self._recording.end_step(took_place)

    def _close(self, kind: str) -> None:
        if self._recording is not None and kind == self._kind:
            self._recording.close()
            self._recording = None
