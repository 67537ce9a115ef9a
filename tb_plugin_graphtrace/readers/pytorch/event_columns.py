"""Picks the fields of Kineto's events into columns, with no regard to what other events say."""

import array
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np

from ...frameworks.pytorch.dtypes import dtype_named
from ...frameworks.pytorch.events import activity_of
from ...model.activities import NONE, Activity
from ...model.coded import Codebook
from ...model.columns import Floats, Ints, ints, mask_of, picked
from ...model.tensors import size_in_bytes
from .json_stream import ArrayReader
from .stream_waits import StreamWait

_DMA, _STREAM_WAIT = ("X", "mtia_ccp_events", "dma_request"), ("X", "cuda_sync", "Stream Wait Event")
_HAS_ARGUMENTS = mask_of((Activity.OP, Activity.CUSTOM, Activity.UNKNOWN, Activity.COLLECTIVE), len(Activity) + 1)
# A kernel's name may hold "}, {" too, but no bare quote after it.
_BETWEEN_EVENTS = rb'\}\s*,\s*\{(?=\s*")'
_WIDTH = 9  # columns, of slices and of memory alike
_NOTHING = msgspec.Raw(b"")
_NO_NUMBER = float(NONE)  # NumPy takes several times as long over an int among floats.


class _Args(msgspec.Struct, gc=False, frozen=True):
    # The parser looks for a key from the last one on, so an op's come first and in the order in which they are written.
    # Floats, since an id that was never set may fit no signed integer.
    op_id: float = msgspec.field(name="External id", default=_NO_NUMBER)
    sequence: float = msgspec.field(name="Sequence number", default=_NO_NUMBER)
    values: msgspec.Raw = msgspec.field(name="Concrete Inputs", default=_NOTHING)
    types: msgspec.Raw = msgspec.field(name="Input type", default=_NOTHING)
    strides: msgspec.Raw = msgspec.field(name="Input Strides", default=_NOTHING)
    dims: msgspec.Raw = msgspec.field(name="Input Dims", default=_NOTHING)
    old_dims: msgspec.Raw = msgspec.field(name="Input dims", default=_NOTHING)
    old_op_id: float = msgspec.field(name="external id", default=_NO_NUMBER)
    correlation: float = _NO_NUMBER
    device: int | str | None = None
    stack: msgspec.Raw = msgspec.field(name="Call stack", default=_NOTHING)
    device_type: int = msgspec.field(name="Device Type", default=0)
    device_id: int = msgspec.field(name="Device Id", default=NONE)
    address: float = msgspec.field(name="Addr", default=_NO_NUMBER)
    change: float = msgspec.field(name="Bytes", default=0)
    in_use: float = msgspec.field(name="Total Allocated", default=_NO_NUMBER)
    reserved: float = msgspec.field(name="Total Reserved", default=_NO_NUMBER)
    copied_bytes: float = msgspec.field(name="bytes", default=_NO_NUMBER)
    sent: float = msgspec.field(name="In msg nelems", default=_NO_NUMBER)
    received: float = msgspec.field(name="Out msg nelems", default=_NO_NUMBER)
    dtype: str = ""
    awaited_stream: int | str = msgspec.field(name="wait_on_stream", default=NONE)
    recorded_at: float = msgspec.field(name="wait_on_cuda_event_record_corr_id", default=_NO_NUMBER)
    # Of MTIA's copies. Other events may use such plain names for anything.
    direction: msgspec.Raw = _NOTHING
    size: msgspec.Raw = _NOTHING


class _Event(msgspec.Struct, gc=False):
    ph: str = ""
    cat: str = ""
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float = 0.0
    dur: float = 0.0
    args: _Args = _Args()


def _numbering() -> "defaultdict[Any, int]":
    return defaultdict(itertools.count().__next__)


def _codes(codes: list[int]) -> Ints:
    return np.fromiter(codes, np.int32, len(codes))


def _floats(values: list[float]) -> Floats:
    return np.fromiter(values, np.float64, len(values))


