"""The callback for Lightning."""

import importlib
import sys
from typing import Any

from .recorder import Recorder

# It comes as two packages, each with classes of its own.
_IS_STANDALONE = "pytorch_lightning" in sys.modules and "lightning.pytorch" not in sys.modules
_Callback: Any = importlib.import_module("pytorch_lightning" if _IS_STANDALONE else "lightning.pytorch").Callback


class LightningCallback(Recorder, _Callback):  # type: ignore[misc]
    """Records the chosen batches of a Trainer's `fit`, `validate`, `test` or `predict`, on every rank.

    Args:
        logdir: The run's directory, or a URL. By default, the trainer's `log_dir`.
        steps: `(first, last)`, counted from 1 across epochs with both included, or how many from the start.
        store_source: Whether the log holds the text of the statements that made ops.
    """

    def _start(self, trainer: Any, kind: str) -> None:
        if self._recording is None:
            self._open(self.logdir or trainer.log_dir or trainer.default_root_dir, kind)

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        self._start(trainer, "train")

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        if trainer.state.fn == "validate":  # Within `fit` it is a pause, or the sanity check.
            self._start(trainer, "test")

    def on_test_start(self, trainer: Any, pl_module: Any) -> None:
        self._start(trainer, "test")

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        self._start(trainer, "predict")

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._pause()

    def on_train_batch_start(self, *arguments: Any, **keywords: Any) -> None:
        self._begin_step("train")

    def on_test_batch_start(self, *arguments: Any, **keywords: Any) -> None:
        self._begin_step("test")

    def on_predict_batch_start(self, *arguments: Any, **keywords: Any) -> None:
        self._begin_step("predict")

    def on_train_batch_end(self, *arguments: Any, **keywords: Any) -> None:
        self._end_step("train")

    def on_test_batch_end(self, *arguments: Any, **keywords: Any) -> None:
        self._end_step("test")

    def on_predict_batch_end(self, *arguments: Any, **keywords: Any) -> None:
        self._end_step("predict")

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        self._close("train")

    def on_test_end(self, trainer: Any, pl_module: Any) -> None:
        self._close("test")

    def on_predict_end(self, trainer: Any, pl_module: Any) -> None:
        self._close("predict")

    on_validation_batch_start = on_test_batch_start
    on_validation_batch_end = on_test_batch_end
    on_validation_end = on_test_end

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._end_step(self._kind, took_place=False)
        self._close(self._kind)
