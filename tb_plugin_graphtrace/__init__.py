"""GraphTrace: each op of a model with its inputs, beside its trace timings.

The names below, `results` and `capture` are the public API. They are imported on first use, because TensorBoard
imports this package while it starts.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import GraphTraceError, Report, diff, load

__all__ = ["GraphTraceError", "Report", "diff", "load"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(importlib.import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