def _whole(values: Floats) -> Ints:
    return np.where(np.abs(values) < 2.0**62, values, NONE).astype(np.int64)


def _message_bytes(args: _Args) -> float:
    """Gives a collective's size: the larger of what it is given and what it returns."""
    elements = max(args.sent, args.received)
    return elements * (size_in_bytes(dtype_named(args.dtype), ()) or NONE) if elements > 0 else NONE


def _describe_dma(event: _Event) -> None:
    """Gives it its direction and its size where a GPU's copy has them."""
    direction, size = bytes(event.args.direction).decode(errors="replace").strip('"'), bytes(event.args.size)
    event.name = f"{event.name} {direction}".strip()
    event.args = msgspec.structs.replace(event.args, copied_bytes=float(size) if size.isdigit() else NONE)


class _Columns:
    """Python touches an event only to pick a field, which a comprehension does fastest, and each distinct name once."""

    def __init__(self) -> None:
        self.kinds: dict[tuple[str, str, str], int] = _numbering()
        self.threads: dict[tuple[Any, Any], int] = _numbering()
        # An op's arguments and its stack, joined by a byte that JSON never holds.
        self.details: dict[bytes, int] = _numbering()
        self.activity = array.array("b")  # by kind
        self._memory_kinds: dict[int, bool] = {}  # whether each is a failure
        self.slices: list[list[Any]] = []
        self.memory: list[list[Any]] = []
        self.waits: list[StreamWait] = []

    def add(self, events: list[_Event]) -> None:
        if events and events[0].pid == "CPU functions":  # from the profiler before Kineto, which has no categories
            for event in events:
                event.cat = "cpu_op" if event.pid == "CPU functions" else ""
        kind = self._kinds_of(events)
        if _DMA in self.kinds:
            for event in itertools.compress(events, (kind == self.kinds[_DMA]).tolist()):
                _describe_dma(event)
            kind = self._kinds_of(events)
        if _STREAM_WAIT in self.kinds:
            self._add_waits(list(itertools.compress(events, (kind == self.kinds[_STREAM_WAIT]).tolist())))
        newest = list(itertools.islice(reversed(self.kinds), len(self.kinds) - len(self.activity)))
        for code, (phase, category, name) in enumerate(reversed(newest), len(self.activity)):
            self.activity.append(activity_of(category, name) if phase == "X" else Activity.IGNORED)
            if name in ("[memory]", "[OutOfMemory]"):
                self._memory_kinds[code] = name != "[memory]"
        activity = np.frombuffer(self.activity, np.int8)[kind]
        is_kept, is_memory = activity != Activity.IGNORED, mask_of(self._memory_kinds, len(self.kinds))[kind]
        self._add_slices(list(itertools.compress(events, is_kept.tolist())), kind[is_kept], activity[is_kept])
        if is_memory.any():
            failed = ints(map(self._memory_kinds.__getitem__, kind[is_memory].tolist()))
            self._add_memory(list(itertools.compress(events, is_memory.tolist())), failed)

    def _add_slices(self, events: list[_Event], kind: Ints, activity: Ints) -> None:
        args, thread, details = [each.args for each in events], self._threads_of(events), self.details
        kernels = np.flatnonzero(activity == Activity.KERNEL).tolist()
        streams = ((events[at].pid if args[at].device is None else args[at].device, events[at].tid) for at in kernels)
        thread[kernels] = [self.threads[each] for each in streams]
        ops = np.flatnonzero(_HAS_ARGUMENTS[activity])
        detail = np.full(len(events), NONE)
        detail[ops] = [
            details[b"\0".join((each.dims or each.old_dims, each.types, each.values, each.strides, each.stack))]
            for each in picked(args, ops)
        ]
        sizes = (args[at].copied_bytes if not args[at].dtype else _message_bytes(args[at]) for at in kernels)
        detail[kernels] = _whole(np.fromiter(sizes, np.float64))
        op_id = _whole(np.maximum(_floats([each.op_id for each in args]), _floats([each.old_op_id for each in args])))
        correlation = _whole(_floats([each.correlation for each in args]))
        sequence = _whole(_floats([each.sequence for each in args]))
        start, duration = _floats([each.ts for each in events]), _floats([each.dur for each in events])
        self.slices.append([kind, activity, thread, start, duration, op_id, correlation, sequence, detail])

    def _add_waits(self, events: list[_Event]) -> None:
        told = _whole(_floats([each.args.correlation for each in events])).tolist()
        recorded = _whole(_floats([each.args.recorded_at for each in events])).tolist()
        streams, awaited = [str(each.tid) for each in events], [str(each.args.awaited_stream) for each in events]
        self.waits += map(StreamWait, streams, told, awaited, recorded)

    def _add_memory(self, events: list[_Event], failed: Ints) -> None:
        numbers = (
            _whole(_floats([getattr(each.args, name) for each in events]))
            for name in ("device_type", "device_id", "address", "change", "in_use", "reserved")
        )
        self.memory.append([self._threads_of(events), _floats([each.ts for each in events]), *numbers, failed])

    def _kinds_of(self, events: list[_Event]) -> Ints:
        return _codes([self.kinds[each.ph, each.cat, each.name] for each in events])

    def _threads_of(self, events: list[_Event]) -> Ints:
        pids, tids = [each.pid for each in events], [each.tid for each in events]
        if events and pids.count(pids[0]) == tids.count(tids[0]) == len(events):  # A thread's events come together.
            return np.full(len(events), self.threads[pids[0], tids[0]], np.int32)
        return _codes([self.threads[each] for each in zip(pids, tids, strict=True)])


