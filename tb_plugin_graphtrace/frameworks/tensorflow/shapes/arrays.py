"""Shapes of the ops that make, cut, join and rearrange tensors."""

import functools
import math
from types import EllipsisType

from ....model.tensors import Dims, element_count, known_sum
from .node import Node, ShapeRule, Size, Table, UnknownError, certain, merged, required, times

RULES: Table[ShapeRule] = Table()

RANDOM = """
    RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal StatelessRandomNormal StatelessRandomNormalV2
    StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformInt StatelessRandomUniformIntV2
    StatelessRandomUniformFullIntV2 StatelessTruncatedNormal StatelessTruncatedNormalV2
"""
Index = int | slice | EllipsisType | None


@RULES.of(RANDOM + "Fill Empty StridedSliceGrad")
def as_first_says(node: Node) -> Dims:
    return node.sizes(0)


@RULES.of("BroadcastTo Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter")
def as_second_says(node: Node) -> Dims:
    return node.sizes(1)


@RULES.of("ScatterNd")
def as_third_says(node: Node) -> Dims:
    return node.sizes(2)


@RULES.of("StatelessRandomGetKeyCounter")
def key_and_counter(node: Node) -> list[Dims]:
    return [(1,), (2,)]


@RULES.of("Shape ShapeN")
def shape(node: Node) -> list[Dims]:
    return [(None if each.dims is None else len(each.dims),) for each in node.all_known()]


@RULES.of("VariableShape")
def variable_shape(node: Node) -> Dims:
    return (len(node.held(0)),)


@RULES.of("ConcatOffset")
def concat_offset(node: Node) -> list[Dims | None]:
    return [each.dims for each in node.all_known()[1:]]


@RULES.of("BroadcastArgs")
def broadcast_arguments(node: Node) -> Dims:
    return (max(certain(node.dims(0) + node.dims(1))),)


@RULES.of("Range")
def range_(node: Node) -> Dims:
    return (len(range(node.number(0), node.number(1), node.number(2))),)


@RULES.of("Reshape")
def reshape(node: Node) -> Dims:
    wanted = node.sizes(1)
    open_axes = [axis for axis, size in enumerate(wanted) if size in (None, -1)]
    whole, missing = element_count(node.known(0).dims), None
    rest = math.prod(size for size in wanted if size is not None and size != -1)
    if whole is not None and len(open_axes) == 1 and rest:
        if whole % rest:
            raise UnknownError
        missing = whole // rest
    return tuple(missing if axis in open_axes else size for axis, size in enumerate(wanted))


def _inserted(dims: Dims, axis: int, size: Size) -> Dims:
    axis %= len(dims) + 1
    return (*dims[:axis], size, *dims[axis:])


def _replaced(dims: Dims, axis: int, *sizes: Size) -> Dims:
    axis %= len(dims)
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


@RULES.of("ExpandDims")
def expand_dims(node: Node) -> Dims:
    return _inserted(node.dims(0), node.number(1), 1)


@RULES.of("Squeeze")
def squeeze(node: Node) -> Dims:
    dims = node.dims(0)
    if axes := {axis % len(dims) for axis in node.attribute("squeeze_dims", [])}:
        return tuple(size for axis, size in enumerate(dims) if axis not in axes)
    return tuple(size for size in certain(dims) if size != 1)


@RULES.of("Transpose ConjugateTranspose")
def transpose(node: Node) -> Dims:
    dims = node.dims(0)
    return tuple(dims[axis] for axis in node.numbers(1))


def _common(all_dims: list[Dims | None]) -> Dims:
    return required(functools.reduce(merged, all_dims))


@RULES.of("Pack")
def pack(node: Node) -> Dims:
    return _inserted(_common([each.dims for each in node.all_known()]), node.attribute("axis", 0), len(node.inputs))


@RULES.of("Unpack")
def unpack(node: Node) -> list[Dims]:
    return [_replaced(node.dims(0), node.attribute("axis", 0))] * _output_count(node)


def _output_count(node: Node) -> int:
    return len(node.walk.graph.facts.outputs(node.op))


@RULES.of("ConcatV2")
def concat(node: Node) -> Dims:
    axis, parts = node.number(-1), [each.dims for each in node.all_known()[:-1]]
    others = _common([_replaced(dims, axis, None) if dims else None for dims in parts])
    return _replaced(others, axis, known_sum(dims[axis] if dims else None for dims in parts))


