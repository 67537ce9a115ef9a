"""Finds the branches and loop bodies that did not run. Silence proves nothing unless something else ran."""

from collections import defaultdict

from ..model.graph import Graph, Input

_BRANCH = "It is in a branch of {owner} that left no event in the trace, while another branch did."
_BODY = "It is in the body of {owner}, which left no event in the trace, while the loop's condition did."
_SWITCHED = "It runs only when {owner} is {value}, and only the ops for the other case left events in the trace."


def untaken_ops(graph: Graph, ran: set[int]) -> dict[int, str]:
    """Op -> the reason."""
    return _untaken_regions(graph, ran) | _untaken_switches(graph, ran)


def _untaken_regions(graph: Graph, ran: set[int]) -> dict[int, str]:
    if not graph.regions:
        return {}
    live = {region for index in ran for region in graph.enclosing_regions(graph.ops[index])}
    started = {graph.regions[region].owner for region in live}
    reasons: dict[int, str] = {}
    for index, region in enumerate(graph.regions):
        owner = graph.ops[region.owner]
        if owner.region in reasons:
            reasons[index] = reasons[owner.region]
        elif region.kind in ("branch", "body") and index not in live and region.owner in started:
            reasons[index] = (_BRANCH if region.kind == "branch" else _BODY).format(owner=owner.name)
    return {index: reasons[op.region] for index, op in enumerate(graph.ops) if op.region in reasons}


def _untaken_switches(graph: Graph, ran: set[int]) -> dict[int, str]:
    """TensorFlow 1 has no branch functions: a Switch sends its input to port 0 or 1, and a Merge ends the branch."""
    switches: dict[Input, list[int]] = defaultdict(list)
    for index, op in enumerate(graph.ops):
        if op.type in ("Switch", "RefSwitch") and len(op.inputs) == 2:
            switches[op.inputs[1]].append(index)
    untaken: dict[int, str] = {}
    for predicate, members in switches.items():
        sides = [_downstream(graph, members, port) for port in (0, 1)]
        for port, side in enumerate(sides):
            if not side & ran and sides[1 - port] & ran:
                reason = _SWITCHED.format(owner=graph.input_name(predicate), value=("false", "true")[port])
                untaken.update(dict.fromkeys(side, reason))
    return untaken


def _downstream(graph: Graph, switches: list[int], port: int) -> set[int]:
    pending = [i for switch in switches for i in graph.consumers[switch] if Input(switch, port) in graph.ops[i].inputs]
    found: set[int] = set()
    while pending:
        index = pending.pop()
        if index not in found and not graph.ops[index].type.endswith(("Merge", "Exit")):
            found.add(index)
            pending += graph.consumers[index]
    return found
