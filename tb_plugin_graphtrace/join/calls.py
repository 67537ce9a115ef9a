"""Finds the call that ran each kernel, and when that call was made.

An op runs on some worker thread, far from the Python line that asked for it. The way back is a chain of events:

    OP "product"  in  EXECUTOR with link 7  →  FUNCTION_RUN with link 7  in  CALL "train"

A GPU kernel joins the chain at its launch. A call that was not inlined adds a link, and its name goes before the names
of its ops. Where the chain is broken or names no function, calls that ran the same ops count as one function.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..frameworks.base import framework_named
from ..model.columns import Ints, factorize, group_rows, ints, max_by, min_by
from ..model.lean import Column, Computed, gathered, looked_up, narrowest, renumbered, uniform
from ..model.trace import SHARED_LINK, Kind, Label, Trace
from .launches import launches_of
from .nesting import nearest

_CONTEXTS = (Kind.EXECUTOR, Kind.FUNCTION_RUN, Kind.ASYNC_OP, Kind.CALL, Kind.EAGER_OP, Kind.DATA_CALL, Kind.ITERATOR)
_MAX_LINKS = 256
# The share of a call's ops that another must have run for both to be one function. Cheap ops come and go.
_SAME_FUNCTION = 0.8

FunctionKind = Literal["named", "unnamed", "data", "eager", "unknown"]


class Function(NamedTuple):
    kind: FunctionKind
    name: str = ""  # the runtime's
    number: int = 0  # tells apart those with no name
    title: str = ""  # the user's
    framework: str = ""
    stage: str = ""  # the type of the input stage in whose event it ran, if any


def function_of(kind: FunctionKind, name: str, label: Label) -> Function:
    """The function that an event with this label stands for."""
    return Function(kind, name, title=framework_named(label.framework).function_name(name), framework=label.framework)


class Site(NamedTuple):
    function: Function
    path: tuple[str, ...] = ()  # the calls, outermost first, that were not inlined
    folding: bool = False


@dataclass(frozen=True)
class Calls:
    sites: list[Site]
    # Per kernel:
    site: Ints
    root: Ints  # the event at the end of its chain, or -1
    launched: Column  # when that event began; else when the kernel was launched, or began


def find_calls(trace: Trace, parent: Ints, kernels: Ints) -> Calls:
    on_host = launches_of(trace, kernels)
    if trace.of_kind(*_CONTEXTS).any():
        sites, site, root = _chained(trace, _contexts(trace, parent), kernels, on_host)
    else:
        sites = [Site(Function("unknown"))]
        site, root = np.zeros(len(kernels), np.int8), uniform(len(kernels), np.int32(-1))
    own = on_host if on_host is kernels else np.where(on_host >= 0, on_host, kernels)
    launcher = Computed(len(kernels), lambda at: np.where(root[at] >= 0, root[at], own[at]))
    return Calls(sites, site, root, looked_up(trace.start, launcher))


def _chained(trace: Trace, context: Ints, kernels: Ints, on_host: Ints) -> tuple[list[Site], Ints, Ints]:
    """Gives the sites, and each kernel's site and root."""
    # Iterators and eager ops are rows by themselves, whatever is around them.
    has_chain = (on_host >= 0) & ~gathered(trace.of_kind(Kind.ITERATOR, Kind.EAGER_OP), kernels)
    anchors, anchor = factorize(
        Computed(len(kernels), lambda at: np.where(has_chain[at], context.take(on_host[at]), -1)).stored(np.int32)
    )
    chains = [_follow(trace, context, event) for event in anchors.tolist()]
    numbers = _number_unnamed(trace, context, chains, anchor, looked_up(trace.label, kernels))
    sites: dict[Site, int] = {}
    site = ints(
        sites.setdefault(each._replace(function=each.function._replace(number=numbers.get(root, 0))), len(sites))
        for root, each in chains
    )
    site = gathered(site.astype(narrowest(len(sites))), anchor)
    root = renumbered(anchor, ints(root for root, _ in chains))
    _adopt_last_ops(trace, context, kernels, site, root)
    return list(sites), site, root


def _adopt_last_ops(trace: Trace, context: Ints, kernels: Ints, site: Ints, root: Ints) -> None:
    """An executor's event may still be open when the profiler stops, and is then lost while its ops are not.

    They belong to the latest call of the function that ran the longest of them before.
    """
    executors = np.flatnonzero(trace.of_kind(Kind.EXECUTOR))
    if not executors.size:
        return
    lone = np.flatnonzero(gathered(trace.of_kind(Kind.OP) & (context < 0) & ~trace.on_device, kernels))
    track = trace.track[kernels[lone]]
    last_executor = max_by(trace.track[executors], executors, len(trace.tracks))
    for each in np.unique(track).tolist():
        own = lone[(track == each) & (kernels[lone] > last_executor[each])]
        if not own.size:
            continue
        longest = kernels[own[trace.duration[kernels[own]].argmax()]]
        earlier = np.flatnonzero(gathered(trace.label == trace.label[longest], kernels) & (root >= 0))
        if earlier.size:
            model = earlier[trace.start[kernels[earlier]].argmax()]
            calls = np.flatnonzero((trace.label == trace.label[root[model]]) & (trace.start <= trace.start[longest]))
            if calls.size:
                site[own], root[own] = site[model], calls[trace.start[calls].argmax()]


