"""The forward pass of one graph, as the data that passes between its ops."""

import functools
from dataclasses import dataclass

import numpy as np

from ...model.adjacency import Adjacency, adjacency
from ...model.columns import Ints, Mask, ints, mask_of
from ...model.edges import EdgeKind
from ...model.graph import Graph
from ...model.ops import Trait, having
from ...model.rows import ShownGraph
from ..phases import row_phases
from ..plumbing import handed_from, is_plumbing
from ..study import Study


@dataclass(frozen=True, eq=False)
class ForwardPass:
    """Columns with an entry for each op of the graph."""

    shown: ShownGraph
    trains: bool
    is_fed: Mask  # the model's input
    passes_on: Mask  # a forward op whose result depends on the values that it is given
    works: Mask  # one of those that computes
    # Without the edges that carry a value into a loop's next round.
    producers: Adjacency
    ports: Adjacency
    order: Ints  # the ops, each after its producers

    @functools.cached_property
    def consumers(self) -> Adjacency:
        takes = self.passes_on[self.producers.owners]
        return adjacency(self.producers.others[takes], self.producers.owners[takes], len(self.order))


def forward_pass(study: Study, shown: ShownGraph) -> ForwardPass:
    graph, phases = shown.graph, row_phases(study).take(shown.rows)
    status = study.report.outcomes.status.take(shown.rows)
    reads_shape = having(graph.ops.traits, Trait.READS_SHAPE)
    is_forward = phases.among("forward") & ~status.among("unused")
    if not graph.dialect.lowered and any(region.kind == "body" for region in graph.regions):
        is_end = (graph.edges.consumers.counts == 0) & (status.among("ran") | (not graph.outputs))
        wanted = ~phases.among("forward") | is_end | mask_of(graph.outputs, len(graph.ops))
        is_forward &= _gives_values(graph, wanted & ~status.among("unused"), reads_shape)
    is_argument = graph.ops.role.among("placeholder") & (graph.ops.region < 0)
    is_fed = phases.among("input") | (is_argument & (not graph.dialect.functional))
    passes_on = is_forward & ~is_fed & ~reads_shape
    works = passes_on & graph.ops.role.among("") & ~is_plumbing(graph) & ~graph.holds_ops
    producers, ports = _data_edges(graph, is_forward)
    trains = bool(phases.among("backward").any())
    return ForwardPass(shown, trains, is_fed, passes_on, works, producers, ports, producers.neighbours_first())


def _gives_values(graph: Graph, wanted: Mask, reads_shape: Mask) -> Mask:
    """The ops whose values reach the wanted ones. A recurrent layer calls its cell once more, only to learn a shape."""
    edges = graph.edges
    is_value = (edges.producer >= 0) & (edges.port >= 0) & ~reads_shape[edges.consumer]
    return adjacency(edges.consumer[is_value], edges.producer[is_value], len(wanted)).reachable(wanted)


def _data_edges(graph: Graph, is_forward: Mask) -> tuple[Adjacency, Adjacency]:
    """Gives each op its producers and their ports, without the edges that carry a value into a loop's next round."""
    edges, handed = graph.edges, handed_from(graph)
    goes_round = (edges.kind == EdgeKind.RESULT) & having(graph.ops.traits, Trait.ARGUMENT)[edges.consumer]
    kept = edges.awaited & (edges.port >= 0) & is_forward[edges.consumer] & ~goes_round
    kept &= ~mask_of(handed, len(graph.ops))[edges.consumer]
    # A loop or branch gives what its own ops make. Its arguments go straight to those.
    kept &= ~(graph.holds_ops[edges.consumer] & (edges.kind == EdgeKind.ARGUMENT))
    pairs = [(op, maker) for op, makers in handed.items() for maker in makers]
    consumer = np.append(edges.consumer[kept], ints(op for op, _ in pairs))
    producer = np.append(edges.producer[kept], ints(maker for _, maker in pairs))
    port = np.append(edges.port[kept], ints(0 for _ in pairs))
    return adjacency(consumer, producer, len(graph.ops)), adjacency(consumer, port, len(graph.ops))
