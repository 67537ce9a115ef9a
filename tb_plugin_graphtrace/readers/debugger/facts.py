"""The outputs of recorded ops, and the stack that made each op of a Debugger V2 dump."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...model.code import is_nobodys
from ...model.ops import Frame, OpFacts, Source
from ...model.tensors import Tensor
from ...model.values import Reading
from ...source_paths import within_package

_PLUMBING = re.compile(
    r"tensorflow[/\\](?!.*_grad\.py)|(tf_)?keras[/\\]src[/\\](backend|ops|utils|tree)\b(?!.*trainer)|optree"
)
_TRACING_STARTS_IN = "func_graph_from_py_func"


@dataclass
class RecordedFacts(OpFacts):
    """The outputs of each op, as far as its readings show them."""

    tensors: dict[int, dict[int, Tensor]] = field(default_factory=dict, kw_only=True)  # by op and port

    def add_outputs(self, readings: Iterable[Reading]) -> None:
        for op, port, summary, *_ in readings:
            self.tensors.setdefault(op, {})[port] = Tensor(summary.dtype, summary.dims)

    def outputs(self, op: int) -> Sequence[Tensor]:
        ports = self.tensors.get(op, {})
        return [ports.get(port, Tensor()) for port in range(max(ports, default=-1) + 1)]


@dataclass
class StackFacts(RecordedFacts):
    frames: Mapping[bytes, Frame]
    frame_ids: dict[int, Sequence[bytes]] = field(default_factory=dict)

    def stack(self, op: int) -> Sequence[Frame]:
        return [self.frames[each] for each in self.frame_ids.get(op, ()) if each in self.frames]

    def code_line(self, op: int) -> Source | None:
        """The innermost frame of the user's inside the traced function, else that of a layer, a loss or the like."""
        stack = self.stack(op)
        start = next((place for place, frame in enumerate(stack) if frame.function == _TRACING_STARTS_IN), 0)
        inner_first = [frame for frame in reversed(stack[start:]) if not is_nobodys(frame.file)]
        for frame in inner_first:
            if within_package(frame.file) == frame.file:
                return Source(frame.file, frame.line)
        for frame in inner_first:
            if not _PLUMBING.match(file := within_package(frame.file)):
                return Source(file, frame.line, library=True)
        return None
