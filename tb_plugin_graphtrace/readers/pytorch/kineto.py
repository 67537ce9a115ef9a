"""Reads the JSON of PyTorch's profiler, Kineto, and leaves out the events that cannot be trusted."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

import numpy as np

from ...formats import annotations
from ...frameworks.gpu import model_name
from ...frameworks.pytorch.events import ANNOTATIONS, KEY, device_kind, is_known, mark_early_nodes
from ...model.activities import NONE, Activity, EventLog, Events, MemoryEvents
from ...model.columns import Floats, Ints, flags
from ...model.text import listed
from ...model.trace import Track
from ...model.units import counted
from .arguments import JsonArguments, notes_on_arguments
from .event_columns import read_columns
from .step_marks import end_with_their_steps, join_threads_that_take_turns, on_rival_threads, timed_events
from .stream_waits import waiting_kernels

_LISTED_CATEGORIES = 3
_DEVICES = re.compile(rb'"(?:device|compute)Properties"\s*:\s*\[((?:\s*\{[^{}]*\}\s*,?)*)')
_DEVICE_BYTES = re.compile(rb'"totalGlobalMem"\s*:\s*(\d{1,18})\b')
_DEVICE = re.compile(rb'\{(?=[^{}]*"id"\s*:\s*(\d+))(?=[^{}]*"name"\s*:\s*"([^"]*)")')
_PROPERTY = re.compile(rb'"(computeMajor|computeMinor|numSms)"\s*:\s*(\d{1,9})\b')
# Some drivers give a kernel no time, or one from another clock. Ten days, in microseconds.
_FURTHEST_US = 10 * 24 * 3600e6
_NO_TIME = 1e30
_SLOWED = (
    "The first step here was also watched for its edges and lines, which slows it. "
    "With two or more marked steps, capture keeps that out of those that it times."
)


def _arguments(spelled: bytes) -> JsonArguments:
    dims, *rest, spelled_stack = spelled.split(b"\0")
    stack = json.loads(spelled_stack.decode(errors="replace")) if spelled_stack.startswith(b'"') else ""
    types, values, strides = rest if dims or stack else (b"", b"", b"")
    return JsonArguments(dims, types, values, strides, stack)


def read_profile(stream: IO[bytes], on_block: Callable[[], None]) -> EventLog:
    columns, reader = read_columns(stream, on_block)
    kind, activity, thread, start, duration, *ids = columns.slices
    for times in (start, duration):  # One NaN would spread to every time.
        np.clip(np.nan_to_num(times, copy=False, nan=_NO_TIME), -_NO_TIME, _NO_TIME, out=times)
    is_sound = (np.abs(start - (np.median(start) if start.size else 0)) < _FURTHEST_US) & (duration < _FURTHEST_US)
    is_sound &= (start != 0) | (activity != Activity.KERNEL) | (start[start > 0].min(initial=_FURTHEST_US) < 1e6)
    unsound, is_negative = int((~is_sound).sum()), is_sound & (duration < 0)
    is_sound &= ~is_negative
    names = [name for _, _, name in columns.kinds]
    is_timed, timed_from = timed_events(names, kind, activity, start, correlation=ids[1])
    is_kept = is_sound & is_timed
    join_threads_that_take_turns(activity, thread, start, duration)
    is_rival = on_rival_threads(activity, thread, is_kept)
    is_kept &= ~is_rival
    end_with_their_steps(activity, thread, start, duration)
    origin = np.floor(start[is_kept].min()) if is_kept.any() else 0.0

    def nanoseconds(microseconds: Floats) -> Ints:
        return np.rint(np.clip(microseconds, 0, 2 * _FURTHEST_US) * 1000).astype(np.int64)

    start = nanoseconds(start - origin)
    events = Events(names, kind, activity, thread, start, start + nanoseconds(duration), *ids)
    memory_thread, memory_time, *memory = (column[columns.memory[1] > timed_from] for column in columns.memory)
    notes = []
    if reader.unreadable:
        notes.append(f"Left out, for not being valid JSON: {counted(reader.unreadable, 'event')}.")
    if negative := int(is_negative.sum()):
        notes.append(f"Left out, for a negative duration: {counted(negative, 'event')}.")
    if rivals := int((is_rival & (activity == Activity.STEP)).sum()):
        notes.append(
            f"Only one thread's steps are shown. Left out, with their ops: {counted(rivals, 'step')} on others."
        )
    if unsound:
        notes.append(f"Left out, for a time far from all others: {counted(unsound, 'event')}.")
    if unknown := sorted({category for phase, category, _ in columns.kinds if phase == "X" and not is_known(category)}):
        notes.append(f"Left out, for an unknown category: the events of {listed(unknown, _LISTED_CATEGORIES)}.")
    host = events.take(is_kept & ~events.are(Activity.KERNEL, Activity.FRAME))
    kernels = events.take(is_kept & events.are(Activity.KERNEL))
    mark_early_nodes(host)
    _mend_ids(host, kernels)
    if flags(name.startswith(annotations.STACK_MARK) for name in names)[host.name].any():
        notes.append(_SLOWED)
    streams = _streams(columns.threads, kernels, device_kind({category for _, category, _ in columns.kinds}))
    thread_ids = [str(thread) for _, thread in columns.threads]
    details = list(map(_arguments, columns.details))
    notes += notes_on_arguments(details)
    return EventLog(
        framework=KEY,
        host=host,
        kernels=kernels,
        frames=events.take(is_kept & events.are(Activity.FRAME)),
        memory=MemoryEvents(memory_thread, nanoseconds(memory_time - origin), *memory),
        details=details,
        pauses=np.sort(host.start[flags(name == annotations.PAUSE_MARK for name in names)[host.name]]),
        processes={str(pid) for pid, _ in columns.threads},
        thread_ids=thread_ids,
        streams=streams,
        stream_waits=waiting_kernels(columns.waits, kernels, thread_ids),
        has_annotations=any(category == ANNOTATIONS for _, category, _ in columns.kinds),
        device_name=_device_name(reader.around, streams.values()),
        device_bytes=_device_bytes(reader.around),
        notes=notes,
    )


def _device_name(header: bytes, streams: Iterable[Track]) -> str:
    """ROCm numbers its kernels' devices otherwise than the header does, so any will do if all are alike."""
    devices = _DEVICE.findall(b"".join(_DEVICES.findall(header)))
    names = {number.decode(): name.decode(errors="replace") for number, name in devices}
    only = next(iter(names.values())) if len(set(names.values())) == 1 else ""
    name = next((names.get(stream.device.rpartition(":")[2], only) for stream in streams), None)
    stated = {key.decode(): int(value) for key, value in _PROPERTY.findall(b"".join(_DEVICES.findall(header)))}.get
    capability = stated("computeMajor"), stated("computeMinor")
    return "" if name is None else model_name(name, capability, stated("numSms"), _device_bytes(header))


