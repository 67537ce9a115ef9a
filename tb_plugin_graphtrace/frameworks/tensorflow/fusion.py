"""Finds the op that does a fused kernel's work.

TensorFlow names a fused kernel after the last op of its chain: `conv/Relu:_FusedConv2D` is the convolution, its
BiasAdd and its Relu. So walk up from that op, through cheap ops that have no kernel of their own, to the convolution.
"""

import re
from collections.abc import Callable, Container

from ...model.graph import Graph
from ..base import Fusion

# Longer names first, since a kernel's type is searched for these.
_WORKERS = (
    *("Conv2DBackpropFilter", "DepthwiseConv2d", "Conv2D", "Conv3D", "BatchMatMul", "MatMul"),
    *("BatchNormGrad", "BatchNorm"),
)
_FUSED_TYPE = re.compile(r"_\w*(Fused|With)\w*")
_FUSABLE = re.compile(
    r"BiasAdd(V1)?|Add(V2|N)?|Sub|Mul|RealDiv|Pow|Square|Erfc?|Neg|Maximum|Tanh|Sigmoid|Softplus|Relu6?|ReluGrad"
    r"|LeakyRelu|Elu|FusedBatchNorm(V\d)?|Identity|Squeeze|Reshape|Cast"
)
_MAX_CHAIN = 12

_UNARY_CHAIN = "_UnaryOpsComposition"
_UNARY = re.compile(
    r"Abs|A?(Cos|Sin|Tan)h?|A(cos|sin|tan)h?|Ceil|Floor|Rint|Round|Exp(m1)?|Inv|Log(1p)?|Neg|Reciprocal|Rsqrt|Sqrt"
    r"|Square|Sigmoid|Relu6?|S?[Ee]lu"
)


def fused_worker_type(kernel_type: str) -> str | None:
    if not _FUSED_TYPE.fullmatch(kernel_type):
        return None
    return next((worker for worker in _WORKERS if worker in kernel_type), None)


def find_fusion(
    graph: Graph, kernel_type: str, last: int, named: Container[int], optimized: Container[str]
) -> Fusion | None:
    def survives(op: int) -> bool:
        """Whether an op is known to have stayed a node of its own."""
        return op in named or graph.ops.name[op] in optimized

    if kernel_type == _UNARY_CHAIN:
        return Fusion(last, _unary_chain(graph, last, survives), certain=True)
    worker_type = fused_worker_type(kernel_type)
    if worker_type is None:
        return None
    # oneDNN adds the bias in a pass that comes after the logged optimized graph.
    with_bias = kernel_type.endswith("WithBias")
    fusion = _walk_to_worker(graph, last, worker_type, named.__contains__ if with_bias else survives)
    if fusion is None:
        return Fusion(last, (), certain=False)
    biases = [op for op in _bias_ops(graph, fusion.worker) if op not in named] if with_bias else []
    return fusion._replace(members=[*fusion.members, *biases])


def _producers(graph: Graph, op: int) -> list[int]:
    return [given.op for given in graph.op(op).inputs if given.op >= 0]


def _walk_to_worker(graph: Graph, last: int, worker_type: str, survives: Callable[[int], bool]) -> Fusion | None:
    types = graph.ops.type

    def works(op: int) -> bool:
        return worker_type in types[op] and "Backprop" not in types[op].replace(worker_type, "")

    if works(last):
        return Fusion(last, (), certain=True)
    visited, level, workers = {last}, [last], []
    for _ in range(_MAX_CHAIN):
        producers = dict.fromkeys(producer for op in level for producer in _producers(graph, op))
        absorbed = [op for op in producers if op not in visited and not survives(op)]
        workers = [op for op in absorbed if works(op)]
        level = [op for op in absorbed if _FUSABLE.fullmatch(types[op])]
        visited.update(level)
        if workers or not level:
            break
    if not workers:
        return None
    members = {workers[0]}
    while grown := {op for op in visited - members if members.intersection(_producers(graph, op))}:
        members |= grown
    return Fusion(workers[0], sorted(members - {workers[0]}), certain=len(workers) == 1)


def _unary_chain(graph: Graph, last: int, survives: Callable[[int], bool]) -> list[int]:
    """The element-wise ops that were composed into the one after them. None of them does more work than another."""
    members: list[int] = []
    while len(members) < _MAX_CHAIN:
        last = graph.op(last).first_producer
        if (
            last < 0
            or survives(last)
            or not _UNARY.fullmatch(graph.ops.type[last])
            or len(graph.op(last).consumers) > 1
        ):
            break
        members.append(last)
    return members


def _bias_ops(graph: Graph, worker: int) -> list[int]:
    """The BiasAdd after a convolution, or the BiasAddGrad that takes the same gradient as a filter's."""
    op = graph.op(worker)
    if "Backprop" not in op.type:
        return [consumer for consumer in op.consumers if graph.ops.type[consumer] == "BiasAdd"]
    gradient = op.inputs[-1].op if op.inputs else -1
    if gradient < 0:
        return []
    return [consumer for consumer in graph.op(gradient).consumers if graph.ops.type[consumer] == "BiasAddGrad"]
