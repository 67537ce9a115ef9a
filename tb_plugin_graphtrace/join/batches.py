"""How many batches one step trains on."""

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import Ints, flags, where
from ..model.names import scope_of
from ..model.ops import Trait
from ..model.trace import Kind, Label, Trace
from .nesting import within
from .step_kinds import StepKind
from .top_calls import TopCalls


def batches_per_step(trace: Trace, kind: StepKind, top: TopCalls) -> int:
    """A step may call its training function several times, or fetch its batches in a loop."""
    calls = _usual_count(kind, top.start[top.callee.among(kind.main)]) if kind.main and kind.trains else 1
    # Each replica fetches with an op of its own, so ops that stand side by side count once.
    in_loop, before_loop = 0, 0
    for label in _fetching_labels(trace):
        count = _usual_count(kind, trace.start[trace.label == label])
        if framework_named(trace.labels[label].framework).read_scope(scope_of(trace.labels[label].name)).in_loop:
            in_loop = max(in_loop, count)
        else:
            before_loop = max(before_loop, count)
    return max(in_loop + before_loop if in_loop else 1, calls)


def _usual_count(kind: StepKind, times: Ints) -> int:
    counts = np.bincount(within(kind.start, kind.end, times) + 1, minlength=len(kind.start) + 1)[1:]
    return int(np.sort(counts)[len(counts) // 2]) if counts.size else 0


def _fetching_labels(trace: Trace) -> list[int]:
    def fetches(label: Label) -> bool:
        is_in_graph = label.kind in (Kind.OP, Kind.ASYNC_OP)
        return is_in_graph and Trait.TAKES_BATCH in framework_named(label.framework).traits(label.type)

    return where(flags(map(fetches, trace.labels)))
