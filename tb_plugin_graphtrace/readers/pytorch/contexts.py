"""The modules and annotations around each op, and the forward op that each backward op is the gradient of."""

import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...frameworks.pytorch import scopes
from ...frameworks.pytorch.events import What, module_of, region_scope
from ...frameworks.pytorch.scopes import ANNOTATION, COMPILED
from ...join.nesting import nearest, within
from ...model.coded import Codebook, Coded
from ...model.columns import Ints, flags, group_rows, ints, lookup, max_by
from .events import NONE
from .ops import Found
from .steps import Steps

_MAX_DEPTH = 64
_LONGEST_NAME = 80


class Layer(NamedTuple):
    name: str
    type: str

    @property
    def is_module(self) -> bool:
        return self.type not in scopes.NO_MODULES


Path = tuple[Layer, ...]
# What the event of a module's call stands for, by its name, where the name alone does not say.
KnownModules = Mapping[str, Path]


def paths_of_ops(found: Found, steps: Steps, modules: KnownModules) -> Coded[Path]:
    """Within an autograd node, only a module that runs its forward pass again gives a path."""
    host = found.host
    is_region = host.are(What.REGION) & flags(map(region_scope, host.names))[host.name]
    is_scope = (host.are(What.MODULE, What.ANNOTATION) | is_region) & ~found.is_hidden
    events = np.flatnonzero(is_scope)
    outer = nearest(found.parent, is_scope | host.are(What.NODE))
    in_node = nearest(found.parent, host.are(What.NODE), events) >= 0
    layers = _layers(found, steps, events, modules)

    book: Codebook[Path] = Codebook()
    book.code(())
    paths: list[Path] = [()]
    known: dict[tuple[int, int, bool], int] = {}
    first_seen: dict[int, Path] = {}
    code_of: dict[int, int] = {}  # by event
    order = np.argsort(in_node, kind="stable")
    columns = (column[order].tolist() for column in (events, outer[events], host.name[events], in_node))
    for event, around, name, is_backward in zip(*columns, strict=True):
        key = code_of.get(around, 0), name, is_backward
        if key not in known:
            path = _extended(paths[key[0]], layers[name], is_backward, first_seen.get(name))
            first_seen.setdefault(name, path)
            known[key] = book.code(path)
            if known[key] == len(paths):
                paths.append(path)
        code_of[event] = known[key]
    codes = np.zeros(len(host) + 1, np.int32)
    codes[ints(code_of)] = ints(code_of.values())
    event = found.ran.event
    return Coded(codes[np.where(np.append(is_scope, True)[event], event, np.append(outer, -1)[event])], _tidied(paths))


def _extended(path: Path, own: Path, is_backward: bool, seen_as: Path | None) -> Path:
    if len(path) > _MAX_DEPTH or (is_backward and not own[-1].is_module):
        return path
    if is_backward and seen_as:
        return seen_as
    if own[-1].type == COMPILED:  # After a graph break, the rest of the function is a region inside the first.
        path = tuple(each for each in path if each.type != COMPILED)
    return path + own


def _layers(found: Found, steps: Steps, events: Ints, modules: KnownModules) -> dict[int, Path]:
    """By the name of the event."""
    host = found.host
    step = within(steps.start, steps.end, host.end[events] - 1)
    examples, _ = group_rows(host.name[events], step + 1)
    in_steps = np.bincount(host.name[events[examples]], minlength=len(host.names))
    layers: dict[int, Path] = {}
    for event in events[np.unique(host.name[events], return_index=True)[1]].tolist():
        code, text = host.name.item(event), host.name_of(event)
        if host.what[event] == What.MODULE:
            layers[code] = modules.get(text) or (Layer(*module_of(text)),)
        elif host.what[event] == What.REGION:
            layers[code] = (Layer(region_scope(text) or "", COMPILED),)
        else:
            # "batch 17" is the same place as "batch 18".
            is_counted = in_steps[code] == 1 and len(steps.start) > 1
            layers[code] = (Layer(re.sub(r"[\s#:_=-]*\d+", "", text) if is_counted else text, ANNOTATION),)
    return layers


