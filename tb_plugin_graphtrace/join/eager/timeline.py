"""The events that a Trace keeps: ops, kernels, launches, steps and scopes. What lies inside an op is left out."""

from collections.abc import Callable

import numpy as np

from ...frameworks import gpu
from ...frameworks.eager import FORWARD_CALL, TRAINING_CALL
from ...model.activities import NONE, OUT_OF_MEMORY, PS_PER_NS, Activity, EventLog
from ...model.calls import tensors_in
from ...model.coded import Codebook
from ...model.columns import Ints, distinct, factorize, flags, group_rows, ints, mask_of
from ...model.names import kernel_function
from ...model.tensors import size_in_bytes
from ...model.trace import ANY_CPU, NO_LINK, Kind, Label, Trace, Track, ordered_trace
from ..nesting import innermost, within
from .call_tree import CallTree
from .graph_ops import GraphOp, GraphOps
from .steps import Steps

_BRIEF_CALL_NS = 20_000
_MOST_BYTES = 1 << 62  # A damaged shape must still fit a column.
_BEFORE_ALL_LAUNCHES = -2  # as a link


class Timeline:
    def __init__(self, log: EventLog, tree: CallTree, steps: Steps, graph_ops: GraphOps) -> None:
        self._log, self._tree, self._host, self._graph_ops = log, tree, tree.host, graph_ops
        self._rules, self._key = tree.rules, tree.rules.key
        self._labels: Codebook[Label] = Codebook()
        self._tracks: Codebook[Track] = Codebook()
        self._columns: list[tuple[Ints, ...]] = []
        self._track_of = np.full(len(log.thread_ids), -1)
        self._add_tracks()
        self._end = self._ends(steps)
        self._add_ops()
        self._add_scopes()
        self._add_kernels()
        self._add_driver_calls()
        self._add_steps(steps)
        self._add_calls(steps)
        failed = np.flatnonzero(log.memory.failed)
        times = log.memory.time[failed]
        self._add(log.memory.thread[failed], times, times, self._labels.code(Label(OUT_OF_MEMORY, Kind.OTHER)))

    def finish(self) -> tuple[Trace, int]:
        """Gives the trace, and the time in the profile's nanoseconds at which it begins."""
        track, start, end, label, link = (np.concatenate(column) for column in zip(*self._columns, strict=True))
        track, label = track.astype(np.int32), label.astype(np.int32)
        origin = int(start.min()) if start.size else 0
        tracks, labels = self._tracks.values, self._labels.values
        return ordered_trace(tracks, labels, track, start * PS_PER_NS, (end - start) * PS_PER_NS, label, link), origin

    def _add(self, thread: Ints, start: Ints, end: Ints, label: Ints | int, link: Ints | None = None) -> None:
        link = np.full(len(start), NO_LINK) if link is None else link
        track = self._track_of[thread].astype(np.int32)
        self._columns.append((track, start, end, np.broadcast_to(label, start.shape).astype(np.int32), link))

    def _add_events(self, events: Ints, label: Ints, link: Ints | None = None) -> None:
        self._add(self._host.thread[events], self._host.start[events], self._end[events], label, link)

    def _labels_by(self, label_of: Callable[..., Label], *columns: Ints) -> Ints:
        """Codes each row's label. `label_of` is called once for each distinct row."""
        examples, group = group_rows(*columns)
        rows = zip(*(column[examples].tolist() for column in columns), strict=True)
        return ints(self._labels.code(label_of(*row)) for row in rows)[group]

    def _add_tracks(self) -> None:
        host, tree, thread_ids = self._host, self._tree, self._log.thread_ids
        autograd = set(np.unique(host.thread[host.are(Activity.NODE)]).tolist()) - {tree.main_thread}
        memory = self._log.memory
        on_host = distinct(np.append(host.thread, memory.thread[memory.failed > 0])).tolist()
        for thread in sorted(on_host, key=lambda each: each != tree.main_thread):
            role = " (main)" if thread == tree.main_thread else " (autograd)" if thread in autograd else ""
            track = Track(f"thread {thread_ids[thread]}{role}", ANY_CPU, "host", takes_turns=autograd == {thread})
            self._track_of[thread] = self._tracks.code(track)
        self._stream_of = np.full(len(thread_ids), -1)
        for thread, track in self._log.streams.items():
            self._stream_of[thread] = self._tracks.code(track)

    def _ends(self, steps: Steps) -> Ints:
        """Ends each op within the op around it, whatever the rounding, and each scope within its step."""
        tree, end = self._tree, self._host.end.copy()
        holder = np.append(tree.run_of_event, -1)[tree.parent]
        inner = np.flatnonzero((holder >= 0) & (~tree.is_hidden | self._host.are(Activity.RUNTIME)))
        end[inner] = np.maximum(np.minimum(end[inner], end[tree.runs.event[holder[inner]]]), self._host.start[inner])
        is_scope = self._host.are(Activity.MODULE, Activity.ANNOTATION, Activity.OPTIMIZER)
        scopes = np.flatnonzero(is_scope & (self._host.thread == tree.main_thread))
        step = within(steps.start, steps.end, self._host.start[scopes])
        crosses = (step >= 0) & np.append(steps.marker >= 0, False)[step]
        end[scopes[crosses]] = np.minimum(end[scopes[crosses]], steps.end[step[crosses]])
        return end

    def _add_ops(self) -> None:
        runs, graph_ops = self._tree.runs, self._graph_ops.ops
        ops = np.flatnonzero(runs.kernel < 0)
        label = self._labels_by(
            lambda op: self._op_label(graph_ops[op].type, graph_ops[op], op), self._graph_ops.of_run[ops]
        )
        self._add_events(runs.event[ops], label)

    def _add_scopes(self) -> None:
        host, tree = self._host, self._tree
        is_shown = ~tree.is_hidden
        is_shown[tree.runs.event[tree.runs.kernel < 0]] = False

        def add(kind: Kind, events: Ints, **fields: str) -> None:
            def label_of(name: int) -> Label:
                return Label(self._rules.node_name(host.names[name]), kind, self._key)._replace(**fields)  # type: ignore[arg-type]

            self._add_events(events, self._labels_by(label_of, host.name[events]))

        fetches = np.flatnonzero(is_shown & host.are(Activity.FETCH))
        add(Kind.ITERATOR, fetches, name=self._rules.loader, type=self._rules.loader)
        # Only the main thread's hold up the model.
        add(Kind.INPUT_WAIT, fetches[host.thread[fetches] == tree.main_thread], text="next batch")
        add(Kind.COMPILE, np.flatnonzero(is_shown & host.are(Activity.COMPILE)))
        is_node = host.are(Activity.NODE) & ~np.append(host.are(Activity.NODE), False)[tree.parent]
        add(
            Kind.OTHER,
            np.flatnonzero(is_shown & (is_node | host.are(Activity.MODULE, Activity.ANNOTATION, Activity.OPTIMIZER))),
        )

    def _add_kernels(self) -> None:
        host, tree, kernels, graph_ops = self._host, self._tree, self._log.kernels, self._graph_ops.ops

        def label_of(name: int, op: int, size: int) -> Label:
            text = host.names[name]
            label = Label(text, Kind.DEVICE_WORK, self._key, kernel_function(text).replace("/", "|"), "kernel")
            # A collective op also launches kernels that only pack its data.
            label = label if op < 0 else self._op_label(text, graph_ops[op], op)._replace(collective=False)
            return gpu.with_traffic(label, size=size if size >= 0 else None)

        graph_op = np.append(self._graph_ops.of_run, -1)[tree.run_of_kernel]
        # Launches are numbered anew, since a kernel may have none but still name its op.
        link = np.where(tree.launch >= 0, tree.launch, tree.caller)
        first_call = host.correlation[host.are(Activity.RUNTIME) & (host.correlation > 0)]
        is_earlier = (kernels.correlation > 0) & (kernels.correlation < (first_call.min() if first_call.size else 0))
        label = self._labels_by(label_of, kernels.name, graph_op, self._moved_bytes()).astype(np.int32)
        track = self._stream_of[kernels.thread].astype(np.int32)
        links = np.select([link >= 0, is_earlier], [link, _BEFORE_ALL_LAUNCHES], NO_LINK)
        self._columns.append((track, kernels.start, kernels.end, label, links))
        launches = np.unique(tree.launch[tree.launch >= 0])
        label = self._labels_by(lambda name: Label(host.names[name], Kind.LAUNCH, self._key), host.name[launches])
        self._add_events(launches, label, launches)
        callers = np.unique(link[(tree.launch < 0) & (link >= 0)])
        unrecorded = self._labels.code(Label("launch (not recorded)", Kind.LAUNCH, self._key))
        self._add(host.thread[callers], host.start[callers], host.start[callers], unrecorded, callers)

    def _moved_bytes(self) -> Ints:
        """By kernel. Where a collective's kernels state no size, they share the largest tensor of the calls around."""
        host, tree, kernels = self._host, self._tree, self._log.kernels
        sizes, is_collective = kernels.detail.copy(), host.are(Activity.COLLECTIVE)
        if not is_collective.any():
            return sizes
        names, name = factorize(kernels.name)
        exchanges = flags(gpu.is_collective(host.names[each]) for each in names.tolist())[name]
        unsized = np.flatnonzero(exchanges & (sizes < 0) & (tree.caller >= 0))
        calls, call = factorize(innermost(tree.parent, is_collective, tree.caller[unsized]))

        def largest(event: int) -> int:
            size = 0
            while event >= 0 and is_collective[event]:
                given = tensors_in(self._log.details[host.detail[event]].call(host.name_of(event)).arguments)
                size = max([size, *(size_in_bytes(each.dtype, each.dims) or 0 for each in given)])
                event = tree.parent.item(event)
            return min(size, _MOST_BYTES)

        shares = (ints(map(largest, calls.tolist())) // np.bincount(call, minlength=len(calls)))[call]
        sizes[unsized] = np.where(shares > 0, shares, NONE)
        return sizes

    def _add_driver_calls(self) -> None:
        """Adds the calls with no kernel. Most only set or ask for something, and are too brief to explain a gap."""
        host, launch = self._host, self._tree.launch
        calls = np.flatnonzero(host.are(Activity.RUNTIME) & ~mask_of(launch[launch >= 0], len(host)))
        names, name = factorize(host.name[calls])
        does = ints(gpu.driver_call(host.names[each]) for each in names.tolist())[name]
        is_long = (host.end[calls] - host.start[calls] > _BRIEF_CALL_NS) & (does != gpu.DriverCall.UNKNOWN)
        calls = calls[is_long | np.isin(does, (gpu.DriverCall.SYNC, gpu.DriverCall.GRAPH_LAUNCH))]
        label = self._labels_by(lambda name: Label(host.names[name], Kind.DRIVER_CALL, self._key), host.name[calls])
        self._add_events(calls, label)

    def _add_steps(self, steps: Steps) -> None:
        host, marked = self._host, np.flatnonzero(steps.marker >= 0)
        markers = steps.marker[marked]
        label = self._labels_by(lambda name: Label(host.names[name], Kind.STEP, self._key), host.name[markers])
        numbers = ints(self._rules.step_number(host.name_of(each)) for each in markers.tolist())
        if not steps.kinds:
            self._add(host.thread[markers], steps.start[marked], steps.end[marked], label, numbers)
            return
        label = ints(self._labels.code(Label(kind, Kind.STEP, self._key)) for kind in steps.kinds)
        thread = np.full(len(label), self._tree.main_thread)
        self._add(thread, steps.start, steps.end, label, numbers if marked.size else np.arange(len(label)))

    def _add_calls(self, steps: Steps) -> None:
        """A span from the first op of each step to its last, in the place of a traced function's call."""
        runs, main = self._tree.runs, self._tree.main_thread
        ops = np.flatnonzero(runs.in_order)
        times = np.append(runs.time[ops], np.iinfo(np.int64).max)
        bounds = (np.searchsorted(times, edge).tolist() for edge in (steps.start, steps.end))
        rows, free_from = [], 0
        for step, (first, last) in enumerate(zip(*bounds, strict=True)):
            if first == last:
                continue
            own = ops[first:last]
            is_marked = steps.marker[step] >= 0 or bool(steps.kinds)
            room = (steps.start[step], steps.end[step]) if is_marked else (free_from, times[last] - 1)
            start = min(times[first], self._widest(runs.event.item(own[0]), room)[0])
            end = min(max(runs.ended[own].max(), self._widest(runs.event.item(own[-1]), room)[1]), room[1])
            name = TRAINING_CALL if (runs.node[own] >= 0).any() else FORWARD_CALL
            name = steps.kinds[step] if steps.kinds else name
            rows.append((start, end, self._labels.code(Label("model", Kind.CALL, self._key, name=name))))
            free_from = end + 1
        start, end, label = (ints(row[column] for row in rows) for column in range(3))
        track = self._track_of[main] if main >= 0 else self._tracks.code(Track("steps", ANY_CPU, "host"))
        self._columns.append((np.full(len(rows), track), start, end, label, np.full(len(rows), NO_LINK)))

    def _widest(self, event: int, room: tuple[int, int]) -> tuple[int, int]:
        """The span of the outermost module or mark around an event that fits the room."""
        host, span = self._host, (room[1], room[0])
        while (
            event >= 0
            and host.activity[event] != Activity.STEP
            and room[0] <= host.start[event] <= host.end[event] <= room[1]
        ):
            span, event = (host.start.item(event), host.end.item(event)), self._tree.parent.item(event)
        return span

    def _op_label(self, text: str, graph_op: GraphOp, op: int) -> Label:
        return Label(text, Kind.OP, self._key, graph_op.name, graph_op.type, op, collective=graph_op.is_collective)
