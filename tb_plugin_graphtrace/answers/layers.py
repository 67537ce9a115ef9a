"""Time per layer, forward beside backward, and per phase."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from ..frameworks.base import framework_named
from ..model.adjacency import adjacency
from ..model.coded import Coded, coded
from ..model.columns import Ints, sum_by, where
from ..model.edges import EdgeKind
from ..model.names import leaf_of
from ..model.ops import Phase, Trait, having
from ..model.report import JoinedReport
from ..model.rows import ShownGraph
from ..model.timing import Stats
from .phases import PHASES, row_phases
from .scopes import layer_scopes, row_scopes
from .study import Study, remembered
from .variables import variable_behind

_SEVERAL = "\0"

_Scopes = tuple[str, ...]


@dataclass(frozen=True)
class LayerTime:
    name: str
    times: dict[Phase, float]  # means per step
    rows: Ints
    timed_rows: list[int]


def layer_times(study: Study, stats: Stats) -> list[LayerTime]:
    """Of the layers that took any, slowest first."""
    layers, phases = row_layers(study), row_phases(study)
    count = len(layers.values)
    times = sum_by(layers.codes * len(PHASES) + phases.codes, stats.mean_us, count * len(PHASES))
    members = adjacency(layers.codes, np.arange(len(layers)), count)
    found = []
    for code, (name, own) in enumerate(zip(layers.values, times.reshape(count, len(PHASES)).tolist(), strict=True)):
        if name is not None and any(own):
            rows = np.array(members[code])
            found.append(
                LayerTime(name, dict(zip(PHASES, own, strict=True)), rows, rows[stats.mean_us[rows] > 0].tolist())
            )
    return sorted(found, key=lambda layer: (-sum(layer.times.values()), layer.timed_rows[0]))


def phase_times(study: Study, stats: Stats) -> dict[Phase, float]:
    return dict(zip(PHASES, sum_by(row_phases(study).codes, stats.mean_us, len(PHASES)).tolist(), strict=True))


@remembered
def row_layers(study: Study) -> Coded[str | None]:
    report, phases = study.report, row_phases(study)
    layers = _named_layers(study)
    # The gradient of an op in no scope has a scope, named for that op. It is no layer.
    forward = {layers[row] for row in where(phases.among("forward"))}
    for row in where(report.rows.on_graph & phases.among("backward")):
        if layers[row] not in forward:
            layers[row] = None
    for shown in report.graphs:
        own_phases = phases.take(shown.rows)
        _credit_gradient_calls(study, shown, own_phases, layers)
        _credit_updates(shown, own_phases, layers)
    return coded(layers)


def _named_layers(study: Study) -> list[str | None]:
    """The layer that each forward or backward row's name lies in."""
    report, phases = study.report, row_phases(study)
    in_model = report.rows.category.among("model")
    rows = where(phases.among("forward", "backward") & in_model)
    scopes = [scope.user_scopes for scope in layer_scopes(study).tolist()]
    containers = _containers(report, scopes, where(phases.among("forward") & in_model))
    finder, config = None, report.layer_config
    if config is not None:
        finder = framework_named(config.framework).layer_finder(config, (report.rows.name[row] for row in rows))
    layers: list[str | None] = [None] * len(phases)
    for row in rows:
        if finder is not None and (found := finder.find(report.rows.name[row])):
            layers[row] = found.layer
            continue
        depth = 1
        while depth < len(scopes[row]) and scopes[row][:depth] in containers:
            depth += 1
        layers[row] = "/".join(scopes[row][:depth]) or None
    return layers


def _containers(report: JoinedReport, scopes: list[_Scopes], forward: list[int]) -> set[_Scopes]:
    """Scopes that hold layers, as a model or a block does: more scopes than ops of their own, or all the scopes."""
    op_paths = {(*scopes[row], leaf_of(report.rows.name[row])) for row in forward}
    works = report.rows.role.among("") | ~report.rows.on_graph
    own_ops = Counter(scopes[row] for row in forward if works[row])
    children: dict[_Scopes, set[str]] = defaultdict(set)
    for path in own_ops:
        for depth in range(1, len(path)):
            if path[: depth + 1] not in op_paths:
                children[path[:depth]].add(path[depth])
    outermost = {path[:1] for path in own_ops if path}
    return {
        scope
        for scope, inner in children.items()
        if len(inner) > 1 and (len(inner) > own_ops[scope] or outermost == {scope})
    }


def _credit_gradient_calls(study: Study, shown: ShownGraph, phases: Coded[Phase], layers: list[str | None]) -> None:
    """A recurrent layer's gradient may be a call in no scope. Its arguments show whose it is."""
    graph, first = shown.graph, shown.first_row
    credited: list[str | None] = []  # by region
    for region in graph.regions:
        votes: set[str | None] = set()
        if region.kind == "call" and not row_scopes(study)[first + region.owner].user_scopes:
            saved = (op for op, _, _ in graph.op(region.owner).inputs if op >= 0 and graph.ops.region[op] >= 0)
            votes = {layers[first + op] for op in saved if phases[op] == "forward"} - {None}
        inherited = None if region.parent < 0 else credited[region.parent]
        credited.append(votes.pop() if len(votes) == 1 else inherited)
    for op in where(phases.among("backward") & (graph.ops.region >= 0)):
        layers[first + op] = credited[graph.ops.region.item(op)] or layers[first + op]


def _credit_updates(shown: ShownGraph, phases: Coded[Phase], layers: list[str | None]) -> None:
    """An optimizer op belongs to a layer if every weight that it helps to update is that layer's."""
    graph, first, is_optimizer = shown.graph, shown.first_row, phases.among("optimizer")
    owners = _weight_owners(shown, phases, layers)
    pending = []
    for op in where(is_optimizer & having(graph.ops.traits, Trait.WRITES_VARIABLE)):
        variable = variable_behind(graph, graph.op(op).first_producer)
        if variable is not None and variable in owners:
            pending.append((op, owners[variable]))
    updates = dict(pending)
    credit: dict[int, str] = {}
    while pending:
        op, layer = pending.pop()
        if credit.get(op) in (layer, _SEVERAL):
            continue
        credit[op] = _SEVERAL if op in credit else layer
        pending += [
            (each, credit[op]) for each in graph.edges.producers[op] if is_optimizer[each] and each not in updates
        ]
    for op, layer in credit.items():
        layers[first + op] = None if layer == _SEVERAL else layer


def _weight_owners(shown: ShownGraph, phases: Coded[Phase], layers: list[str | None]) -> dict[int, str]:
    """By variable, the first layer that uses it in the forward pass."""
    graph, edges = shown.graph, shown.graph.edges
    may_be_variable = graph.ops.role.among("variable") | having(graph.ops.traits, Trait.PASSES_HANDLE)
    uses = (edges.kind == EdgeKind.ARGUMENT) & phases.among("forward")[edges.consumer] & may_be_variable[edges.producer]
    owners: dict[int, str] = {}
    for producer, consumer in zip(edges.producer[uses].tolist(), edges.consumer[uses].tolist(), strict=True):
        layer, variable = layers[shown.first_row + consumer], variable_behind(graph, producer)
        if layer is not None and variable is not None:
            owners.setdefault(variable, layer)
    return owners
