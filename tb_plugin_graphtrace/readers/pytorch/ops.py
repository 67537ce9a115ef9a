"""Picks the ops among the events, and the op that launched each kernel.

An op is an outermost aten call, a compiled kernel, a collective, or other code that may hold such ops: a compiled
region, a custom op or an autograd.Function. A kernel that no op launched, or that a compiled region launched or
replayed, is an op by itself.
"""

from dataclasses import dataclass

import numpy as np

from ...frameworks.pytorch.events import NODE_PREFIX, What, op_type
from ...join.nesting import nearest
from ...model.coded import Codebook, Coded
from ...model.columns import Ints, Mask, flags, ints, lookup, mask_of
from ...model.names import kernel_function
from .events import NONE, Events, nested

# The clocks of the driver and of PyTorch drift apart by less than this.
_DRIFT_NS = 200_000
_LONGEST_TYPE = 100


@dataclass(frozen=True, eq=False)
class Ran:
    """Columns with one entry per run of an op, in order of time."""

    event: Ints  # its own; for a kernel by itself, its launch or -1
    kernel: Ints  # -1 unless it is a kernel by itself
    type: Coded[str]
    time: Ints
    ended: Ints  # of its event, if it has one
    node: Ints  # the autograd node that it ran in, or -1
    # Whether it is in the program's own order: on the main thread or autograd's, and not on one that runs beside them.
    in_order: Mask
    by_name: Mask  # whether it would be an op with no kernel recorded, as in an execution trace

    def __len__(self) -> int:
        return len(self.event)


@dataclass(frozen=True, eq=False)
class Found:
    host: Events
    parent: Ints
    is_hidden: Mask  # by event: it is a part of an op, a fetch or a compilation
    main_thread: int
    ran: Ran
    op_of_event: Ints  # the op that it is, or the innermost around it; else -1
    # By kernel:
    launch: Ints  # an event or -1
    caller: Ints  # its launch, or the event that its id names, or -1
    op_of_kernel: Ints


def find_ops(host: Events, kernels: Events, has_annotations: bool) -> Found:
    host, parent = nested(host)
    _settle_nodes(host)
    is_closed = host.are(What.OP, What.FETCH, What.COMPILE) | _runs_by_itself(host, parent)
    closed = nearest(parent, is_closed)
    is_hidden = closed >= 0
    launch = _launches(host, kernels)
    caller = _callers(host, kernels, launch)

    by_name = ~is_hidden & _are_ops(host, parent, is_hidden)
    launching = _innermost(parent, ~is_hidden & ~host.are(What.RUNTIME), caller)
    is_op = by_name | (mask_of(launching[launching >= 0], len(host)) & host.are(What.UNKNOWN))
    if not has_annotations:
        host.what[host.are(What.UNKNOWN) & ~is_op] = What.ANNOTATION
    owner = _innermost(parent, is_op | (is_closed & ~is_hidden), caller)
    is_alone = np.append(host.are(What.REGION), True)[owner]
    if (caller >= 0).any() or is_op.any():  # The others were launched before the trace began.
        is_alone &= caller >= 0

    main_thread = _main_thread(host, is_op)
    ran = _ran(host, parent, kernels, np.flatnonzero(is_op), np.flatnonzero(is_alone), caller, by_name, main_thread)
    position = np.full(len(host) + 1, -1, np.int32)
    position[ran.event[ran.kernel < 0]] = np.flatnonzero(ran.kernel < 0)
    op_of_event = position[np.where(is_op, np.arange(len(host)), nearest(parent, is_op))]
    op_of_kernel = position[owner]
    op_of_kernel[ran.kernel[ran.kernel >= 0]] = np.flatnonzero(ran.kernel >= 0)
    return Found(host, parent, is_hidden, main_thread, ran, op_of_event, launch, caller, op_of_kernel)


def _settle_nodes(host: Events) -> None:
    """In early releases nothing was written around a node, and its name had no number."""
    if not any(name.startswith(NODE_PREFIX) for name in host.names):
        host.what[flags(name.endswith("Backward") for name in host.names)[host.name] & host.are(What.UNKNOWN)] = (
            What.NODE
        )


def _runs_by_itself(host: Events, parent: Ints) -> Mask:
    """A collective on one of gloo's threads. What it calls there comes in no fixed order."""
    is_backends: Mask = flags("::" not in name for name in host.names)[host.name] & (parent < 0)
    return host.are(What.COLLECTIVE) & is_backends


