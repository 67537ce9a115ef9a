"""The graph of a step: an op for each place, and edges where an execution trace gives them."""

import dataclasses
from collections import defaultdict

import numpy as np

from ...frameworks.pytorch import FRAMEWORK, scopes
from ...frameworks.pytorch.events import KEY
from ...frameworks.pytorch.products import PRODUCTS
from ...model.code import Stack
from ...model.columns import flags, group_rows
from ...model.edges import CONTROL_PORT, EdgeKind, Input
from ...model.graph import Graph
from ...model.graph_draft import GraphDraft
from ...model.layers import ConfiguredLayer, LayerConfig
from ...model.names import UniqueNames, scope_of, without_number
from .dataflow import Dataflow, Outside, Source
from .facts import PlaceFacts, StepFacts
from .kineto import Detail, Profile
from .ops import Found
from .places import Place, Places
from .stacks import Frames, stack_in_text

_NOT_RECORDED = Input(-1, 0, "(not in the execution trace)")
_HIDDEN = Input(-1, 0, "(from compiled or custom code, or from before the step)")
_MOST_SHAPES = 32


def step_graph(profile: Profile, found: Found, places: Places, flow: Dataflow | None) -> Graph:
    draft = GraphDraft()
    for place in places.places:
        draft.add_op(place.name, place.type)
    outside = [] if flow is None else _add_edges(draft, places.places, flow)
    facts = _place_facts(profile, found, places, flow)
    graph = draft.finish("step", KEY, "ops of the trace", FRAMEWORK.traits, StepFacts(facts, outside))
    return dataclasses.replace(
        graph,
        op_ids={op: op for op in range(len(places.places))},
        from_trace=True,
        has_edges=flow is not None,
        has_shapes=flow is not None or any(each.details for each in facts),
    )


def layer_config(places: list[Place]) -> LayerConfig | None:
    """A loss is left out, to be known by its name."""
    layers: dict[str, str] = {}
    for path in dict.fromkeys(place.path for place in places):
        for depth, layer in enumerate(path, 1):
            if depth == 1 and scopes.scope_kind(without_number(layer.name)) == "loss":
                break
            layers.setdefault("/".join(each.name for each in path[:depth]), layer.type)
    listed = [ConfiguredLayer(path, kind, may_be_model=kind not in scopes.NO_MODULES) for path, kind in layers.items()]
    return LayerConfig(KEY, listed) if listed else None


def _add_edges(draft: GraphDraft, places: list[Place], flow: Dataflow) -> list[Outside]:
    """Gives the tensors from outside the step that became ops."""
    op_of = {place.described: op for op, place in reversed(list(enumerate(places)))}
    names = UniqueNames([*draft.names, *map(scope_of, draft.names)])
    added: dict[int, int] = {}

    def producer(source: Source) -> Input:
        if source.op >= 0:
            return Input(op_of[source.op], source.port) if source.op in op_of else _NOT_RECORDED
        tensor = flow.outside[-1 - source.op]
        if tensor.is_hidden and not tensor.is_variable:
            return _HIDDEN
        if source.op not in added:
            name = tensor.given_name or f"{tensor.scope}/{_short_name(tensor)}".lstrip("/")
            if tensor.is_variable:
                added[source.op] = draft.add_op(names.take(name), "Variable", "variable")
            else:
                added[source.op] = draft.add_op(names.take("input"), "Input", "placeholder")
        return Input(added[source.op], 0)

    for op, place in enumerate(places):
        for given in map(producer, flow.ops[place.described].inputs) if place.described >= 0 else [_NOT_RECORDED]:
            draft.add_edge(op, given)
        for holder in op_of.keys() & (flow.ops[place.described].after if place.described >= 0 else ()):
            draft.add_edge(op, Input(op_of[holder], CONTROL_PORT), EdgeKind.CONTROL)
    return [flow.outside[-1 - each] for each in added]


def _short_name(tensor: Outside) -> str:
    if tensor.argument in ("", "self", "other", "input"):
        return "state" if tensor.scope.startswith(scopes.OPTIMIZER) else "variable"
    return tensor.argument


def _place_facts(profile: Profile, found: Found, places: Places, flow: Dataflow | None) -> list[PlaceFacts]:
    host, ran, frames = found.host, found.ran, Frames(profile.frames)
    details = _details(profile, found, places)
    is_product = flags(name in PRODUCTS for name in host.names)[host.name]
    inner_products = np.flatnonzero(is_product & found.is_hidden)
    inner_products = inner_products[
        np.isin(found.op_of_event[inner_products], [each.example for each in places.places])
    ]
    products: dict[int, list[int]] = defaultdict(list)
    for event in inner_products.tolist():
        own = products[found.op_of_event.item(event)]
        if not own or host.start[event] >= host.end[own[-1]]:
            own.append(event)

    stacks: dict[str, Stack] = {}
    of_optimizer = {
        scope_of(place.name): flow.ops[place.described].stack
        for place in places.places
        if flow and place.described >= 0
    }
    facts = []
    for position, place in enumerate(places.places):
        described = flow.ops[place.described] if flow and place.described >= 0 else None
        event = ran.event.item(place.example)
        stack = stacks.get(place.forward or "") or (described.stack if described else ())
        if not stack and event >= 0 and host.detail[event] >= 0:
            stack = stack_in_text(profile.details[host.detail[event]].stack)
        if not stack and event >= 0 and len(profile.frames):
            stack = frames.stack_at(host.thread.item(event), host.start.item(event))
        if place.name.startswith(f"{scopes.OPTIMIZER}/"):  # Its first step, which may be the described one, differs.
            stack = stack or of_optimizer.get(scope_of(place.name), ())
        stacks[place.name] = stack
        within = [(host.name_of(each), profile.details[host.detail[each]]) for each in products.get(place.example, ())]
        facts.append(PlaceFacts(place.type, place.node, stack, details.get(position, ()), within, described))
    return facts


def _details(profile: Profile, found: Found, places: Places) -> dict[int, list[tuple[Detail, int]]]:
    """By place, the commonest first."""
    ran = found.ran
    detail = np.append(found.host.detail, -1)[np.where(ran.kernel < 0, ran.event, -1)]
    ops = np.flatnonzero(flags([*(each.dims for each in profile.details), False])[detail])
    examples, group = group_rows(places.of_op[ops], detail[ops])
    counts = np.bincount(group, minlength=len(examples))
    order = np.argsort(-counts, kind="stable")
    found_for: dict[int, list[tuple[Detail, int]]] = defaultdict(list)
    columns = (places.of_op[ops[examples[order]]], detail[ops[examples[order]]], counts[order])
    for place, code, count in zip(*(column.tolist() for column in columns), strict=True):
        if len(found_for[place]) < _MOST_SHAPES:
            found_for[place].append((profile.details[code], count))
    return found_for
