"""Shapes of products, convolutions and the other ops of neural networks."""

from collections.abc import Sequence

from ....model.tensors import Dims
from .node import Node, ShapeRule, Size, Table, broadcast, merged, times

RULES: Table[ShapeRule] = Table()

PRODUCTS = "MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3"
BATCH_NORMS = "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"
BATCH_NORM_GRADIENTS = "FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3"
POOLS = "AvgPool AvgPool3D MaxPool MaxPool3D"


def matrices(node: Node) -> tuple[Dims, Dims]:
    """The two sides of a product, after any transposing."""
    names = ("transpose_a", "transpose_b") if node.type == "MatMul" else ("adj_x", "adj_y")
    left, right = (
        (*dims[:-2], dims[-1], dims[-2]) if node.attribute(name, False) else dims
        for dims, name in zip((node.dims(0), node.dims(1)), names, strict=True)
    )
    return left, right


@RULES.of(PRODUCTS)
def product(node: Node) -> Dims:
    left, right = matrices(node)
    return (*broadcast(left[:-2], right[:-2]), left[-2], right[-1])


def einsum_sizes(node: Node) -> tuple[dict[str, Size], Dims, str]:
    """The size of each letter, the dims that "..." stands for, and the result's term with one dot for those."""
    terms, result = node.attribute("equation").decode().replace("...", ".").split("->")
    sizes: dict[str, Size] = {}
    batch: Dims = ()
    for position, term in enumerate(terms.split(",")):
        dims, (before, _, after) = node.dims(position), term.partition(".")
        spanned = slice(len(before), len(dims) - len(after))
        batch = broadcast(batch, dims[spanned])
        for letter, size in zip(before + after, dims[: spanned.start] + dims[spanned.stop :], strict=True):
            sizes[letter] = size if sizes.get(letter) is None else sizes[letter]
    return sizes, batch, result


@RULES.of("Einsum")
def einsum(node: Node) -> Dims:
    sizes, batch, result = einsum_sizes(node)
    return tuple(size for letter in result for size in (batch if letter == "." else [sizes[letter]]))


def _channel_axis(node: Node) -> int:
    return 1 if node.attribute("data_format", b"NHWC").startswith(b"NC") else -1


def _slid(node: Node, window: Sequence[Size], channels: Size) -> Dims:
    """The result of sliding a window over the first input."""
    sizes, channel_axis, padding = list(node.dims(0)), _channel_axis(node), node.attribute("padding")
    strides, dilations = node.attribute("strides"), node.attribute("dilations") or [1] * len(sizes)
    margins = node.attribute("explicit_paddings") if padding == b"EXPLICIT" else [0] * (2 * len(sizes))
    if len(strides) != len(sizes):
        raise ValueError("more than one batch dimension")
    for axis, width in enumerate(window, 2 if channel_axis == 1 else 1):
        size = sizes[axis]
        if size is None or width is None:
            sizes[axis] = None
        elif padding == b"SAME":
            sizes[axis] = -(-size // strides[axis])
        else:
            reach = (width - 1) * dilations[axis] + 1
            sizes[axis] = (size + sum(margins[2 * axis : 2 * axis + 2]) - reach) // strides[axis] + 1
    sizes[channel_axis] = channels
    return tuple(sizes)


@RULES.of("Conv2D Conv3D")
def convolution(node: Node) -> Dims:
    kernel = node.dims(1)
    return _slid(node, kernel[:-2], kernel[-1])


@RULES.of("DepthwiseConv2dNative")
def depthwise_convolution(node: Node) -> Dims:
    kernel = node.dims(1)
    return _slid(node, kernel[:-2], times(*kernel[-2:]))


@RULES.of(POOLS)
def pool(node: Node) -> Dims:
    window, channel_axis = node.attribute("ksize"), _channel_axis(node)
    if window[0] != 1 or window[channel_axis] != 1:
        raise ValueError("it pools over the batch or the channels")
    return _slid(node, window[2:] if channel_axis == 1 else window[1:-1], node.dims(0)[channel_axis])


@RULES.of("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput AvgPoolGrad AvgPool3DGrad")
def input_gradient(node: Node) -> Dims:
    sizes = node.sizes(0)
    if len(sizes) < 4:
        raise ValueError("it gives only a height and a width")
    return sizes


@RULES.of("BiasAddGrad")
def bias_gradient(node: Node) -> Dims:
    return (node.dims(0)[_channel_axis(node)],)


@RULES.of(BATCH_NORMS)
def batch_norm(node: Node) -> list[Dims | None]:
    return [node.known(0).dims, *[node.known(1).dims] * 4]


@RULES.of(BATCH_NORM_GRADIENTS)
def batch_norm_gradient(node: Node) -> list[Dims | None]:
    return [merged(node.known(0).dims, node.known(1).dims), *[node.known(2).dims] * 2, (0,), (0,)]


@RULES.of("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
def cross_entropy(node: Node) -> list[Dims]:
    logits = node.dims(0) if node.type.startswith("Sparse") else broadcast(node.dims(0), node.dims(1))
    return [logits[:1], logits]


@RULES.of("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ResizeNearestNeighborGrad")
def resize(node: Node) -> Dims:
    return (node.dims(0)[0], *node.sizes(1), node.dims(0)[-1])


@RULES.of("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def image_transform(node: Node) -> Dims:
    return (node.dims(0)[0], *node.sizes(2), node.dims(0)[-1])


@RULES.of("ExtractImagePatches")
def patches(node: Node) -> Dims:
    window = node.attribute("ksizes")[1:-1]
    reach = [(width - 1) * rate + 1 for width, rate in zip(window, node.attribute("rates")[1:-1], strict=True)]
    return _slid(node, reach, times(node.dims(0)[-1], *window))