def _device_bytes(header: bytes) -> int | None:
    sizes = set(_DEVICE_BYTES.findall(b"".join(_DEVICES.findall(header))))
    return int(sizes.pop()) if len(sizes) == 1 else None


def _mend_ids(host: Events, kernels: Events) -> None:
    """Older traces from ROCm have the correlation only as the external id, and some releases repeat it there."""
    is_call = host.are(Activity.RUNTIME)
    if (kernels.correlation == NONE).all():
        np.copyto(host.correlation, host.op_id, where=is_call & (host.correlation == NONE))
    np.copyto(kernels.correlation, kernels.op_id, where=kernels.correlation == NONE)
    if 2 * (kernels.op_id == kernels.correlation).sum() > len(kernels):
        kernels.op_id[:] = host.op_id[is_call] = NONE


def _streams(threads: Sequence[tuple[Any, Any]], kernels: Events, kind: str) -> dict[int, Track]:
    """A kernel's thread is the number of its device and of its stream. Old traces have "stream 7" for 7."""

    def numbers(thread: int) -> list[int]:
        return [int(digits[0]) if (digits := re.search(r"\d+", str(each))) else 0 for each in threads[thread]]

    streams = {}
    for thread in sorted(np.unique(kernels.thread).tolist(), key=numbers):
        device, stream = numbers(thread)
        # A kernel may start before the last one of its stream has ended.
        streams[thread] = Track(f"Stream #{stream}", f"/device:{kind}:{device}", "device", nests=False)
    return streams
