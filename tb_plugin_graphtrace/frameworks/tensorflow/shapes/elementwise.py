"""Shapes of the ops that work element by element, or reduce along axes."""

import functools

from ....model.tensors import Dims
from .node import Node, ShapeRule, Table, UnknownError, broadcast, merged

RULES: Table[ShapeRule] = Table()

UNARY = """
    Abs Acos Acosh Angle Asin Asinh Atan Atanh Ceil ComplexAbs Conj Cos Cosh Digamma Elu Erf Erfc Erfinv Exp Expm1 Floor
    Inv Invert IsFinite IsInf IsNan LeakyRelu Lgamma Log Log1p LogicalNot Ndtri Neg Reciprocal Relu Relu6 Rint Round
    Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square Tan Tanh
"""
BINARY = """
    Add AddV2 ApproximateEqual Atan2 BitwiseAnd BitwiseOr BitwiseXor Complex Div DivNoNan Equal FloorDiv FloorMod
    Greater GreaterEqual LeftShift Less LessEqual LogicalAnd LogicalOr Maximum Minimum Mod Mul MulNoNan NotEqual Pow
    RealDiv RightShift SquaredDifference Sub TruncateDiv TruncateMod Xdivy Xlog1py Xlogy
"""
GRADIENTS = """
    EluGrad InvGrad LeakyReluGrad ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad SeluGrad SigmoidGrad SoftplusGrad
    SoftsignGrad SqrtGrad TanhGrad
"""
REDUCTIONS = "All Any EuclideanNorm Max Mean Min Prod Sum"
# These only move, convert or make up elements.
COPIES = """
    Cast CheckNumerics CheckNumericsV2 CollectiveReduce CollectiveReduceV2 DeepCopy Imag InvertPermutation
    MatrixBandPart MatrixSetDiagV3 NcclAllReduce OnesLike RandomShuffle Real ReverseSequence ReverseV2 Roll Snapshot
    TensorScatterUpdate TensorStridedSliceUpdate
"""
_OTHERS = """
    AdjustContrastv2 AdjustHue AdjustSaturation Assign AssignAdd AssignSub BiasAdd BiasAddV1 ClipByValue Cumprod Cumsum
    HSVToRGB LogSoftmax LRN LRNGrad RGBToHSV Softmax TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub
    ApplyAdadelta ApplyAdagrad ApplyAdam ApplyGradientDescent ApplyMomentum ApplyRMSProp
    MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad
"""


@RULES.of(UNARY + COPIES + _OTHERS)
def like_first(node: Node) -> Dims:
    return node.dims(0)


@RULES.of(BINARY + "SelectV2")
def broadcast_together(node: Node) -> Dims:
    return functools.reduce(broadcast, map(node.dims, range(len(node.inputs))))


@RULES.of(GRADIENTS)
def like_both(node: Node) -> list[Dims | None]:
    return [merged(node.known(0).dims, node.known(1).dims)]


@RULES.of("Select")
def select(node: Node) -> list[Dims | None]:
    return [merged(node.known(1).dims, node.known(2).dims)]


def _reduced(dims: Dims, axes: list[int], keeps_dims: bool) -> Dims:
    gone = {axis % len(dims) for axis in axes}
    return tuple(1 if axis in gone else size for axis, size in enumerate(dims) if keeps_dims or axis not in gone)


@RULES.of(REDUCTIONS + " ArgMax ArgMin")
def reduction(node: Node) -> Dims:
    return _reduced(node.dims(0), node.numbers(1), node.attribute("keep_dims", False))


@RULES.of("L2Loss Rank Size TensorListLength OptionalHasValue")
def scalar(node: Node) -> Dims:
    return ()


@RULES.of("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd")
def segments(node: Node) -> Dims:
    return (*node.sizes(2), *node.dims(0)[len(node.dims(1)) :])


@RULES.of("TopKV2")
def top_k(node: Node) -> list[Dims]:
    return [(*node.dims(0)[:-1], *node.sizes(1))] * 2


@RULES.of("InTopKV2 ResizeBicubicGrad ResizeBilinearGrad")
def like_second(node: Node) -> Dims:
    return node.dims(1)


@RULES.of("Unique")
def unique(node: Node) -> list[Dims | None]:
    return [(None,), node.known(0).dims]


@RULES.of("Bitcast")
def bitcast(node: Node) -> Dims:
    widths = {"".join(filter(str.isdigit, node.attribute(name).value)) for name in ("T", "type")}
    if len(widths) > 1:
        raise UnknownError
    return node.dims(0)
