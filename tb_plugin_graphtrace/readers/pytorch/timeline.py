"""The events that a Trace keeps: ops, kernels, launches, steps and scopes. What lies inside an op is left out."""

import re
from collections.abc import Callable

import numpy as np

from ...frameworks import gpu
from ...frameworks.pytorch.events import FORWARD_CALL, KEY, NODE_PREFIX, STEP, TRAINING_CALL, What, may_wait_for_device
from ...join.nesting import nearest
from ...model.coded import Codebook
from ...model.columns import Ints, flags, group_rows, ints
from ...model.names import kernel_function
from ...model.trace import ANY_CPU, NO_LINK, Kind, Label, Trace, Track, ordered_trace
from .allocations import OUT_OF_MEMORY, PS_PER_NS
from .kineto import Profile, Thread
from .ops import Found
from .places import Place, Places
from .steps import Steps

# A launch that lasts this long, for a kernel that starts this much later, was waiting for room in the queue.
_SLOW_LAUNCH_NS, _BACKLOG_NS = 50_000, 1_000_000
_MOST_DIGITS = 18


class Timeline:
    def __init__(self, profile: Profile, found: Found, steps: Steps, places: Places) -> None:
        self._profile, self._found, self._host, self._places = profile, found, found.host, places
        self._labels: Codebook[Label] = Codebook()
        self._tracks: Codebook[Track] = Codebook()
        self._columns: list[tuple[Ints, ...]] = []
        self._track_of = np.full(len(profile.threads), -1)
        self._add_tracks()
        self._end = self._ends()
        self._add_ops()
        self._add_scopes()
        self._add_kernels()
        self._add_waits()
        self._add_steps(steps)
        self._add_calls(steps)
        failed = np.flatnonzero(profile.memory.failed)
        times = profile.memory.time[failed]
        self._add(
            profile.memory.thread[failed], times, times, self._labels_by(lambda: Label(OUT_OF_MEMORY, Kind.OTHER))
        )

    def finish(self) -> tuple[Trace, int]:
        """With the time, in the profile's nanoseconds, at which it begins."""
        track, start, end, label, link = (np.concatenate(column) for column in zip(*self._columns, strict=True))
        track, label = track.astype(np.int32), label.astype(np.int32)
        origin = int(start.min()) if start.size else 0
        tracks, labels = self._tracks.values, self._labels.values
        return ordered_trace(tracks, labels, track, start * PS_PER_NS, (end - start) * PS_PER_NS, label, link), origin

    def _add(self, thread: Ints, start: Ints, end: Ints, label: Ints, link: Ints | None = None) -> None:
        link = np.full(len(start), NO_LINK) if link is None else link
        track = self._track_of[thread].astype(np.int32)
        self._columns.append((track, start, end, np.broadcast_to(label, start.shape).astype(np.int32), link))

    def _add_events(self, events: Ints, label: Ints, link: Ints | None = None) -> None:
        self._add(self._host.thread[events], self._host.start[events], self._end[events], label, link)

    def _labels_by(self, label_of: Callable[..., Label], *columns: Ints) -> Ints:
        """It is called once for each distinct row."""
        if not columns:
            return ints([self._labels.code(label_of())])
        examples, group = group_rows(*columns)
        rows = zip(*(column[examples].tolist() for column in columns), strict=True)
        return ints(self._labels.code(label_of(*row)) for row in rows)[group]

    def _add_tracks(self) -> None:
        host, found, threads = self._host, self._found, self._profile.threads
        autograd = set(np.unique(host.thread[host.are(What.NODE)]).tolist()) - {found.main_thread}
        memory = self._profile.memory
        on_host = np.unique(np.append(host.thread, memory.thread[memory.failed > 0])).tolist()
        for thread in sorted(on_host, key=lambda each: each != found.main_thread):
            role = " (main)" if thread == found.main_thread else " (autograd)" if thread in autograd else ""
            track = Track(f"thread {threads[thread].id}{role}", ANY_CPU, "host", takes_turns=autograd == {thread})
            self._track_of[thread] = self._tracks.code(track)
        self._stream_of = np.full(len(threads), -1)
        for thread in sorted(np.unique(self._profile.kernels.thread).tolist(), key=lambda each: _stream(threads[each])):
            device, number = _stream(threads[thread])
            # A kernel may start before the last one of its stream has ended.
            track = Track(f"Stream #{number}", f"/device:GPU:{device}", "device", nests=False)
            self._stream_of[thread] = self._tracks.code(track)

    def _ends(self) -> Ints:
        """So that each op ends within the op around it, whatever the rounding."""
        found, end = self._found, self._host.end.copy()
        holder = np.append(found.op_of_event, -1)[found.parent]
        inner = np.flatnonzero((holder >= 0) & (~found.is_hidden | self._host.are(What.RUNTIME)))
        end[inner] = np.maximum(np.minimum(end[inner], end[found.ran.event[holder[inner]]]), self._host.start[inner])
        return end

    def _add_ops(self) -> None:
        ran, places = self._found.ran, self._places.places
        ops = np.flatnonzero(ran.kernel < 0)
        label = self._labels_by(lambda op: _op_label(places[op].type, places[op], op), self._places.of_op[ops])
        self._add_events(ran.event[ops], label)

    def _add_scopes(self) -> None:
        host, found = self._host, self._found
        is_shown = ~found.is_hidden
        is_shown[found.ran.event[found.ran.kernel < 0]] = False

        def add(kind: Kind, events: Ints, **fields: str) -> None:
            def label_of(name: int) -> Label:
                return Label(host.names[name].removeprefix(NODE_PREFIX), kind, KEY)._replace(**fields)  # type: ignore[arg-type]

            self._add_events(events, self._labels_by(label_of, host.name[events]))

        fetches = np.flatnonzero(is_shown & host.are(What.FETCH))
        add(Kind.ITERATOR, fetches, name="DataLoader", type="DataLoader")
        # Only the main thread's hold up the model.
        add(Kind.INPUT_WAIT, fetches[host.thread[fetches] == found.main_thread], text="next batch")
        add(Kind.COMPILE, np.flatnonzero(is_shown & host.are(What.COMPILE)))
        is_node = host.are(What.NODE) & ~np.append(host.are(What.NODE), False)[found.parent]
        add(Kind.OTHER, np.flatnonzero(is_shown & (is_node | host.are(What.MODULE, What.ANNOTATION, What.OPTIMIZER))))

    def _add_kernels(self) -> None:
        host, found, kernels, places = self._host, self._found, self._profile.kernels, self._places.places

        def label_of(name: int, op: int) -> Label:
            text = host.names[name]
            label = Label(text, Kind.DEVICE_WORK, KEY, name=kernel_function(text).replace("/", "|"), type="kernel")
            label = label if op < 0 else _op_label(text, places[op], op)
            return label._replace(transfer=gpu.is_transfer(text), collective=gpu.is_collective(text))

        place = np.append(self._places.of_op, -1)[found.op_of_kernel]
        # Launches are numbered anew, since a kernel may have none but still name its op.
        link = np.where(found.launch >= 0, found.launch, found.caller)
        label = self._labels_by(label_of, kernels.name, place)
        track = self._stream_of[kernels.thread].astype(np.int32)
        self._columns.append(
            (track, kernels.start, kernels.end, label.astype(np.int32), np.where(link >= 0, link, NO_LINK))
        )
        launches = np.unique(found.launch[found.launch >= 0])
        label = self._labels_by(lambda name: Label(host.names[name], Kind.LAUNCH, KEY), host.name[launches])
        self._add_events(launches, label, launches)
        callers = np.unique(link[(found.launch < 0) & (link >= 0)])
        label = self._labels_by(lambda: Label("launch (not recorded)", Kind.LAUNCH, KEY))
        self._add(host.thread[callers], host.start[callers], host.start[callers], label, callers)

    def _add_waits(self) -> None:
        """A call that may wait did so until the last kernel that ended during it."""
        host, launch, kernels = self._host, self._found.launch, self._profile.kernels
        if not len(kernels):
            return
        may_wait = host.are(What.RUNTIME) & flags(map(may_wait_for_device, host.names))[host.name]
        known = np.flatnonzero(launch >= 0)
        queued = launch[known[kernels.start[known] - host.end[launch[known]] > _BACKLOG_NS]]
        is_slow = host.end - host.start > _SLOW_LAUNCH_NS
        # An asynchronous copy returns at once, unless its memory is not pinned.
        may_wait &= is_slow | flags("Async" not in name for name in host.names)[host.name]
        may_wait[queued] |= is_slow[queued]
        calls = np.flatnonzero(may_wait & (nearest(self._found.parent, may_wait) < 0))
        ends = np.append(-1, np.sort(kernels.end))
        until = ends[np.searchsorted(ends, self._end[calls], "right") - 1]
        calls, until = calls[until > host.start[calls]], until[until > host.start[calls]]
        label = self._labels_by(
            lambda name: Label(f"waiting in {host.names[name]}", Kind.DEVICE_WAIT, KEY), host.name[calls]
        )
        self._add(host.thread[calls], host.start[calls], until, label)

    def _add_steps(self, steps: Steps) -> None:
        host, marked = self._host, np.flatnonzero(steps.marker >= 0)
        markers = steps.marker[marked]
        label = self._labels_by(lambda name: Label(host.names[name], Kind.STEP, KEY), host.name[markers])
        numbers = ints(int(STEP.sub(r"\1", host.name_of(each))[:_MOST_DIGITS]) for each in markers.tolist())
        self._add(host.thread[markers], steps.start[marked], steps.end[marked], label, numbers)

    def _add_calls(self, steps: Steps) -> None:
        """A span from the first op of each step to its last, in the place of a traced function's call."""
        ran, main = self._found.ran, self._found.main_thread
        ops = np.flatnonzero(ran.in_order)
        times = np.append(ran.time[ops], np.iinfo(np.int64).max)
        bounds = (np.searchsorted(times, edge).tolist() for edge in (steps.start, steps.end))
        rows, free_from = [], 0
        for step, (first, last) in enumerate(zip(*bounds, strict=True)):
            if first == last:
                continue
            own = ops[first:last]
            room = (steps.start[step], steps.end[step]) if steps.marker[step] >= 0 else (free_from, times[last] - 1)
            start = min(times[first], self._widest(ran.event.item(own[0]), room)[0])
            end = min(max(ran.ended[own].max(), self._widest(ran.event.item(own[-1]), room)[1]), room[1])
            name = TRAINING_CALL if (ran.node[own] >= 0).any() else FORWARD_CALL
            rows.append((start, end, self._labels.code(Label("model", Kind.CALL, KEY, name=name))))
            free_from = end + 1
        start, end, label = (ints(row[column] for row in rows) for column in range(3))
        track = self._track_of[main] if main >= 0 else self._tracks.code(Track("steps", ANY_CPU, "host"))
        self._columns.append((np.full(len(rows), track), start, end, label, np.full(len(rows), NO_LINK)))

    def _widest(self, event: int, room: tuple[int, int]) -> tuple[int, int]:
        """The span of the outermost module or mark around an event that fits the room."""
        host, span = self._host, (room[1], room[0])
        while (
            event >= 0 and host.what[event] != What.STEP and room[0] <= host.start[event] <= host.end[event] <= room[1]
        ):
            span, event = (host.start.item(event), host.end.item(event)), self._found.parent.item(event)
        return span


def _op_label(text: str, place: Place, op: int) -> Label:
    return Label(text, Kind.OP, KEY, name=place.name, type=place.type, op_id=op, collective=place.is_collective)


def _stream(thread: Thread) -> tuple[int, int]:
    """Its device's number and its own. Old traces have "stream 7" for 7."""
    device, number = (int(found[0]) if (found := re.search(r"\d+", str(each))) else 0 for each in thread)
    return device, number
