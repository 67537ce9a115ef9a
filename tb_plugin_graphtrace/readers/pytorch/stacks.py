"""The Python frames around an op, as the profiler records them under `with_stack`."""

import functools
import sys

import numpy as np

from ...frameworks.pytorch.events import frame_of
from ...model.code import Stack
from ...model.ops import Frame
from .events import Events, parents_of

# The profiler cuts each path down to its package, so only the name can say that a package is not the user's own.
_LIBRARIES = frozenset(
    """accelerate apex bitsandbytes datasets deepspeed diffusers einops fairscale flash_attn ignite IPython ipykernel
    keras lightning lightning_fabric megatron numpy optree peft PIL pytorch_lightning sglang timm torch torch_geometric
    torchaudio torchmetrics torchrec torchvision tornado tqdm traitlets transformer_engine transformers triton trl vllm
    xformers tb_plugin_graphtrace""".split()  # noqa: SIM905
)
# A script is likelier to have one of these names than to be called through the module of that name.
_NAMES_OF_SCRIPTS = frozenset({"code", "profile", "test", "trace"})


@functools.lru_cache(maxsize=1 << 14)
def _frame(text: str) -> Frame | None:
    """None for Python's own."""
    if (frame := frame_of(text)) is None:
        return None
    package = frame.file.partition("/")[0].removesuffix(".py")
    if package in sys.stdlib_module_names and package not in _NAMES_OF_SCRIPTS:
        return None
    is_generated = "torchinductor_" in frame.file or frame.file.startswith("<eval_with_key>")
    return (
        None if is_generated else frame._replace(file=f"site-packages/{frame.file}") if package in _LIBRARIES else frame
    )


def stack_in_text(text: str) -> Stack:
    """In early releases an op had its stack with it, innermost first."""
    return tuple(filter(None, map(_frame, reversed(text.split(";")))))


class Frames:
    def __init__(self, events: Events) -> None:
        self._events = events.in_order()
        self._parent = parents_of(self._events)
        self._stacks: dict[int, Stack] = {-1: ()}

    def stack_at(self, thread: int, time: int) -> Stack:
        events = self._events
        first, last = np.searchsorted(events.thread, np.array([thread, thread + 1], events.thread.dtype))
        event = int(first + np.searchsorted(events.start[first:last], time, "right")) - 1
        event = event if event >= first else -1
        while event >= 0 and events.end[event] <= time:
            event = self._parent.item(event)
        pending = [event]
        while pending[-1] not in self._stacks:
            pending.append(self._parent.item(pending[-1]))
        stack = self._stacks[pending.pop()]
        for each in reversed(pending):
            frame = _frame(events.name_of(each))
            stack = self._stacks[each] = stack if frame is None else (*stack, frame)
        return stack
