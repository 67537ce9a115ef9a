"""Recording Keras's `model.fit`."""

import os
from collections.abc import Callable
from typing import Any, ClassVar

from .backend import name_for
from .recording import Recording, StepRange, Window


def _ignore(*args: Any, **kwargs: Any) -> None:
    pass


# Keras 3 waits for every step's results, unless no callback has a batch-end hook but its own default.
_ignore._is_default = True  # type: ignore[attr-defined]


class GraphTraceCallback:
    """Records the training step's graph, and a profile of the chosen steps.

    It inherits from neither Keras 3's Callback nor Keras 2's, so that it serves both and imports neither.

    Args:
        logdir: The run's directory.
        steps: `(first, last)`, counted from 1 across epochs with both included, or how many from the start.
    """

    _supports_tf_logs = True  # Or Keras 2 waits for every step's results.
    on_train_batch_end = staticmethod(_ignore)  # Called in every step, and faster here than through __getattr__.
    _unfinished: ClassVar[list["GraphTraceCallback"]] = []

    def __init__(self, logdir: str | os.PathLike[str], steps: StepRange = (10, 20)) -> None:
        self.logdir = os.fspath(logdir)
        self.steps = Window.parse(steps)
        self.model: Any = None
        self.params: Any = None
        self._recording: Recording | None = None
        self._train_function: Any = None
        self._keras_marks_steps = False

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("on_"):
            return _ignore
        raise AttributeError(name)

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_params(self, params: Any) -> None:
        self.params = params

    def on_train_begin(self, logs: Any = None) -> None:
        # Keras tells no callback when fit raises, so an earlier fit may have left the profiler running.
        for callback in list(self._unfinished):
            if callback is self or (callback._recording and callback._recording.started):
                callback.on_train_end()
        self._recording = Recording(self.logdir, self.steps, name_for(self.model), self.model)
        self._unfinished.append(self)
        self._keras_marks_steps = hasattr(self.model, "train_tf_function")  # Keras 2

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._recording and self._recording.begin_step(batch if self._keras_marks_steps else None):
            self._wrap_next_step(self._recording)

    def on_train_end(self, logs: Any = None) -> None:
        self._unwrap()
        recording, self._recording = self._recording, None
        if recording:
            self._unfinished.remove(self)
            recording.close()

    def _wrap_next_step(self, recording: Recording) -> None:
        """Ends the step when the train function returns. A batch-end hook would slow down every other step."""
        self._unwrap()
        train_function = self._train_function = getattr(self.model, "__dict__", {}).get("train_function")
        if train_function is None:  # The step then lasts until the next one begins.
            return

        def train_once(*args: Any, **kwargs: Any) -> Any:
            self._unwrap()
            try:
                result = train_function(*args, **kwargs)
            except BaseException as error:
                recording.end_step(took_place=False)
                # This is how Keras finds the end of a dataset of unknown length.
                if type(error).__name__ not in ("StopIteration", "OutOfRangeError"):
                    self.on_train_end()
                raise
            recording.end_step()
            return result

        vars(self.model)["train_function"] = train_once  # Not by setattr, with which Keras tracks what to save.

    def _unwrap(self) -> None:
        if self._train_function is not None:
            vars(self.model)["train_function"], self._train_function = self._train_function, None

    def _implements_train_batch_hooks(self) -> bool:
        return True

    def _implements_test_batch_hooks(self) -> bool:
        return False

    def _implements_predict_batch_hooks(self) -> bool:
        return False
