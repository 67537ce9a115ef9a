"""Each op's neighbours, in two flat columns."""

import array
import itertools
from dataclasses import dataclass

import numpy as np

from .columns import Floats, Ints, Mask, distinct, ints, where
from .lean import blocks


@dataclass(frozen=True, eq=False)
class Adjacency:
    first: Ints  # op i's neighbours are others[first[i] : first[i + 1]]
    others: Ints

    def __getitem__(self, op: int) -> list[int]:
        others: list[int] = self.of(op).tolist()
        return others

    def of(self, op: int) -> Ints:
        return self.others[self.first.item(op) : self.first.item(op + 1)]

    @property
    def counts(self) -> Ints:
        return np.diff(self.first)

    def lists(self) -> list[list[int]]:
        others = self.others.tolist()
        return [others[start:end] for start, end in itertools.pairwise(self.first.tolist())]

    def reachable(self, starts: Mask) -> Mask:
        """The starts too. A graph can be as deep as it is large, so going level by level in NumPy would be slower."""
        reached = starts.copy()
        # Views give Python's numbers as fast as lists do, and hold no object for each.
        first, others, seen = self.first.data, self.others.data, reached.data
        leaves = np.append(0, np.cumsum(~starts[self.others]))
        pending = where(starts & (leaves[self.first[1:]] > leaves[self.first[:-1]]))
        while pending:
            op = pending.pop()
            for other in others[first[op] : first[op + 1]]:
                if not seen[other]:
                    seen[other] = True
                    pending.append(other)
        return reached

    @property
    def owners(self) -> Ints:
        """Gives, for each of `others`, the op whose neighbour it is."""
        return np.repeat(np.arange(len(self.first) - 1), self.counts)

    def latest_chain(self, times: Ints | Floats, start: int, stop: int = -1) -> Ints:
        """Goes from `start` to the neighbour with the latest time, and so on, until `stop` or an op with none."""
        following = np.full(len(self.first) - 1, -1)
        for block in blocks(len(following)):
            bounds = self.first[block.start : block.stop + 1]
            others, counts = self.others[bounds[0] : bounds[-1]], np.diff(bounds)
            theirs, firsts = times[others], bounds[:-1][counts > 0] - bounds[0]
            latest = np.flatnonzero(theirs == np.repeat(np.maximum.reduceat(theirs, firsts), counts[counts > 0]))
            following[block][counts > 0] = others[latest[np.searchsorted(latest, firsts)]]
        chain, after = array.array("q", [start]), following.data
        while start != stop and (start := after[start]) >= 0:
            chain.append(start)
        return np.array(chain, np.int64)

    def neighbours_first(self) -> Ints:
        """The ops, each after its neighbours unless they lie on a cycle together."""
        if (self.others < self.owners).all():
            return np.arange(len(self.first) - 1)
        return ints(itertools.chain.from_iterable(self.strong_components()))

    def strong_components(self) -> list[list[int]]:
        """Tarjan's algorithm, without recursion. A component comes after all those that its edges lead to."""
        edges = self.lists()
        number, low, done = [-1] * len(edges), [0] * len(edges), [False] * len(edges)
        components: list[list[int]] = []
        stack: list[int] = []
        for root in range(len(edges)):
            work = [(root, 0)] if number[root] < 0 else []
            while work:
                node, position = work.pop()
                if position == 0:
                    number[node] = low[node] = len(stack)
                    stack.append(node)
                elif not done[edges[node][position - 1]]:
                    low[node] = min(low[node], low[edges[node][position - 1]])
                if position < len(edges[node]):
                    work.append((node, position + 1))
                    if number[edges[node][position]] < 0:
                        work.append((edges[node][position], 0))
                elif low[node] == number[node]:
                    components.append(stack[number[node] :])
                    del stack[number[node] :]
                    for member in components[-1]:
                        done[member] = True
        return components


def first_positions(ops: Ints, size: int) -> Ints:
    """Where each op's entries begin once they are ordered by op, and last where they all end."""
    return np.append(0, np.cumsum(np.bincount(ops, minlength=size)))


def adjacency(ops: Ints, others: Ints, size: int) -> Adjacency:
    """Builds the lists of neighbours from pairs in any order. One op's neighbours keep theirs."""
    return Adjacency(first_positions(ops, size), others[np.argsort(ops, kind="stable")])


def nearest_marked(consumer: Ints, producer: Ints, marked: Mask) -> tuple[Ints, Ints]:
    """Pairs each marked op with the nearest marked ones upstream, through any others. The pairs are in order."""
    # Only the ops that are not marked, and have inputs, need a walk.
    silent = adjacency(consumer[~marked[consumer]], producer[~marked[consumer]], len(marked))
    upstream: dict[int, frozenset[int]] = {}
    has_inputs = silent.counts > 0
    walked = np.flatnonzero(has_inputs)
    between = has_inputs[consumer] & has_inputs[producer]
    within = adjacency(walked.searchsorted(consumer[between]), walked.searchsorted(producer[between]), len(walked))
    for component in within.strong_components():
        ops = walked[component].tolist()
        given = [each for op in ops for each in silent[op]]
        nearest = _joined(
            [frozenset(filter(marked.item, given)), *(upstream[each] for each in given if each in upstream)]
        )
        upstream.update(dict.fromkeys(ops, nearest))

    direct, through = marked[consumer] & marked[producer], marked[consumer] & has_inputs[producer]
    reached = [upstream[op] for op in producer[through].tolist()]
    waiting = np.append(consumer[direct], np.repeat(consumer[through], ints(map(len, reached))))
    awaited = np.append(producer[direct], ints(itertools.chain.from_iterable(reached)))
    pairs = distinct(waiting.astype(np.int64) * len(marked) + awaited)
    return pairs // len(marked), pairs % len(marked)


def _joined(sets: list[frozenset[int]]) -> frozenset[int]:
    sets = [each for each in sets if each]
    return sets[0] if len(sets) == 1 else frozenset().union(*sets)
