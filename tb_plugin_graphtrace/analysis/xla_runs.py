"""Ties XLA's kernels to the Python call that launched them.

JAX returns from a call at once and runs its kernels later, and no id joins the two. But all kernels of one run share
a run id, and a device runs a program in the order of its launches: the third run of `jit_step` is the third `step()`.
"""

import re
from collections import defaultdict

import numpy as np

from ..model.columns import Ints, flags, group_rows, ints, min_by
from ..model.trace import NO_LINK, Kind, Trace
from .calls import Calls
from .nesting import nearest, within

_JAX_MODULE = re.compile(r"^(?:p?jit|pmap)_")


def _key(name: str) -> str:
    """A function's name, less what differs between Python's spelling and XLA's."""
    return re.sub(r"[\W_]+", "", name)


def tie_to_launches(trace: Trace, parent: Ints, kernels: Ints, calls: Calls) -> None:
    """Corrects `calls.root` and `calls.launched` for the XLA kernels that no chain leads to."""
    loose = np.flatnonzero((trace.kind[kernels] == Kind.XLA_OP) & (calls.root < 0))
    if not loose.size:
        return
    is_call = trace.of_kind(Kind.CALL)
    outermost = np.flatnonzero(is_call & (nearest(parent, is_call) < 0))
    launches: dict[str, list[int]] = defaultdict(list)
    for event in outermost[np.argsort(trace.start[outermost], kind="stable")].tolist():
        launches[_key(trace.labels[trace.label[event]].name)].append(event)

    carrier = _run_carriers(trace, kernels[loose])
    loose, carrier = loose[carrier >= 0], carrier[carrier >= 0]
    modules: dict[str, int] = {}
    module = ints(modules.setdefault(_key(_JAX_MODULE.sub("", each.module)), len(modules)) for each in trace.labels)
    device = np.where(trace.on_device[carrier], trace.track[carrier], -1)
    examples, run = group_rows(module[trace.label[carrier]], device, trace.link[carrier])
    began = min_by(run, trace.start[carrier], len(examples))
    queues: dict[tuple[int, int], list[int]] = defaultdict(list)
    for index in np.argsort(began, kind="stable").tolist():
        queues[module[trace.label[carrier[examples[index]]]], device[examples[index]]].append(index)

    root, names = np.full(len(examples), -1), list(modules)
    for (module_number, _), runs in queues.items():
        waiting = launches.get(names[module_number], [])
        # Surplus runs were launched before the trace began; surplus launches had not run when it ended.
        for index, launch in zip(runs[max(len(runs) - len(waiting), 0) :], waiting, strict=False):
            root[index] = launch
    calls.root[loose] = root[run]
    calls.launched[loose] = np.where(root >= 0, trace.start[root], began)[run]


def _run_carriers(trace: Trace, events: Ints) -> Ints:
    """The event that holds each kernel's run id: itself on a CPU, its program's on a TPU, else -1."""
    carrier = np.where(trace.on_device[events], -1, events)
    programs = np.flatnonzero(trace.of_kind(Kind.XLA_RUN))
    for track in np.unique(trace.track[programs]).tolist():
        runs = programs[trace.track[programs] == track]
        here = flags(each.device == trace.tracks[track].device for each in trace.tracks)[trace.track[events]]
        found = within(trace.start[runs], trace.end[runs], trace.start[events[here]])
        carrier[here] = np.where(found >= 0, runs[found], -1)
    # TensorFlow waits for each run, and gives them all the id -1.
    return np.where(np.isin(trace.link[carrier], (NO_LINK, -1)), -1, carrier)
