"""Gives the graphs of a SavedModel the stacks that were saved beside it."""

from collections.abc import Iterable

from ...model.graph import Graph
from .facts import NodeFacts
from .stacks import read_debug_info


def add_debug_info(graphs: Iterable[Graph], data: bytes) -> None:
    stacks = read_debug_info(data)
    for graph in graphs:
        if isinstance(graph.facts, NodeFacts):
            graph.facts.debug_info = stacks