def _tidied(paths: list[Path]) -> list[Path]:
    """Annotations around all the modules, such as "forward", are no layers of the model."""
    firsts = ((path, next((at for at, each in enumerate(path) if each.is_module), None)) for path in paths)
    around = _shared_start([path[:first] for path, first in firsts if first is not None])
    tidied = []
    for path in paths:
        own = [each._replace(name=_spelled(each.name)) for each in path[len(_shared_start([path, around])) :]]
        if own and own[0].name in scopes.PHASES:
            own[0] = own[0]._replace(name=f"{own[0].name}_")
        tidied.append(tuple(own))
    return tidied


def _shared_start(paths: list[Path]) -> Path:
    """Numbers do not count, since a server may name each round for the size of its batch."""

    def agree(layers: Path) -> bool:
        return len({(re.sub(r"\d+", "", each.name), each.type) for each in layers}) == 1

    columns = itertools.takewhile(agree, zip(*paths, strict=False))
    return tuple(layers[0] for layers in columns)


def _spelled(name: str) -> str:
    return name.strip("# ").replace("/", "|")[:_LONGEST_NAME] or "unnamed"


def forward_ops(found: Found) -> Ints:
    """By op, the one that it is the gradient of, or -1.

    An op notes the number that the next autograd node will get, so the last to note a number is the one that made it.
    A node that only stores a weight's gradient has no number, and runs right after the node that worked it out.
    """
    host, ran = found.host, found.ran
    is_node = host.are(What.NODE)
    if not is_node.any() or not len(ran):
        return np.full(len(ran), -1)
    # The engine writes its own event around each node's. A checkpoint's nodes lie in another, and count by themselves.
    around = nearest(found.parent, is_node)
    is_first = is_node & ~((found.parent >= 0) & is_node[found.parent])
    nodes = np.flatnonzero(is_first)
    is_own = (found.parent >= 0) & is_first[found.parent]
    # In an execution trace only the node's own event has the number.
    own = np.flatnonzero(is_own & ~host.are(What.OP))
    sequence = max_by(found.parent[own], host.sequence[own] + 1, len(host))
    sequence = np.where(host.sequence != NONE, host.sequence, sequence - 1)[nodes]
    makers = np.flatnonzero((host.sequence != NONE) & ~is_node & ~is_own)
    makers = makers[np.argsort(-host.start[makers], kind="stable")]
    maker = lookup(2 * host.sequence[makers] + (around[makers] >= 0), makers, 2 * sequence + (around[nodes] >= 0))
    # A compiled function is no op itself, but the region in it is.
    inside = np.minimum(np.searchsorted(ran.time, host.start[maker]), len(ran) - 1)
    is_holder = (found.op_of_event[maker] < 0) & (ran.time[inside] < host.end[maker])
    partner = np.where(maker < 0, -1, np.where(is_holder, inside, found.op_of_event[maker]))
    in_cpp = flags("CppNode" in name for name in host.names)[host.name[nodes]] & (maker >= 0)
    in_cpp[in_cpp] = host.are(What.OP)[maker[in_cpp]]
    partner[in_cpp] = _custom_ops_at(found, maker[in_cpp], makers[::-1])
    numbered = np.maximum.accumulate(np.where(sequence != NONE, np.arange(len(nodes)), 0))
    of_event = np.full(len(host) + 1, -1)
    of_event[nodes] = partner[numbered]
    inner = np.flatnonzero(is_node & ~is_first)
    of_event[inner] = of_event[nearest(found.parent, is_first, inner)]
    return of_event[ran.node]


def _custom_ops_at(found: Found, noted: Ints, notes: Ints) -> Ints:
    """A C++ autograd function may note no number, and its op then lies between the last event that did and the next.

    Of several custom ops there, it is the one in which that next event ran, or else unknown.
    """
    host, ran = found.host, found.ran
    is_silent = host.are(What.CUSTOM) & (host.sequence == NONE)
    custom = np.flatnonzero(np.append(is_silent, False)[ran.event] & (ran.kernel < 0) & (ran.node < 0))
    after = np.append(notes, -1)[np.searchsorted(host.start[notes], host.start[noted], "right")]
    following = np.where(after >= 0, host.start[after], np.iinfo(np.int64).max)
    made_only_one = host.sequence[after] == host.sequence[noted] + 1
    begun = np.searchsorted(ran.time[custom], following, "right")
    count = begun - np.searchsorted(np.sort(ran.ended[custom]), host.end[noted])
    last = np.append(custom, -1)[begun - 1]
    return np.where((count == 1) | ((count > 1) & made_only_one & (ran.ended[last] > following)), last, -1)
