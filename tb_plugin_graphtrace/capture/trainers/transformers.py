"""The callback for Transformers' Trainer."""

import os
from typing import Any

from transformers import TrainerCallback

from .recorder import Recorder


class TransformersCallback(Recorder, TrainerCallback):  # type: ignore[misc]
    """Records the chosen steps of a Trainer's `train`, on every rank. A step ends with the optimizer's.

    Args:
        logdir: The run's directory, or a URL. By default, `runs/graphtrace` in the trainer's `output_dir`.
        steps: `(first, last)`, counted from 1 in this call with both included, or how many from the start.
        store_source: Whether the log holds the text of the statements that made ops.
    """

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._end_step("train", took_place=False)  # The Trainer tells no callback when it raises.
        self._close("train")
        self._open(self.logdir or os.path.join(args.output_dir, "runs", "graphtrace"), "train")

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._begin_step("train")

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._end_step("train")

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._pause()

    on_prediction_step = on_epoch_begin

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._close("train")
