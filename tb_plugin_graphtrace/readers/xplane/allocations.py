"""The events of TensorFlow's and XLA's allocators."""

import re
from collections.abc import Iterator

import numpy as np

from ...model.coded import Coded
from ...model.columns import Ints, Mask, group_rows, ints, mask_of, where
from ...model.lean import gathered
from ...model.memory import Allocations
from ...model.tensors import Tensor
from ...model.text import tensor_text
from ...model.trace import Kind, Trace
from ..graphdef.tensors import read_dtype
from .set_aside import SetAside

EVENT_NAME = re.compile(r"Memory(A|Dea)llocation$")
HOW_TO_RECORD = (
    "To measure every allocation on a CPU, run TensorFlow with TF_CPU_ALLOCATOR_USE_BFC=true TF_ENABLE_ONEDNN_OPTS=0."
)
_STAGING = re.compile(r"(gpu|cuda|rocm)_host")
_GAPS = {
    "mklcpu": "These events are partial: oneDNN's allocator records only large blocks, so small tensors are missing."
}
_LONGEST_WAIT_PS = 10 * 10**12  # kMaxMillisToWait in bfc_allocator.cc
_SHAPE = re.compile(r"\[(\d{1,18}(,\d{1,18})*)?\]")


def read_allocations(events: SetAside, origin: int) -> Iterator[Allocations]:
    """Reads the allocators' events. `origin` is the time from which the trace counts."""
    names, chip = events.texts("allocator_name"), events.numbers("index_on_host", -1)
    size, address, in_use, peak = map(
        events.numbers, ("allocation_bytes", "addr", "bytes_allocated", "peak_bytes_in_use")
    )
    available, reserved = events.numbers("bytes_available", -1), events.numbers("bytes_reserved")
    takes = events.name.among("MemoryAllocation")
    op, shape = events.texts("tf_op"), _shapes(events)
    examples, allocator = group_rows(names.codes, chip)
    for position, example in enumerate(examples.tolist()):
        own = np.flatnonzero(allocator == position)
        own = own[np.argsort(events.time[own], kind="stable")]
        name = names[example] or (f"device {chip[example]}" if chip[example] >= 0 else "unnamed")
        sizes = _with_sizes_of_frees(size[own], in_use[own], takes[own])
        yield Allocations(
            allocator=name,
            time=events.time[own] - origin,
            change=np.where(takes[own], sizes, -sizes),
            address=address[own],
            in_use=in_use[own],
            op=op.take(own),
            shape=shape.take(own),
            peak_ever=int(peak[own].max()),
            stages_copies=_STAGING.search(name) is not None,
            gap=_GAPS.get(name),
            limit=int((available + reserved + in_use)[own[-1]]) if available[own[-1]] > 0 else None,
        )


def failed_allocations(trace: Trace) -> Ints:
    """A failure has no event of its own. It shows as a wait for free memory that ran to the allocator's limit."""
    others = where(trace.labels.of_kind(Kind.OTHER))
    waits = [label for label in others if trace.labels.text[label] == "AllocatorRetry::AllocateRaw"]
    if not waits:
        return ints([])
    events = np.flatnonzero(gathered(mask_of(waits, len(trace.labels)), trace.label))
    return events[np.flatnonzero(trace.duration[events] >= _LONGEST_WAIT_PS)]


def _with_sizes_of_frees(size: Ints, in_use: Ints, takes: Mask) -> Ints:
    """A TPU's frees state no size, but the count of bytes in use drops by it."""
    drop = np.maximum(-np.diff(in_use, prepend=in_use[0]), 0)
    return np.where(takes | (size > 0), size, drop)


def _shapes(events: SetAside) -> Coded[str]:
    spelled, dtypes = events.texts("shape"), events.numbers("data_type")
    examples, group = group_rows(spelled.codes, dtypes)
    return Coded(group, [_shape_text(spelled[each], dtypes.item(each)) for each in examples.tolist()])


def _shape_text(spelled: str, dtype: int) -> str:
    if not dtype or not (match := _SHAPE.fullmatch(spelled)):
        return ""
    return tensor_text(Tensor(read_dtype(dtype), tuple(map(int, filter(None, (match[1] or "").split(","))))))
