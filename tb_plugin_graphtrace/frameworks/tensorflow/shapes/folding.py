"""The values of the small integer tensors from which Reshape and its kin take their shapes."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....model.columns import Floats
from ....model.graph import Graph
from ....model.tensors import DType, element_count
from .arrays import strided_index
from .containers import PASSES_ON
from .node import Node, Table, as_value, broadcast, certain, count, required

# A rule gives the value of its op's only output, or a list with one for each.
RULES: Table[Callable[[Node], Any]] = Table()
FOLDED_DTYPES = (DType.I32, DType.I64, DType.BOOL)

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("Add", "AddV2"), np.add),
    "Sub": np.subtract,
    "Mul": np.multiply,
    "FloorDiv": np.floor_divide,
    "FloorMod": np.mod,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Neg": np.negative,
    "Abs": np.abs,
    "Equal": np.equal,
    "NotEqual": np.not_equal,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "LogicalNot": np.logical_not,
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {"Prod": np.prod, "Sum": np.sum, "Max": np.max, "Min": np.min}


def _values(node: Node) -> list[Floats]:
    return [node.value(position) for position in range(len(node.inputs))]


@RULES.of("Const HostConst")
def constant(node: Node) -> Floats:
    logged = required(node.walk.graph.facts.constant(node.op))
    values = np.asarray(logged.values, np.float64)
    if missing := count(logged.dims) - len(values):
        values = np.append(values, np.full(missing, values[-1]))
    return values.reshape(certain(logged.dims))


@RULES.of("Shape ShapeN")
def shape(node: Node) -> list[Floats | None]:
    return [None if each.dims is None else as_value(each.dims) for each in node.all_known()]


@RULES.of("VariableShape")
def variable_shape(node: Node) -> Floats:
    return as_value(node.held(0))


@RULES.of("Size")
def size(node: Node) -> int:
    return count(node.dims(0))


@RULES.of("Rank")
def rank(node: Node) -> int:
    return len(node.dims(0))


@RULES.of("TensorListLength")
def list_length(node: Node) -> int | None:
    return node.known(0).length


@RULES.of("TensorListPopBack OptionalGetValue")
def taken_out(node: Node) -> list[Floats | None]:
    """A list gives itself back first."""
    values = [
        None if each.elements is None or each.dims is None else as_value(each.elements).reshape(certain(each.dims))
        for each in node.known(0).held or ()
    ]
    return [None, *values] if node.type == "TensorListPopBack" else values


@RULES.of(PASSES_ON + " EnsureShape Reshape ExpandDims Squeeze")
def same_elements(node: Node) -> Floats:
    return node.value(0).reshape(certain(node.output()))


def behind_identities(graph: Graph, op: int) -> int:
    for _ in range(len(graph.ops)):
        if op < 0 or graph.ops.type[op] != "Identity":
            break
        op = graph.op(op).first_producer
    return op


@RULES.of("_Arg")
def loop_constant(node: Node) -> Floats | None:
    """A loop's variable that each round hands on as it is."""
    graph = node.walk.graph
    return node.value(0) if behind_identities(graph, graph.op(node.op).results[0].op) == node.op else None


@RULES.of("Cast")
def cast(node: Node) -> Floats:
    value = node.value(0)
    return np.abs(np.sign(value)) if node.attribute("DstT") is DType.BOOL else value


@RULES.of(" ".join(_ARITHMETIC))
def arithmetic(node: Node) -> Floats:
    values = _values(node)
    return np.where(np.isnan(sum(values)), np.nan, _ARITHMETIC[node.type](*values))


@RULES.of(" ".join(_REDUCTIONS))
def reduction(node: Node) -> Any:
    return _REDUCTIONS[node.type](node.value(0), tuple(node.numbers(1)), keepdims=node.attribute("keep_dims", False))


@RULES.of("SelectV2")
def select(node: Node) -> Floats:
    condition, if_true, if_false = _values(node)
    return np.where(np.isnan(condition), np.nan, np.where(condition, if_true, if_false))


@RULES.of("Pack")
def pack(node: Node) -> Floats:
    return np.stack(_values(node), node.attribute("axis", 0))


@RULES.of("Unpack")
def unpack(node: Node) -> list[Floats]:
    return list(np.moveaxis(node.value(0), node.attribute("axis", 0), 0))


@RULES.of("ConcatV2")
def concat(node: Node) -> Floats:
    return np.concatenate(_values(node)[:-1], node.number(-1))


@RULES.of("StridedSlice")
def strided_slice(node: Node) -> Any:
    index, unknown = strided_index(node)
    return None if unknown else node.value(0)[tuple(index)]


@RULES.of("Slice")
def slice_(node: Node) -> Floats:
    spans = zip(node.numbers(1), certain(node.output()), strict=True)
    return node.value(0)[tuple(slice(first, first + length) for first, length in spans)]


@RULES.of("GatherV2")
def gather(node: Node) -> Floats | None:
    if node.attribute("batch_dims", 0):
        return None
    indices = np.array(node.numbers(1), np.int64).reshape(node.value(1).shape)
    return np.take(node.value(0), indices, node.number(2))


@RULES.of("Transpose")
def transpose(node: Node) -> Floats:
    return node.value(0).transpose(node.numbers(1))


@RULES.of("Range")
def range_(node: Node) -> Floats:
    return as_value(range(node.number(0), node.number(1), node.number(2)))


@RULES.of("Fill")
def fill(node: Node) -> Floats:
    return np.full(node.numbers(0), node.value(1))


@RULES.of("ZerosLike OnesLike")
def fill_like(node: Node) -> Floats:
    return np.full(certain(node.dims(0)), float(node.type == "OnesLike"))


@RULES.of("InvertPermutation")
def invert_permutation(node: Node) -> Any:
    return np.argsort(node.numbers(0))


@RULES.of("DynamicStitch")
def dynamic_stitch(node: Node) -> Floats:
    stitched, parts = np.full(certain(node.output()), np.nan), len(node.inputs) // 2
    for part in range(parts):
        stitched[node.numbers(part)] = node.value(parts + part).reshape(-1, *stitched.shape[1:])
    return stitched


@RULES.of("ConcatOffset")
def concat_offset(node: Node) -> list[Floats]:
    axis, shapes = node.number(0), _values(node)[1:]
    offsets = np.zeros((len(shapes), len(shapes[0])))
    offsets[1:, axis] = np.cumsum([each[axis] for each in shapes[:-1]])
    return list(offsets)


@RULES.of("ListDiff")
def list_difference(node: Node) -> list[Floats]:
    removed = node.numbers(1)
    kept = {position: each for position, each in enumerate(node.numbers(0)) if each not in removed}
    return [as_value(kept.values()), as_value(kept)]


@RULES.of("BroadcastArgs")
def broadcast_arguments(node: Node) -> Floats:
    return as_value(broadcast(node.sizes(0), node.sizes(1)))


@RULES.of("BroadcastGradientArgs")
def broadcast_axes(node: Node) -> list[Floats]:
    """Gives, for each side, the axes over which its gradient is summed: those where its size is 1."""
    sides = node.numbers(0), node.numbers(1)
    if sides[0] == sides[1]:
        return [as_value([])] * 2
    rank = max(map(len, sides))
    padded: list[Sequence[int]] = [[*itertools.repeat(1, rank - len(side)), *side] for side in sides]
    return [as_value(axis for axis, size in enumerate(side) if size == 1) for side in padded]


def is_small(dims: tuple[int | None, ...] | None) -> bool:
    """Paddings have two numbers for each axis, and nothing that describes a shape has more."""
    elements = element_count(dims)
    return elements is not None and elements <= 64