@RULES.of("Split")
def split(node: Node) -> list[Dims]:
    dims, axis, parts = node.dims(1), node.number(0), _output_count(node)
    size = dims[axis]
    return [_replaced(dims, axis, None if size is None else size // parts)] * parts


@RULES.of("SplitV")
def split_unevenly(node: Node) -> list[Dims]:
    dims, sizes, axis = node.dims(0), node.sizes(1), node.number(2)
    rest = known_sum([dims[axis], times(-1, known_sum(size for size in sizes if size != -1))])
    return [_replaced(dims, axis, rest if size == -1 else size) for size in sizes]


@RULES.of("Slice")
def slice_(node: Node) -> Dims:
    wanted = node.sizes(2)
    if -1 not in wanted:
        return wanted
    rests = (known_sum([size, times(-1, first)]) for size, first in zip(node.dims(0), node.sizes(1), strict=True))
    return tuple(rest if size == -1 else size for size, rest in zip(wanted, rests, strict=True))


def strided_index(node: Node) -> tuple[list[Index], set[int]]:
    """A StridedSlice as NumPy would write it, and the positions in that whose numbers are unknown."""
    masks = [node.attribute(f"{name}_mask", 0) for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")]
    index: list[Index] = []
    unknown = set()
    for position, (first, last, step) in enumerate(zip(node.sizes(1), node.sizes(2), node.sizes(3), strict=True)):
        from_start, to_end, is_ellipsis, is_new, shrinks = (mask >> position & 1 for mask in masks)
        if is_ellipsis or is_new:
            index.append(... if is_ellipsis else None)
            continue
        index.append((first or 0) if shrinks else slice(None if from_start else first, None if to_end else last, step))
        needed = [first] if shrinks else [step, 0 if from_start else first, 0 if to_end else last]
        if None in needed:
            unknown.add(position)
    return index, unknown


@RULES.of("StridedSlice")
def strided_slice(node: Node) -> Dims:
    remaining, (index, unknown) = list(node.dims(0)), strided_index(node)
    spanned = len(remaining) - sum(isinstance(each, int | slice) for each in index)
    sizes: list[Size] = []
    for position, each in enumerate(index):
        if each is None:
            sizes.append(1)
        elif each is ...:
            sizes += remaining[:spanned]
            del remaining[:spanned]
        else:
            size = remaining.pop(0)
            if isinstance(each, slice):
                sizes.append(None if size is None or position in unknown else len(range(size)[each]))
    return (*sizes, *remaining)


@RULES.of("Tile")
def tile(node: Node) -> Dims:
    return tuple(times(*pair) for pair in zip(node.dims(0), node.sizes(1), strict=True))


@RULES.of("Pad PadV2 MirrorPad MirrorPadGrad")
def pad(node: Node) -> Dims:
    margins, sign = node.sizes(1), -1 if node.type == "MirrorPadGrad" else 1
    added = (times(sign, known_sum(margins[at : at + 2])) for at in range(0, len(margins), 2))
    return tuple(known_sum(pair) for pair in zip(node.dims(0), added, strict=True))


@RULES.of("Gather GatherV2 ResourceGather")
def gather(node: Node) -> Dims:
    if node.type == "ResourceGather" and not node.known(0).held and not node.attribute("batch_dims", 0):
        # A graph may lack the variable's shape, and still declare that of the rows which are taken from it.
        (declared,) = node.walk.graph.facts.outputs(node.op)
        if declared.dims is not None:
            return node.dims(1) + declared.dims[len(node.dims(1)) :]
    table, indices = node.held(0) if node.type == "ResourceGather" else node.dims(0), node.dims(1)
    batch_dims = node.attribute("batch_dims", 0)
    batch_dims += len(indices) if batch_dims < 0 else 0
    return _replaced(table, node.number(2) if node.type == "GatherV2" else batch_dims, *indices[batch_dims:])


@RULES.of("GatherNd")
def gather_nd(node: Node) -> Dims:
    (depth,) = certain(node.dims(1)[-1:])
    return node.dims(1)[:-1] + node.dims(0)[depth:]


@RULES.of("OneHot")
def one_hot(node: Node) -> Dims:
    return _inserted(node.dims(0), node.attribute("axis", -1), *node.sizes(1))


@RULES.of("Where")
def where(node: Node) -> Dims:
    return None, len(node.dims(0))


@RULES.of("DynamicStitch")
def dynamic_stitch(node: Node) -> Dims:
    parts = len(node.inputs) // 2
    last = max(index for part in range(parts) for index in node.numbers(part))
    return (last + 1, *node.dims(parts)[len(node.dims(0)) :])


@RULES.of("SpaceToBatchND")
def space_to_batch(node: Node) -> Dims:
    (batch, *rest), blocks, margins = node.dims(0), node.numbers(1), node.numbers(2)
    padded = (size + sum(margins[2 * axis : 2 * axis + 2]) for axis, size in enumerate(certain(rest[: len(blocks)])))
    sizes = (size // block for size, block in zip(padded, blocks, strict=True))
    return (times(batch, *blocks), *sizes, *rest[len(blocks) :])


@RULES.of("BatchToSpaceND")
def batch_to_space(node: Node) -> Dims:
    (batch, *rest), blocks, crops = node.dims(0), node.numbers(1), node.numbers(2)
    spread = (size * block for size, block in zip(certain(rest[: len(blocks)]), blocks, strict=True))
    sizes = (size - sum(crops[2 * axis : 2 * axis + 2]) for axis, size in enumerate(spread))
    return (None if batch is None else batch // math.prod(blocks), *sizes, *rest[len(blocks) :])


@RULES.of("BroadcastGradientArgs ListDiff")
def two_vectors(node: Node) -> list[Dims]:
    """Infers two vectors whose lengths show only in their values."""
    values = (node.walk.value(node.op, port) for port in (0, 1))
    return [(None,) if value is None else value.shape for value in values]
