"""Reads the variables of running functions without keeping their values alive."""

import inspect
import sys
from types import FrameType
from typing import Any

# Before Python 3.13, reading or tracing a frame makes a copy of its variables, which the frame then keeps.
_FRAMES_KEEP_A_COPY = sys.version_info < (3, 13)


def variables_of(frame: FrameType) -> list[tuple[str, Any]]:
    """Lists a frame's variables. Not for the one whose tracer is running: Python writes its copy back afterwards."""
    variables = list(frame.f_locals.items())
    code = frame.f_code
    if _FRAMES_KEEP_A_COPY and code.co_flags & inspect.CO_OPTIMIZED:
        copy = frame.f_locals
        if sys.getrefcount(copy) <= 3:  # the frame, `copy` and the argument; else the script holds its `locals()`
            for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
                copy.pop(name, None)
    return variables
