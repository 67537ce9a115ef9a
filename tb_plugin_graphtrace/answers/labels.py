"""What an op stands for, where its name does not say."""

import functools

import numpy as np

from ..model.columns import Mask, mask_of
from ..model.graph import Graph
from ..model.report import JoinedReport
from ..model.text import clipped, constant_text
from .study import Study, stored

# Short enough for a chip, or a cell of a table.
_CHARACTERS = 48
_MANY_CONSTANTS = 1000


@stored
def row_labels(study: Study) -> dict[int, str]:
    return labels(study.report, np.ones(len(study.report.rows), np.bool_))


def labels(report: JoinedReport, rows: Mask) -> dict[int, str]:
    """Gives the label of those among these rows that have one."""
    by_row = {}
    for shown in report.graphs:
        graph = shown.graph
        may_have_one = graph.ops.is_input | mask_of(graph.signature, len(graph.ops))
        ops = np.flatnonzero(rows[shown.rows] & may_have_one)
        # An optimizer has thousands of equal constants.
        examples, is_constant = ops.copy(), graph.ops.role.among("constant")[ops]
        if is_constant.sum() > _MANY_CONSTANTS:
            examples[is_constant] = graph.facts.alike(graph.ops.type)[ops[is_constant]]
        label_of = functools.cache(functools.partial(_label, graph))
        for op, example in zip(ops.tolist(), examples.tolist(), strict=True):
            if label := graph.signature.get(op) or label_of(example):
                by_row[shown.first_row + op] = label
    return by_row


def _label(graph: Graph, op: int) -> str | None:
    if graph.ops.role[op] == "variable":
        return graph.facts.given_name(op)
    constant = graph.facts.constant(op)
    if constant is None:
        label = graph.facts.given_name(op)
    elif name := graph.facts.captured_as(op):
        label = f"{name} = {constant_text(constant)}"
    else:
        label = constant_text(constant, brief=True)
    return None if label is None else clipped(label, _CHARACTERS)
