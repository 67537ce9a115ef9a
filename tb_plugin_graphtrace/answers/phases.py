"""Sorts ops into forward, backward, optimizer, input and other, by their names and, where there is one, the graph."""

from typing import get_args

import numpy as np

from ..frameworks.base import Scope
from ..model.adjacency import adjacency
from ..model.coded import Coded
from ..model.columns import Ints, Mask, flags, mask_of
from ..model.graph import Graph
from ..model.ops import Phase, Trait, having
from ..model.rows import Rows
from .scopes import row_scopes
from .study import Study, remembered

PHASES: tuple[Phase, ...] = get_args(Phase)
_FORWARD, _BACKWARD, _OPTIMIZER, _INPUT, _OTHER = range(len(PHASES))
_UNKNOWN = -1


@remembered
def row_phases(study: Study) -> Coded[Phase]:
    rows, scopes = study.report.rows, row_scopes(study)
    by_name = _by_name(rows, scopes)
    phases = by_name.copy()
    for shown in study.report.graphs:
        phases[shown.rows] = _by_position(shown.graph, by_name[shown.rows])
    return Coded(np.where(phases == _UNKNOWN, _by_default(rows, scopes, by_name == _BACKWARD), phases), PHASES)


def _first_that_holds(*rules: tuple[Mask, int]) -> Ints:
    return np.select([mask for mask, _ in rules], [phase for _, phase in rules], _UNKNOWN)


def _by_name(rows: Rows, scopes: Coded[Scope]) -> Ints:
    def under(phase: Phase) -> Mask:
        return scopes.passing(lambda scope: scope.phase == phase)

    return _first_that_holds(
        (rows.category.among("data") | having(rows.traits, Trait.FETCHES_INPUT), _INPUT),
        (having(rows.traits, Trait.FETCHES_INPUT_IF_UNSCOPED) & rows.scope.among(""), _INPUT),
        (under("backward"), _BACKWARD),
        (rows.category.among("eager") & having(rows.traits, Trait.COMPUTES_GRADIENT), _BACKWARD),
        (having(rows.traits, Trait.UPDATES_WEIGHTS) | under("optimizer"), _OPTIMIZER),
        (under("forward"), _FORWARD),
    )


def _by_position(graph: Graph, phases: Ints) -> Ints:
    """Before the gradients is forward, among them is backward, and after them is the optimizer."""
    is_gradient = phases == _BACKWARD
    if not is_gradient.any():
        return phases
    ops, edges = graph.ops, graph.edges
    is_data = edges.awaited & (edges.port >= 0)
    producer, consumer = edges.producer[is_data], edges.consumer[is_data]
    producers, consumers = adjacency(consumer, producer, len(ops)), adjacency(producer, consumer, len(ops))
    # A forward loop also holds ops that save values for its gradient, under the gradient's name.
    saves = _in_forward_loop(graph, is_gradient) | having(ops.traits, Trait.STARTS_SAVED_VALUES)
    seeds = is_gradient & ~saves & (producers.counts > 0)
    before, after = producers.reachable(seeds), consumers.reachable(seeds)

    # A compiler drops some names. Such an instruction may be a gradient or an update.
    is_nameless = ops.scope.among("") & graph.compiled
    # An optimizer's slots may be named under their layers.
    is_slot = ops.role.among("variable") & mask_of(producer[phases[consumer] == _OPTIMIZER], len(ops))
    placed = _first_that_holds(
        (is_nameless & (after | ~before), _OTHER),
        (after & (before | having(ops.traits, Trait.SUMS_GRADIENTS)), _BACKWARD),
        (after, _OPTIMIZER),
        (before, _FORWARD),
        (is_slot, _OPTIMIZER),
    )
    return np.where(phases == _UNKNOWN, placed, phases)


def _in_forward_loop(graph: Graph, is_gradient: Mask) -> Mask:
    is_forward: list[bool] = []
    for region in graph.regions:
        inherited = region.parent >= 0 and is_forward[region.parent]
        is_forward.append(inherited or (region.kind != "call" and not is_gradient[region.owner]))
    return flags([*is_forward, False])[graph.ops.region]


def _by_default(rows: Rows, scopes: Coded[Scope], is_gradient: Mask) -> Ints:
    """For what neither its name nor its place decides."""
    in_model = np.ones(len(rows), np.bool_)
    if is_gradient.any():
        differentiated = {scopes.values[code].user_scopes[:1] for code in np.unique(scopes.codes[is_gradient])} - {()}
        # With no graph to go by, a scope is taken for the model's.
        in_model = np.where(
            rows.on_graph,
            scopes.passing(lambda scope: scope.user_scopes[:1] in differentiated),
            scopes.passing(lambda scope: scope.user_scopes and not scope.bookkeeping),
        )
    return np.where(in_model & ~rows.category.among("eager"), _FORWARD, _OTHER)