def _contexts(trace: Trace, parent: Ints) -> Ints:
    """The next event in each event's chain, or -1. In an executor, that is the first event with the executor's id."""
    context = nearest(parent, trace.of_kind(*_CONTEXTS))
    events, links = trace.links_of(Kind.DATA_CALL, Kind.FUNCTION_RUN, Kind.EXECUTOR)
    if not events.size:
        return context
    events, links = events[links != SHARED_LINK], links[links != SHARED_LINK]
    is_new = np.diff(links, prepend=SHARED_LINK) != 0  # Thousands in a row may have one link, and need no sorting.
    ids, run = factorize(links[is_new])
    run = run[np.cumsum(is_new) - 1]
    start = trace.start[events]
    is_first = start == min_by(run, start, len(ids))[run]
    first = min_by(run[is_first], events[is_first], len(ids))
    is_executor = trace.kind[events] == Kind.EXECUTOR
    run_of = np.arange(len(trace.start) + 1, dtype=np.int32)
    run_of[events[is_executor]], run_of[-1] = first[run[is_executor]], -1
    return renumbered(context, run_of)


def _follow(trace: Trace, context: Ints, event: int) -> tuple[int, Site]:
    path: list[str] = []
    root, function, folding, began_run = -1, Function("unknown"), False, False
    for _ in range(_MAX_LINKS):
        if event < 0:
            break
        label = trace.labels[trace.label[event]]
        if label.kind in (Kind.DATA_CALL, Kind.ITERATOR):
            function = function_of("data", "", label)._replace(stage=_stage_around(trace, context, event))
            return event, Site(function, tuple(path), folding)
        if label.kind == Kind.EAGER_OP:
            return event, Site(function_of("eager", "", label), (), folding)
        if label.kind == Kind.CALL:
            return event, Site(function_of("named", label.name, label), tuple(path), folding)
        if label.kind == Kind.ASYNC_OP:
            if began_run:
                path.insert(0, label.name)
        elif trace.link[event] == SHARED_LINK:
            folding = True
        else:
            root, function = event, function_of("named" if label.name else "unnamed", label.name, label)
        began_run = label.kind != Kind.ASYNC_OP
        event = int(context[event])
    return root, Site(function, tuple(path), folding)


def _stage_label(trace: Trace, context: Ints, event: int) -> Label | None:
    around = event if trace.kind[event] == Kind.ITERATOR else int(context[event])
    return trace.labels[trace.label[around]] if around >= 0 and trace.kind[around] == Kind.ITERATOR else None


def _stage_around(trace: Trace, context: Ints, event: int) -> str:
    label = _stage_label(trace, context, event)
    return "" if label is None else framework_named(label.framework).read_stage(label.text).type


def _number_unnamed(
    trace: Trace, context: Ints, chains: list[tuple[int, Site]], anchor: Ints, label: Column
) -> dict[int, int]:
    """Gives one number to root events that ran much the same ops."""
    nameless = {root: site.function.kind for root, site in chains if site.function.kind in ("unnamed", "data")}
    roots = ints(root if root in nameless else -1 for root, _ in chains)
    root, chosen = looked_up(roots, anchor), np.flatnonzero(gathered(roots >= 0, anchor))
    pairs = chosen[group_rows(root[chosen], label[chosen])[0]]
    ops: dict[int, set[int]] = {}
    for event, each in zip(root[pairs].tolist(), label[pairs].tolist(), strict=True):
        ops.setdefault(event, set()).add(each)

    functions: list[tuple[tuple[str, str], set[int]]] = []
    known: dict[tuple[tuple[str, str], frozenset[int]], int] = {}
    numbers = {}
    for event in sorted(ops, key=lambda event: (-len(ops[event]), trace.start[event])):
        # Two input functions may have the same ops, but each runs in its own iterator.
        stage = _stage_label(trace, context, event)
        stage_name = "" if stage is None else framework_named(stage.framework).written_name(stage.text)
        place, ran = (str(nameless[event]), stage_name), frozenset(ops[event])
        if (place, ran) not in known:
            alike = (
                i
                for i, (at, seen) in enumerate(functions)
                if at == place and len(ran & seen) >= _SAME_FUNCTION * len(ran)
            )
            number = known[place, ran] = next(alike, len(functions))
            if number == len(functions):
                functions.append((place, set()))
            functions[number][1].update(ran)
        numbers[event] = known[place, ran] + 1
    return numbers
