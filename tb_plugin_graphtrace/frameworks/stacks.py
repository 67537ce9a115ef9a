"""What the frames of TensorFlow and Keras in a stack mean. Keras is the same on every backend."""

import re
from collections.abc import Sequence

from ..model.ops import Frame
from ..source_paths import with_slashes

_KERAS = r"(^|/)(tf_)?keras/(src/)?"
_TRACING = re.compile(rf"/mirrored_run\.py$|{_KERAS}backend/\w+/trainer\.py$")
_RUNS_LAYERS = re.compile(rf"{_KERAS}((models|engine)/(functional|sequential)|ops/function)\.py$")
_LOSS = re.compile(rf"{_KERAS}(losses|(trainers|engine)/compile_utils\.py$)")
_DIFFERENTIATES = re.compile(r"tensorflow/python/(eager/backprop|ops/gradients_util)\.py$")
_GRADIENT_FUNCTION = re.compile(r"_([A-Z]\w*?)Grad\w*")


def traced_frames(stack: Sequence[Frame]) -> Sequence[Frame]:
    """The frames before tracing starts are those of a call such as `model.fit`, and are alike for every op."""
    for position, frame in enumerate(stack):
        if frame.function == "func_graph_from_py_func" or _TRACING.search(with_slashes(frame.file)):
            return stack[position:]
    return stack


def runs_listed_layers(frame: Frame) -> bool:
    """Whether it calls the layers that a model was given as a list or a graph."""
    return bool(_RUNS_LAYERS.search(with_slashes(frame.file)))


def is_loss(frame: Frame) -> bool:
    return bool(_LOSS.search(with_slashes(frame.file)))


def gradient_frames(stack: Sequence[Frame]) -> Sequence[Frame] | None:
    starts = [position for position, frame in enumerate(stack) if _DIFFERENTIATES.search(with_slashes(frame.file))]
    return stack[starts[-1] + 1 :] if starts else None


def differentiated_type(stack: Sequence[Frame]) -> str | None:
    """Reads the differentiated type from a stack: `_MatMulGrad` differentiates MatMul."""
    matches = (_GRADIENT_FUNCTION.fullmatch(frame.function) for frame in gradient_frames(stack) or ())
    return next((each[1] for each in matches if each), None)
