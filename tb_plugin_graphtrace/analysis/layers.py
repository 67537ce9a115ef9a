"""Time per layer, forward beside backward, and per phase."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ..model.report import Report, ShownGraph, Stats
from .keras_layers import LayerFinder
from .phases import PHASES, Phase, row_phases, user_scopes
from .variables import variable_behind, writes

_SEVERAL = "\0"


@dataclass
class LayerTime:
    name: str
    times: dict[Phase, float] = field(default_factory=lambda: dict.fromkeys(PHASES, 0.0))
    rows: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Roles:
    """Each row's phase and layer; neither depends on the choice of steps."""

    phases: list[Phase]
    layers: list[str | None]


def row_roles(report: Report) -> Roles:
    phases = row_phases(report)
    names = {
        i: row.name
        for i, row in enumerate(report.rows)
        if phases[i] in ("forward", "backward") and row.category == "model"
    }
    finder = LayerFinder(report.keras, names.values()) if report.keras else None
    scopes = {index: _layer_scopes(report, index) for index in names}
    containers = _containers(report, [(index, each) for index, each in scopes.items() if phases[index] == "forward"])
    layers: list[str | None] = [None] * len(phases)
    for index, name in names.items():
        if found := finder and finder.find(name):
            layers[index] = found[0]
            continue
        depth = 1
        while depth < len(scopes[index]) and scopes[index][:depth] in containers:
            depth += 1
        layers[index] = "/".join(scopes[index][:depth]) or None
    # The gradient of an op in no scope has a scope, named for that op. It is no layer.
    forward = {layer for layer, phase in zip(layers, phases, strict=True) if phase == "forward"}
    layers = [
        layer if layer in forward or row.op is None else None for layer, row in zip(layers, report.rows, strict=True)
    ]
    for shown in report.graphs:
        _credit_gradient_calls(shown, phases, layers)
        _credit_updates(shown, phases, layers)
    return Roles(phases, layers)


def layer_times(roles: Roles, stats: Stats) -> tuple[list[LayerTime], dict[Phase, float]]:
    """Means per step, slowest layer first."""
    layers: dict[str, LayerTime] = {}
    phases = dict.fromkeys(PHASES, 0.0)
    for row, mean in enumerate(stats.mean_us.tolist()):
        if mean:
            phases[roles.phases[row]] += mean
            if name := roles.layers[row]:
                layer = layers.get(name) or layers.setdefault(name, LayerTime(name))
                layer.times[roles.phases[row]] += mean
                layer.rows.append(row)
    return sorted(layers.values(), key=lambda layer: -sum(layer.times.values())), phases


def _layer_scopes(report: Report, index: int) -> tuple[str, ...]:
    row = report.rows[index]
    is_hlo = row.op is not None and report.graphs[row.graph].graph.kind == "hlo"
    # An instruction is named under the op that it came from, which is no scope.
    return tuple(user_scopes(row.name.rpartition("/")[0] if is_hlo else row.name))


def _containers(report: Report, forward: list[tuple[int, tuple[str, ...]]]) -> set[tuple[str, ...]]:
    """Scopes that hold layers, as a model or a block does: more scopes than ops of their own, or all the scopes."""
    op_paths = {(*scopes, report.rows[index].name.rpartition("/")[2]) for index, scopes in forward}
    children: dict[tuple[str, ...], set[str]] = defaultdict(set)
    own_ops: Counter[tuple[str, ...]] = Counter()
    for index, scopes in forward:
        op = report.rows[index].op
        if op is None or not op.role:
            own_ops[scopes] += 1
            for depth in range(1, len(scopes)):
                if scopes[: depth + 1] not in op_paths:
                    children[scopes[:depth]].add(scopes[depth])
    outermost = {scopes[:1] for scopes in own_ops if scopes}
    return {
        scope
        for scope, inner in children.items()
        if len(inner) > 1 and (len(inner) > own_ops[scope] or outermost == {scope})
    }


def _credit_gradient_calls(shown: ShownGraph, phases: list[Phase], layers: list[str | None]) -> None:
    """Keras 2 runs a recurrent layer's gradient as a call in no scope. Its arguments show whose it is."""
    graph, first = shown.graph, shown.first_row
    credited: dict[int, str] = {}
    for position, region in enumerate(graph.regions):
        call = graph.ops[region.owner]
        if region.kind == "call" and not user_scopes(call.name):
            saved = (first + given.op for given in call.inputs if given.op >= 0 and graph.ops[given.op].region >= 0)
            votes = Counter(layer for row in saved if phases[row] == "forward" and (layer := layers[row]))
            if len(votes) == 1:
                credited[position] = next(iter(votes))
    for index, op in enumerate(graph.ops if credited else ()):
        if phases[first + index] == "backward":
            owner = next((credited[each] for each in graph.enclosing_regions(op) if each in credited), None)
            layers[first + index] = owner or layers[first + index]


def _credit_updates(shown: ShownGraph, phases: list[Phase], layers: list[str | None]) -> None:
    """An optimizer op belongs to a layer if every weight that it helps to update is that layer's."""
    graph, first = shown.graph, shown.first_row
    owners: dict[int, str] = {}
    for index, op in enumerate(graph.ops):
        if phases[first + index] == "forward" and (layer := layers[first + index]):
            for given in op.inputs:
                if given.op >= 0 and (variable := variable_behind(graph, given.op)) is not None:
                    owners.setdefault(variable, layer)
    pending = [
        (index, owners[variable])
        for index, op in enumerate(graph.ops)
        if phases[first + index] == "optimizer" and writes(op.type) and op.inputs and op.inputs[0].op >= 0
        if (variable := variable_behind(graph, op.inputs[0].op)) is not None and variable in owners
    ]
    updates = dict(pending)
    credit: dict[int, str] = {}
    while pending:
        index, layer = pending.pop()
        if credit.get(index) not in (layer, _SEVERAL):
            credit[index] = layer = _SEVERAL if index in credit else layer
            pending += [
                (i, layer) for i in graph.producers[index] if phases[first + i] == "optimizer" and i not in updates
            ]
    for index, layer in credit.items():
        layers[first + index] = None if layer == _SEVERAL else layer