class EventColumns(NamedTuple):
    """The events of a file, or of a stretch of it. The columns refer to the first three lists by position."""

    kinds: list[tuple[str, str, str]]  # phase, category and name
    threads: list[tuple[Any, Any]]
    details: list[bytes]
    slices: list[Any]  # kind, activity, thread, start, duration, op id, correlation, sequence number and detail
    memory: list[Any]  # thread, time, device type, device id, address, change, in use, reserved and failure
    waits: list[StreamWait]


def read_columns(stream: IO[bytes], on_block: Callable[[], None]) -> tuple[EventColumns, "ArrayReader[Any]"]:
    """Gives the columns, and the reader, which knows what else the file holds."""

    def gather(blocks: Iterable[list[_Event]]) -> EventColumns:
        own = _Columns()
        for block in blocks:
            own.add(block)
            on_block()
        lists = list(own.kinds), list(own.threads), list(own.details)
        return EventColumns(*lists, _joined(own.slices), _joined(own.memory), own.waits)

    reader = ArrayReader(stream, "traceEvents", _Event, _BETWEEN_EVENTS)
    return _merged(reader.gathered(gather)), reader


def _merged(stretches: Iterable[EventColumns]) -> EventColumns:
    kinds, threads, details = Codebook[Any](), Codebook[Any](), Codebook[Any]()
    slices, memory, waits = [], [], []
    for own in stretches:
        (kind, activity, thread, *_, detail), (memory_thread, *_) = own.slices, own.memory
        new_thread, ops = threads.codes(own.threads), _HAS_ARGUMENTS[activity]
        kind[:], detail[ops] = kinds.codes(own.kinds)[kind], details.codes(own.details)[detail[ops]]
        thread[:], memory_thread[:] = new_thread[thread], new_thread[memory_thread]
        slices.append(own.slices)
        memory.append(own.memory)
        waits += own.waits
    return EventColumns(kinds.values, threads.values, details.values, _joined(slices), _joined(memory), waits)


def _joined(blocks: list[list[Any]]) -> list[Any]:
    """Empties the blocks as it goes, so that no column is held twice."""
    blocks = [block for block in blocks if len(block[0])] or blocks
    return [np.concatenate([block.pop(0) for block in blocks] or [ints([])]) for _ in range(_WIDTH)]
