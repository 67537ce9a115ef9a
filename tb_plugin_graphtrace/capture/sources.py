"""Chooses the source line of an op from the stack that created it."""

import os
import re
import sysconfig
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

TRACING_STARTS_IN = "func_graph_from_py_func"
REPLICA_THREADS_START_IN = "mirrored_run.py"
INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
GENERATED = re.compile(r"__autograph_generated_file|^<(frozen|built-in|string)")
# Frames that say nothing of which layer, loss or optimizer made the op.
PLUMBING = re.compile(r"(tensorflow|keras/src/(backend|ops|utils|tree)|(tf_)?keras/src/(backend\.py|utils))\b|optree/")
TELLING = ("_grad.py", "/trainer.py")
# Every op passes through these.
OP_CREATION = re.compile(r"tensorflow/python/(framework/|util/|ops/gen_)")
OWN_FOLDER = os.path.dirname(__file__).replace(os.sep, "/") + "/"
STANDARD_LIBRARY = sysconfig.get_path("stdlib").replace(os.sep, "/") + "/"


class ChosenFrame(NamedTuple):
    file: str
    line: int
    is_library: bool


def source_of(stack: Iterable[Any] | None) -> ChosenFrame | None:
    """The innermost frame of the user's inside the traced function, else the most telling frame of a library."""
    frames = iter(stack or ())
    # The frames before tracing starts are those of the call, such as model.fit, and are alike for every op.
    for frame in frames:
        if frame.name == TRACING_STARTS_IN or frame.filename.endswith(REPLICA_THREADS_START_IN):
            break
    best, best_rank = None, 1
    for frame in frames:
        if (rank := _rank(frame.filename)) >= best_rank:
            best, best_rank = frame, rank
    return None if best is None else chosen_frame(best.filename, best.lineno)


def chosen_frame(file: str, line: int) -> ChosenFrame:
    is_library = not is_user_file(file)
    return ChosenFrame(_within_package(file) if is_library else file, line, is_library)


def is_user_file(file: str) -> bool:
    return _rank(file) == 3


def _within_package(file: str) -> str:
    return INSTALLED.sub("", file.replace(os.sep, "/"))


@cache
def _rank(file: str) -> int:
    """3: the user's; 2: a library's; 1: a framework's plumbing; 0: never shown."""
    path = file.replace(os.sep, "/")
    if path.startswith(OWN_FOLDER) or GENERATED.search(path):
        return 0
    if INSTALLED.match(path):
        path = _within_package(path)
        if OP_CREATION.match(path):
            return 0
        return 1 if PLUMBING.match(path) and not path.endswith(TELLING) else 2
    return 0 if path.startswith(STANDARD_LIBRARY) else 3
