"""Finds the op that does a fused kernel's work.

TensorFlow names a fused kernel after the last op of its chain: `conv/Relu:_FusedConv2D` is the convolution, its
BiasAdd and its Relu. So walk up from that op, through cheap ops that have no kernel of their own, to the convolution.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from ..model.graph import Graph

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

UNARY_CHAIN = "_UnaryOpsComposition"
_UNARY = re.compile(
    r"Abs|A?(Cos|Sin|Tan)h?|A(cos|sin|tan)h?|Ceil|Floor|Rint|Round|Exp(m1)?|Inv|Log(1p)?|Neg|Reciprocal|Rsqrt|Sqrt"
    r"|Square|Sigmoid|Relu6?|S?[Ee]lu"
)


class Fusion(NamedTuple):
    worker: int
    members: list[int]
    certain: bool


def fused_worker_type(kernel_type: str) -> str | None:
    if not _FUSED_TYPE.fullmatch(kernel_type):
        return None
    return next((worker for worker in _WORKERS if worker in kernel_type), None)


def find_fusion(graph: Graph, last: int, worker_type: str, survives: Callable[[int], bool]) -> Fusion | None:
    """`survives` tells whether an op is known to have stayed a node of its own."""

    def works(index: int) -> bool:
        op_type = graph.ops[index].type
        return worker_type in op_type and "Backprop" not in op_type.replace(worker_type, "")

    if works(last):
        return Fusion(last, [], True)
    visited, level, workers = {last}, [last], []
    for _ in range(_MAX_CHAIN):
        producers = dict.fromkeys(given.op for index in level for given in graph.ops[index].inputs if given.op >= 0)
        absorbed = [index for index in producers if index not in visited and not survives(index)]
        workers = [index for index in absorbed if works(index)]
        level = [index for index in absorbed if _FUSABLE.fullmatch(graph.ops[index].type)]
        visited.update(level)
        if workers or not level:
            break
    if not workers:
        return None
    members = {workers[0]}
    while grown := {i for i in visited - members if any(given.op in members for given in graph.ops[i].inputs)}:
        members |= grown
    return Fusion(workers[0], sorted(members - {workers[0]}), len(workers) == 1)


def unary_chain(graph: Graph, last: int, survives: Callable[[int], bool]) -> list[int]:
    """The element-wise ops that were composed into the one after them. None of them does more work than another."""
    members: list[int] = []
    while len(members) < _MAX_CHAIN and graph.ops[last].inputs:
        last = graph.ops[last].inputs[0].op
        if last < 0 or survives(last) or not _UNARY.fullmatch(graph.ops[last].type) or len(graph.consumers[last]) > 1:
            break
        members.append(last)
    return members


def bias_ops(graph: Graph, worker: int) -> list[int]:
    """The BiasAdd after a convolution, or the BiasAddGrad that takes the same gradient as a filter's."""
    op = graph.ops[worker]
    if "Backprop" not in op.type:
        return [index for index in graph.consumers[worker] if graph.ops[index].type == "BiasAdd"]
    gradient = op.inputs[-1].op if op.inputs else -1
    return [index for index in graph.consumers[gradient] if graph.ops[index].type == "BiasAddGrad" and gradient >= 0]
