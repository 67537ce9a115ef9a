"""The scopes that ops are drawn in. With these the tab adds up and selects a scope before it has the ops' names."""

from dataclasses import dataclass

import numpy as np

from ..answers.study import Study, stored
from ..model.coded import Coded, coded
from ..model.columns import Ints, ints, picked
from ..model.names import leaf_of, scope_of
from .pictures import pictures, places


@dataclass(frozen=True)
class DrawnScopes:
    """The first scopes are `Structure.graphs`, each as a whole. Any other comes after the one that it lies in."""

    parent: Ints
    """-1 for a graph."""
    title: Coded[str]
    """A scope's place is its parent's, "/" and this. Directly in a graph, it is this alone."""
    of_op: Ints
    """The innermost. An op with a scope's very name, such as a loop, is part of that scope."""


@stored
def drawn_scopes(study: Study) -> DrawnScopes:
    rows, graphs, moved = study.report.rows, list(pictures(study)), places(study)
    parents, titles = [-1] * len(graphs), [""] * len(graphs)
    of_op = np.zeros(len(rows), np.int32)

    def add(place: str, known: dict[str, int]) -> None:
        missing = []
        while place not in known:
            missing.append(place)
            place = scope_of(place)
        for inner in reversed(missing):
            known[inner] = len(parents)
            parents.append(known[place])
            titles.append(leaf_of(inner) if place else inner)
            place = inner

    for root, graph in enumerate(graphs):
        ops = np.flatnonzero(rows.graph == graph)
        own = picked(rows.name, ops)
        if moved:
            own = list(map(moved.get, ops.tolist(), own))
        around, known = list(map(scope_of, own)), {"": root}
        for place in dict.fromkeys(around):
            add(place, known)
        of_op[ops] = ints(map(known.get, own, map(known.__getitem__, around)))
    return DrawnScopes(ints(parents), coded(titles), of_op)