def _are_ops(host: Events, parent: Ints, is_hidden: Mask) -> Mask:
    is_collective, is_region = host.are(What.COLLECTIVE), host.are(What.REGION) & ~is_hidden
    around_regions = nearest(parent, is_region, np.flatnonzero(is_region))
    are_ops: Mask = (
        host.are(What.OP, What.CUSTOM)
        | (host.are(What.UNKNOWN) & (host.sequence != NONE))
        | (is_collective & (nearest(parent, is_collective) < 0))
        | (is_region & ~mask_of(around_regions[around_regions >= 0], len(host)))
    )
    return are_ops


def _innermost(parent: Ints, wanted: Mask, events: Ints) -> Ints:
    """Each event if it is wanted, or else the innermost wanted one around it; -1 stays."""
    found, known = np.full(len(events), -1), np.flatnonzero(events >= 0)
    found[known] = np.where(wanted[events[known]], events[known], nearest(parent, wanted, events[known]))
    return found


def _launch_ids(events: Events) -> Ints:
    """Older traces from ROCm have the correlation only as the external id."""
    return np.where(events.correlation == NONE, events.external, events.correlation)


def _launches(host: Events, kernels: Events) -> Ints:
    calls = np.flatnonzero(host.are(What.RUNTIME) & (_launch_ids(host) > 0))
    calls = calls[(host.correlation[calls] != NONE) | (kernels.correlation == NONE).all()]
    return lookup(_launch_ids(host)[calls], calls, _launch_ids(kernels))


def _callers(host: Events, kernels: Events, launch: Ints) -> Ints:
    """The op that a kernel's external id names, if that can be true. Otherwise its launch, whose place decides."""
    # In some releases, a kernel's external id only repeats its correlation.
    if not len(host) or 2 * (kernels.external == _launch_ids(kernels)).sum() > len(kernels):
        return launch
    may_launch = host.are(What.OP, What.CUSTOM, What.UNKNOWN, What.COLLECTIVE)
    ops = np.flatnonzero(may_launch & (host.external > 0))
    named = lookup(
        host.external[ops],
        ops,
        np.where((kernels.external > 0) | (launch < 0), kernels.external, host.external[launch]),
    )
    launched = np.where(launch >= 0, host.start[launch], kernels.start)
    fits = (launched >= host.start[named] - _DRIFT_NS) & ((launch < 0) | (launched <= host.end[named] + _DRIFT_NS))
    return np.where((named >= 0) & fits, named, launch)


def _main_thread(host: Events, is_op: Mask) -> int:
    """The one that marks steps or runs the optimizer, else the one that begins to call ops, unless it soon stops."""
    for telling in (host.are(What.STEP), host.are(What.OPTIMIZER)):
        if telling.any():
            return int(np.bincount(host.thread[telling]).argmax())
    calls = is_op if is_op.any() else host.are(What.RUNTIME)
    if not calls.any():
        return NONE
    counts = np.bincount(host.thread[calls])
    busy = np.flatnonzero(calls & (10 * np.append(counts, 0)[np.minimum(host.thread, len(counts))] >= counts.max()))
    return int(host.thread[busy[host.start[busy].argmin()]])


def _kernel_type(name: str) -> str:
    return kernel_function(name)[:_LONGEST_TYPE]


def _ran(
    host: Events, parent: Ints, kernels: Events, events: Ints, alone: Ints, caller: Ints, by_name: Mask, main: int
) -> Ran:
    book: Codebook[str] = Codebook()
    types = np.full(len(host.names), -1, np.int32)
    for names, spell in ((host.name[events], op_type), (kernels.name[alone], _kernel_type)):
        distinct = np.unique(names)
        types[distinct] = ints(book.code(spell(host.names[name])) for name in distinct.tolist())
    event, kernel = np.append(events, caller[alone]), np.append(np.full(len(events), -1), alone)
    began = np.append(host.start[events], kernels.start[alone])
    time = np.where(event >= 0, np.append(host.start, 0)[event], began)
    # The kernels of one CUDA graph share a launch.
    order = np.lexsort((began, kernel >= 0, time))
    event, kernel = event[order], kernel[order]
    # A custom backward's own event lies inside the engine's, and a compiled one's too.
    node = _innermost(parent, host.are(What.NODE), event)
    thread = np.append(host.thread, main)[event]
    return Ran(
        event=event,
        kernel=kernel,
        type=Coded(types[np.append(host.name[events], kernels.name[alone])[order]], book.values),
        time=time[order],
        ended=np.where(event >= 0, np.append(host.end, 0)[event], np.append(kernels.end, 0)[kernel]),
        node=node,
        in_order=(thread == main) | (node >= 0) | (kernel >= 0),
        by_name=np.append(by_name, False)[event] & (kernel < 0),
    )
