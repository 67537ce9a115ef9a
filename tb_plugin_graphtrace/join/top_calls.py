"""The calls and eager ops that a program made itself, from which its steps are found."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ..frameworks.base import framework_named
from ..model.coded import Coded, coded
from ..model.columns import Floats, Ints, Mask, factorize, flags, max_by, sum_by
from ..model.names import scope_of
from ..model.ops import Trait
from ..model.trace import Kind, Label, Trace
from .calls import Calls, function_of
from .nesting import nearest, within

# Gradients that take this share of a call are recorded in every call, so a call without them does not train.
_SURE_GRADIENT_SHARE = 0.1


@dataclass(frozen=True)
class Callee:
    """A function, as far as steps go. Its retraced copies are one, but a copy that does not train is another."""

    title: str
    trains: bool = False
    is_eager_op: bool = False
    number: int = 0  # tells apart those that the trace does not name


@dataclass(frozen=True, eq=False)
class TopCalls:
    """Columns, in order of start."""

    start: Ints
    end: Ints
    track: Ints
    callee: Coded[Callee]
    copy: Ints  # tells apart the traced copies of a function
    work: Ints  # kernel time

    @property
    def is_eager_op(self) -> Mask:
        return self.callee.passing(lambda callee: callee.is_eager_op)


def find_top_calls(trace: Trace, parent: Ints, kernels: Ints, work: Ints, calls: Calls) -> TopCalls:
    is_call = trace.of_kind(Kind.CALL, Kind.EAGER_OP)
    is_top = is_call & (nearest(parent, is_call | trace.of_kind(Kind.ITERATOR, Kind.DATA_CALL, Kind.EXECUTOR)) < 0)
    # A session, a worker or a server shows only the executor's side of a call.
    roots, root = factorize(calls.root + 1)
    roots = roots - 1
    is_bare = (roots >= 0) & trace.of_kind(Kind.FUNCTION_RUN, Kind.EXECUTOR)[roots]
    # Beside calls from Python, what other threads run by themselves serves those, as by fetching their input.
    if (callers := trace.track[is_top & trace.of_kind(Kind.CALL)]).size:
        is_bare &= np.isin(trace.track[roots], callers)
    events = np.append(np.flatnonzero(is_top), roots[is_bare])
    end = trace.end[events]
    if is_bare.any():
        bare = slice(len(events) - int(is_bare.sum()), None)
        end[bare] = np.maximum(end[bare], max_by(root, trace.finish[kernels], len(roots))[is_bare])
    order = np.argsort(trace.start[events], kind="stable")
    events, end = events[order], end[order]

    call = within(trace.start[events], end, calls.launched) + 1
    done = sum_by(call, work, len(events) + 1)[1:]
    is_own = (call > 0) & (calls.root >= 0) & (trace.track[calls.root] == np.append(-1, trace.track[events])[call])
    titles, numbers, copies = _identities(trace, events, np.where(is_own, call - 1, -1), calls)
    is_eager_op = trace.kind[events] == Kind.EAGER_OP
    gradients = sum_by(call, work * _gradient_labels(trace)[trace.label[kernels]], len(events) + 1)[1:]
    trains = _trains(copies.codes, gradients, done) & ~is_eager_op
    callees = coded(map(Callee, titles, trains.tolist(), is_eager_op.tolist(), numbers))
    return TopCalls(trace.start[events], end, trace.track[events], callees, copies.codes, done.astype(np.int64))


def _identities(trace: Trace, events: Ints, call: Ints, calls: Calls) -> tuple[list[str], list[int], Coded[Hashable]]:
    """Each call's title and number, and which traced copy of its function ran."""
    names_copy = flags(site.function.kind in ("named", "unnamed") and not site.folding for site in calls.sites)
    site = max_by(call + 1, np.where(names_copy, np.arange(1, len(names_copy) + 1), 0)[calls.site], len(events) + 1)
    titles: list[str] = []
    numbers: list[int] = []
    copies: list[Hashable] = []
    for event, own_site in zip(events.tolist(), site[1:].tolist(), strict=True):
        label = trace.labels[trace.label[event]]
        title = function_of("named", label.name, label).title
        function = calls.sites[own_site - 1].function if own_site else None
        titles.append(title or label.text)
        numbers.append(0 if title or function is None else function.number)
        copies.append((titles[-1], numbers[-1], function and function.name))
    return titles, numbers, coded(copies)


def _trains(copy: Ints, gradients: Floats, work: Floats) -> Mask:
    """A copy trains if any of its calls does, since the profiler skips cheap gradients in most."""
    size = int(copy.max(initial=0)) + 1
    has_gradients = gradients > 0
    share = sum_by(copy, gradients, size) / np.maximum(sum_by(copy, work * has_gradients, size), 1)
    trains: Mask = np.where(share[copy] >= _SURE_GRADIENT_SHARE, has_gradients | (work == 0), share[copy] > 0)
    return trains


def _gradient_labels(trace: Trace) -> Mask:
    def is_backward(framework: str, scope: str) -> bool:
        return framework_named(framework).read_scope(scope).phase == "backward"

    programs = {
        key: any(is_backward(graph.framework, scope) for scope in graph.ops.scope.values)
        for key, graph in trace.programs.items()
    }

    def in_program(label: Label) -> bool:
        return label.program is not None and programs.get(label.program, False)

    scopes = coded((label.framework, scope_of(label.origin or label.name)) for label in trace.labels)
    types = coded((label.framework, label.type) for label in trace.labels)
    updates = types.passing(lambda each: framework_named(each[0]).traits(each[1]) & Trait.UPDATES_WEIGHTS)
    return scopes.passing(lambda each: is_backward(*each)) | updates | flags(map(in_program, trace.labels))
