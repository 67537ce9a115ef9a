"""How many FLOPs each type of op does. docs/reference/cost.md compares these counts with TensorFlow's."""

from collections.abc import Callable

from .shapes import arrays, containers, elementwise, networks
from .shapes.node import Node, Table, count

RULES: Table[Callable[[Node], int]] = Table()

# Each output is an input under another name or shape, so nothing is computed or copied.
VIEWS = containers.PASSES_ON + " IdentityN Reshape Squeeze ExpandDims Bitcast EnsureShape ReadVariableOp Switch _Retval"
# These read no more of a tensor than its shape, or handle it whole without touching its elements.
BOOKKEEPING = """
    _Arg Assert AssignVariableOp BroadcastArgs BroadcastGradientArgs ConcatOffset Const EmptyTensorList LoopCond Merge
    NoOp OptionalFromValue OptionalGetValue OptionalHasValue OptionalNone Placeholder PlaceholderWithDefault Rank Shape
    ShapeN Size TensorListElementShape TensorListGetItem TensorListLength TensorListPopBack TensorListPushBack
    TensorListReserve TensorListSetItem VarHandleOp VariableShape VariableV2
"""
# These read only what they write.
PICKS = "Gather GatherNd GatherV2 ResourceGather Slice StridedSlice TensorListStack"
_MOVES = """
    Assign BatchToSpaceND BroadcastTo ConcatV2 ConjugateTranspose DynamicStitch ExtractImagePatches Fill MirrorPad
    OneHot Pack Pad PadV2 Range ResizeNearestNeighbor SpaceToBatchND Split SplitV StridedSliceGrad
    TensorListFromTensor Tile Transpose Unique Unpack Where ZerosLike StatelessRandomGetKeyCounter
"""
_PER_OUTPUT = {
    "ClipByValue": 2,
    "ResizeBilinear": 9,  # three interpolations, each a difference, a product and a sum
}
_PER_INPUT = {
    "L2Loss": 2,
    # The maximum, the difference from it, the exponential, the sum and the quotient.
    **dict.fromkeys(("Softmax", "LogSoftmax"), 5),
    # A softmax, and its difference from the labels.
    **dict.fromkeys(("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"), 6),
    "ResizeBilinearGrad": 8,  # a product and a sum for each of four corners
}
# For each element of the weights, counted from the formula in the op's documentation.
UPDATES = {
    "GradientDescent": 2,
    "Momentum": 4,
    "KerasMomentum": 4,
    "Adagrad": 6,
    "AdagradV2": 7,
    "AdaMax": 10,
    "RMSProp": 11,
    "Adam": 12,
    "AdamWithAmsgrad": 13,
    "Adadelta": 16,
}


@RULES.of(" ".join((VIEWS, BOOKKEEPING, PICKS, _MOVES, elementwise.COPIES, arrays.RANDOM)))
def none(node: Node) -> int:
    return 0


@RULES.of(elementwise.UNARY + elementwise.BINARY + elementwise.GRADIENTS + "BiasAdd BiasAddV1 Select SelectV2")
def one_per_output(node: Node) -> int:
    return count(node.output())


@RULES.of(" ".join(_PER_OUTPUT))
def several_per_output(node: Node) -> int:
    return _PER_OUTPUT[node.type] * count(node.output())


@RULES.of(" ".join(_PER_INPUT))
def several_per_input(node: Node) -> int:
    return _PER_INPUT[node.type] * count(node.dims(0))


@RULES.of("Mean Cumsum Cumprod UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin ResizeNearestNeighborGrad")
def one_per_input(node: Node) -> int:
    return count(node.dims(0))


@RULES.of("AssignAddVariableOp AssignSubVariableOp AssignAdd AssignSub ResourceScatterAdd ResourceScatterSub")
def one_per_update(node: Node) -> int:
    return count(node.dims(-1))


@RULES.of("All Any Max Min Prod Sum ArgMax ArgMin BiasAddGrad")
def reduction(node: Node) -> int:
    return max(count(node.dims(0)) - count(node.output()), 0)


@RULES.of("AddN")
def sum_of_all(node: Node) -> int:
    return (len(node.inputs) - 1) * count(node.output())


@RULES.of(networks.PRODUCTS)
def product(node: Node) -> int:
    left, _ = networks.matrices(node)
    return 2 * count(node.output()) * count(left[-1:])


@RULES.of("Einsum")
def einsum(node: Node) -> int:
    sizes, batch, _ = networks.einsum_sizes(node)
    terms = count((*batch, *sizes.values()))
    return 2 * terms if len(node.inputs) > 1 else terms - count(node.output())


def _convolution(node: Node, result: tuple[int | None, ...], kernel: tuple[int | None, ...]) -> int:
    """Counts the FLOPs of the forward convolution. Each of its gradients does as many."""
    return 2 * count(result) * count(kernel[:-2] if node.type.startswith("Depthwise") else kernel[:-1])


@RULES.of("Conv2D Conv3D DepthwiseConv2dNative")
def convolution(node: Node) -> int:
    return _convolution(node, node.output(), node.dims(1))


@RULES.of("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput")
def input_gradient(node: Node) -> int:
    return _convolution(node, node.dims(2), node.dims(1))


@RULES.of("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter")
def filter_gradient(node: Node) -> int:
    return _convolution(node, node.dims(2), node.output())


@RULES.of(networks.POOLS)
def pool(node: Node) -> int:
    return count(node.output()) * count(node.attribute("ksize"))


@RULES.of("AvgPoolGrad AvgPool3DGrad")
def average_pool_gradient(node: Node) -> int:
    return 2 * count(node.dims(1)) * count(node.attribute("ksize"))


@RULES.of("MaxPoolGrad MaxPool3DGrad")
def max_pool_gradient(node: Node) -> int:
    """The gradient of a pooling finds each maximum again, and adds the gradient there."""
    return count(node.dims(1)) * (count(node.attribute("ksize")) + 1)


@RULES.of(networks.BATCH_NORMS)
def batch_norm(node: Node) -> int:
    """A scale and a shift. In training, also one for the mean and three for the variance."""
    return (6 if node.attribute("is_training", True) else 2) * count(node.dims(0))


@RULES.of(networks.BATCH_NORM_GRADIENTS)
def batch_norm_gradient(node: Node) -> int:
    """Four for the gradients of the scale and the shift. The input's takes one, or in training four."""
    return (8 if node.attribute("is_training", True) else 5) * count(node.dims(0))


@RULES.of(" ".join(f"{prefix}Apply{name}" for name in UPDATES for prefix in ("", "Resource")))
def update(node: Node) -> int:
    """The gradient is its largest input."""
    elements = max(count(node.dims(position)) for position in range(len(node.inputs)))
    return UPDATES[node.type.partition("Apply")[2]] * elements
