"""Which ops use which weights."""

from collections.abc import Iterator

from ...model.columns import Mask
from ...model.edges import EdgeKind
from ...model.graph import Graph
from ...model.ops import Trait, having
from ..variables import variable_behind

_MAX_COPIES = 3


def variable_uses(graph: Graph, users: Mask) -> Iterator[tuple[int, int]]:
    """Pairs each variable with each of these ops that is given it, and does not merely pass it on."""
    ops, edges = graph.ops, graph.edges
    may_be_variable = ops.role.among("variable") | having(ops.traits, Trait.PASSES_HANDLE)
    takes = users & ops.role.among("", "read") & ~having(ops.traits, Trait.PASSES_HANDLE | Trait.HOLDS_FUNCTIONS)
    takes &= ~graph.holds_ops
    uses = (edges.kind == EdgeKind.ARGUMENT) & takes[edges.consumer] & may_be_variable[edges.producer]
    for producer, consumer in zip(edges.producer[uses].tolist(), edges.consumer[uses].tolist(), strict=True):
        if (variable := variable_behind(graph, producer)) is not None:
            yield variable, consumer


def parameter_uses(graph: Graph, users: Mask) -> Iterator[tuple[int, int]]:
    """A compiled program has no variables. It is given its weights, and may copy them into another layout first."""
    ops, edges = graph.ops, graph.edges
    is_parameter = ops.role.among("placeholder") & (ops.region < 0)
    may_be_copy = (edges.producers.counts == 1) & ~users
    uses = (edges.kind == EdgeKind.ARGUMENT) & users[edges.consumer] & (edges.producer >= 0)
    for producer, consumer in zip(edges.producer[uses].tolist(), edges.consumer[uses].tolist(), strict=True):
        for _ in range(_MAX_COPIES):
            producer = edges.producers[producer][0] if may_be_copy[producer] else producer
        if is_parameter[producer]:
            yield producer, consumer
