"""Pairs each function that ran with the logged graph that it matches best."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model.graph import Graph
from ..model.units import counted
from .calls import Function
from .matching import Matcher
from .names import function_name

_CREDIT = {"exact": 1.0, "rewritten": 0.9, "guess": 0.6}
_SAMPLE = 400
# The least share of a function's ops that a graph must explain, by number or by time.
_MIN_SHARE = 0.5
# An unnamed function with fewer ops than this could match a large graph by chance.
_FEW_OPS = 5
_FEW_GRAPH_OPS = 10


class RanOp(NamedTuple):
    name: str
    type: str
    path: tuple[str, ...]
    time: float


class Pair(NamedTuple):
    graph: Graph
    # 0, or more where several functions were logged with the very same ops.
    copy: int
    base: str  # the prefix of the function within the graph, for a tf.data function
    why: str


class _Candidate(NamedTuple):
    score: float
    rank: int
    function: Function
    graph: Graph
    base: str
    why: str


def is_eager_wrapper(graph: Graph) -> bool:
    """TensorFlow logs a graph of one op for each op that it runs eagerly."""
    if graph.origin != "function graph" or len(graph.ops) > 64:
        return False
    own = [op for op in graph.ops if op.type not in ("_Arg", "_Retval")]
    return len(own) == 1 and own[0].name == own[0].type


def is_helper(graph: Graph, largest: int) -> bool:
    return is_eager_wrapper(graph) or len(graph.ops) <= min(_FEW_GRAPH_OPS, largest // 50)


class Pairing:
    def __init__(self, graphs: Sequence[Graph], copies: Mapping[Graph, int]) -> None:
        """Earlier graphs win ties."""
        self._graphs = [graph for graph in graphs if not is_eager_wrapper(graph)]
        self._copies = copies
        self.matcher = functools.cache(Matcher)

    def pair(self, functions: Mapping[Function, list[RanOp]]) -> dict[Function, Pair]:
        candidates = [
            candidate
            for function, ran in functions.items()
            for rank, graph in enumerate(self._graphs)
            for candidate in self._candidates(function, ran, graph, rank)
        ]
        pairs: dict[Function, Pair] = {}
        owners: dict[Graph, list[str]] = {graph: [] for graph in self._graphs}
        for each in sorted(candidates, key=lambda each: (-each.score, each.rank, each.function)):
            function, taken = each.function, owners[each.graph]
            if function in pairs:
                continue
            copy = 0
            # A graph is one function's: a validation step has many of the training step's names, and stays apart.
            if function.kind in ("named", "data") and not each.base:
                name = function_name(function.name) or f"data {function.number}"
                if name not in taken:
                    if len(taken) >= self._copies.get(each.graph, 1):
                        continue
                    taken.append(name)
                copy = taken.index(name)
            pairs[function] = Pair(each.graph, copy, each.base, each.why)
        return pairs

    def _candidates(self, function: Function, ran: list[RanOp], graph: Graph, rank: int) -> list[_Candidate]:
        bases = [""]
        if function.kind == "data":
            bases += [region.prefix for region in graph.regions if region.kind == "function"]
        slowest = sorted(ran, key=lambda op: (-op.time, op))
        sample = slowest[:: len(slowest) // _SAMPLE + 1]
        if len(graph.ops) * 20 < len(ran):
            return []
        candidates = []
        for base in bases:
            found = [(op, self.matcher(graph).find(op.name, op.type, op.path, base)) for op in sample]
            matches = Counter(each.match for _, each in found if each)
            share = matches.total() / len(sample)
            time_share = sum(op.time for op, each in found if each) / (sum(op.time for op in sample) or 1)
            if max(share, time_share) < _MIN_SHARE or share < _MIN_SHARE / 4:
                continue
            by_chance = len(ran) < _FEW_OPS and len(graph.ops) > _FEW_OPS * _FEW_GRAPH_OPS
            if not base and function.kind == "data" and (by_chance or share < 1):
                continue
            score = sum(_CREDIT[match] * count for match, count in matches.items()) * len(ran) / len(sample)
            score *= share  # so that, of two functions, the one with nothing left over wins
            if graph.function and function.name:
                same = function_name(graph.function) == function_name(function.name)
                score *= 4 if graph.function == function.name else 2 if same else 0.5
            ran_by = function_name(function.name) or "the trace"
            why = f"it has {share:.0%} of the {counted(len(ran), 'op name')} that {ran_by} ran"
            candidates.append(_Candidate(score, rank, function, graph, base, why))
        return candidates
