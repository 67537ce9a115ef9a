"""For each row that ran, the nearest rows upstream that ran too."""

import numpy as np

from ...model.adjacency import Adjacency, adjacency
from ...model.columns import Mask, ints, where
from ...model.report import JoinedReport
from ..neighbours import dependencies


def ran_producers(report: JoinedReport, ran: Mask) -> Adjacency:
    """By row, along data and control edges, through any rows that did not run."""
    consumers, producers, fused_into = [ints([])], [ints([])], report.outcomes.fused_into
    for shown in report.paired_graphs:
        edges = dependencies(report, shown)
        consumers.append(edges.consumer + shown.first_row)
        producers.append(edges.producer + shown.first_row)
    consumer, producer = np.concatenate(consumers), np.concatenate(producers)
    # A fused kernel waits for the inputs of all its members, and whoever needs a member waits for that kernel.
    members = np.flatnonzero(fused_into >= 0)
    consumer = np.append(np.where(fused_into[consumer] >= 0, fused_into[consumer], consumer), members)
    producer = np.append(producer, fused_into[members])

    direct = adjacency(consumer, producer, len(ran))
    upstream: dict[int, frozenset[int]] = {}
    inputs, has_run = direct.lists(), ran.tolist()
    silent = adjacency(consumer[~ran[consumer]], producer[~ran[consumer]], len(ran))
    for component in silent.strong_components():
        if has_run[component[0]]:
            upstream[component[0]] = frozenset(component)
        else:
            found = _joined([upstream[each] for row in component for each in inputs[row] if each in upstream])
            upstream.update(dict.fromkeys(component, found))
    found_for = {row: _joined([upstream[each] for each in inputs[row]]) for row in where(ran)}
    rows = np.repeat(ints(found_for), ints(map(len, found_for.values())))
    return adjacency(rows, ints(each for found in found_for.values() for each in found), len(ran))


def _joined(sets: list[frozenset[int]]) -> frozenset[int]:
    sets = [each for each in sets if each]
    return sets[0] if len(sets) == 1 else frozenset().union(*sets)
