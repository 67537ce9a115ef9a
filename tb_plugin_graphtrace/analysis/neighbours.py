"""What flows into and out of a row."""

from collections.abc import Sequence

from ..model.graph import Input, Tensor
from ..model.report import Report, ShownGraph
from .derived import fused_members_of

UNKNOWN_TENSOR = Tensor(None, None)


def outputs_of(report: Report, row: int) -> Sequence[Tensor]:
    """What RunMetadata measured, else what the graph declares."""
    op, name = report.rows[row].op, report.rows[row].name
    declared = op.facts.outputs() if op else []
    measured = report.timing.trace.outputs.get(name, []) if report.timing else []
    if not measured:
        return declared
    known = dict(enumerate(declared)) | {port: each for port, each in enumerate(measured) if each != UNKNOWN_TENSOR}
    return [known.get(port, UNKNOWN_TENSOR) for port in range(max(len(declared), len(measured)))]


def tensor_of(report: Report, first_row: int, given: Input) -> Tensor:
    outputs = outputs_of(report, first_row + given.op) if given.op >= 0 else []
    return outputs[given.port] if 0 <= given.port < len(outputs) else UNKNOWN_TENSOR


def dependencies(report: Report, shown: ShownGraph, index: int) -> list[Input]:
    """What an op waits for. An IdentityN that never ran was bypassed, each output by its own input."""
    edges, ops = shown.graph.edges_into(index), shown.graph.ops
    for position, (producer, port, _) in enumerate(edges):
        if ops[producer].type == "IdentityN" and report.rows[shown.first_row + producer].status != "ran":
            edges[position] = ops[producer].inputs[port] if 0 <= port < len(ops[producer].inputs) else edges[position]
    return [edge for edge in edges if edge.op >= 0]


def timed_producers(report: Report, row: int) -> list[int]:
    """The nearest rows upstream that have time, through ops that have none."""
    if report.rows[row].op is None:
        return []
    shown = report.graphs[report.rows[row].graph]
    first = shown.first_row
    pending = [each for each in (row, *fused_members_of(report).get(row, ())) if each in shown.rows]
    seen, found = set(pending), {}
    for current in pending:
        for edge in dependencies(report, shown, current - first):
            producer = first + edge.op
            if edge.port < 0 or producer in seen:
                continue
            seen.add(producer)
            if report.rows[producer].status == "fused":
                found[report.rows[producer].fused_into] = True
            elif report.rows[producer].status == "ran":
                found[producer] = True
            else:
                pending.append(producer)
    return list(found)
