"""The ops that only hand values on: identities, tuples and their elements, and the variables of loops."""

from ..model.columns import Mask, where
from ..model.graph import Graph
from ..model.ops import Trait, having

# Loops and branches nest no deeper in any program; a damaged one may go in a circle.
_MAX_HOPS = 64


def is_plumbing(graph: Graph) -> Mask:
    ops = graph.ops
    is_inner_argument = (ops.role.among("placeholder") | having(ops.traits, Trait.ARGUMENT)) & (ops.region >= 0)
    return ops.role.among("identity") | (
        is_inner_argument & ((graph.edges.producers.counts > 0) | graph.dialect.functional)
    )


def handed_from(graph: Graph) -> dict[int, list[int]]:
    """Gives, for the plumbing whose edges do not say it, the ops whose values it hands on.

    An element of a tuple has an edge from the whole tuple, and the argument of a compiled loop has none.
    """
    sources: dict[int, list[int]] = {}
    for op in where(is_plumbing(graph)) if graph.dialect.functional else ():
        if graph.ops.role[op] == "placeholder":
            sources[op] = _passed_as(graph, op)
        elif (element := graph.facts.element(op)) is not None and graph.op(op).first_producer >= 0:
            sources[op] = _makers(graph, graph.op(op).first_producer, element, _MAX_HOPS)
    return sources


def _makers(graph: Graph, whole: int, element: int, hops: int) -> list[int]:
    op = graph.op(whole)
    if op.has(Trait.BUNDLES):
        return [given.op for given in op.inputs[element : element + 1] if given.op >= 0]
    if op.role == "placeholder":
        others = _passed_as(graph, whole)
    else:
        regions = graph.ops.region
        others = [each.op for each in op.results if graph.regions[regions.item(each.op)].kind != "condition"]
    if not others or not hops:
        return [whole]
    return [maker for other in others for maker in _makers(graph, other, element, hops - 1)]


def _passed_as(graph: Graph, argument: int) -> list[int]:
    """What the loop, branch or call around an argument is given for it. A branch is first given which side to take."""
    region = graph.ops.region.item(argument)
    if region < 0:
        return []
    kind, owner, _, _ = graph.regions[region]
    given = [each.op for each in graph.op(owner).inputs]
    if kind == "branch":
        position = graph.regions_of[owner].index(region)
        given = given[1 + position : 2 + position]
    return [op for op in given if op >= 0]
