"""Kernels find their ops through calls, loops, fusions and the optimizer's rewrites."""

import pytest
import raw
from builders import call, event, graph_def, write_run, xspace
from support import DEMO_LOGS, near, op, whole

import tb_plugin_graphtrace as graphtrace


def joined(tmp_path, nodes, kernels):
    """One call that ran each kernel for 10 µs, beside a few that pair it with the graph."""
    anchors = [f"anchor{index}" for index in range(len(kernels) + 1)]
    names = [*kernels, *(f"{name}:Neg" for name in anchors)]
    worker = [event(name, 10 + 20 * index, 10) for index, name in enumerate(names)]
    lines = {"python": call("step", 7, 0, 1000), "worker": [event("ExecutorState::Process", 5, 900, id=7), *worker]}
    graph = graph_def("x Placeholder", *nodes, *(f"{name} Neg x" for name in anchors))
    return graphtrace.load(write_run(tmp_path, graph, xspace({"/host:CPU": lines})))


@pytest.mark.parametrize(
    ("case", "worker", "last"),
    [
        ("keras3.16-first-batch", "net/conv_a/convolution", "net/conv_a/Relu"),
        ("keras2.15-mid-run", "net/conv_a/Conv2D", "net/conv_a/Relu"),
        ("tf1.15-run-metadata", "hidden/MatMul", "hidden/Relu"),
    ],
)
def test_a_fused_kernel_is_charged_to_the_op_that_works(case, worker, last):
    report = whole(case)
    charged, fused = report.explain(worker), report.explain(last)
    assert charged.host_us == near(raw.total_us(case, f"^{last}:_Fused"))
    assert charged.match == "rewritten"
    assert charged.fused == [last.replace("Relu", "BiasAdd"), last]
    assert fused.status == "fused"
    assert fused.fused_into == worker
    assert fused.host_us == 0


def test_a_fused_shortcut_takes_the_convolution_that_has_no_kernel(tmp_path):
    nodes = ["a Conv2D x x", "a_bias BiasAdd a x", "b Conv2D x x", "b_bias BiasAdd b x", "sum AddV2 a_bias b_bias"]
    report = joined(tmp_path, nodes, ["a_bias:_FusedConv2D", "sum:_MklNativeFusedConv2D"])
    for convolution in op(report, "^a$"), op(report, "^b$"):
        assert convolution.host_us == 10
        assert convolution.match == "rewritten"
    assert report.explain("b").fused == ["b_bias", "sum"]


def test_a_fusion_that_could_be_either_of_two_is_a_guess(tmp_path):
    report = joined(tmp_path, ["a MatMul x x", "b MatMul x x", "sum AddV2 a b"], ["sum:_FusedMatMul"])
    assert report.ops("^a$")[0].match == "guess"
    assert report.host.guessed_us == 10


def test_a_filter_gradient_that_also_sums_the_bias_gradient():
    found = graphtrace.load(DEMO_LOGS / "cnn").explain("gradient_tape/net/conv_b/BiasAdd/BiasAddGrad")
    assert found.status == "fused"
    assert found.fused_into == "gradient_tape/net/conv_b/convolution/Conv2DBackpropFilter"


def test_composed_unary_ops():
    found = whole("keras3.16-attention").explain("gradient_tape/net/feed_forward/up/Gelu/Exp")
    assert found.kernels[0].name.endswith("unary_ops_composition:_UnaryOpsComposition")
    assert len(found.fused) == 1  # In the raw optimized graph, its op_names are Neg and Exp.


@pytest.mark.parametrize(
    ("kernel", "node"),
    [
        ("moments/truediv:Mul", "moments/truediv RealDiv"),
        ("scope/ArithmeticOptimizer/AddOpsRewrite_add_1:AddN", "scope/add_1 AddV2"),
        ("ArithmeticOptimizer/ReorderCastLikeAndValuePreserving_int64_Cast_1:Cast", "Cast_1 Cast"),
        ("a/ArithmeticOptimizer/HoistCommonFactor_Mul_ArithmeticOptimizer/AddOpsRewrite_add:Mul", "a/add AddV2"),
        ("ConstantFolding/loss/truediv_recip:Reciprocal", "loss/truediv RealDiv"),
        ("net/conv-0-TransposeNHWCToNCHW-LayoutOptimizer:Transpose", "net/conv Conv2D"),
        ("net/conv-0-0-TransposeNCHWToNHWC-LayoutOptimizer:Transpose", "net/conv Conv2D"),
        ("net/conv-0-CastToFp16-AutoMixedPrecision:Cast", "net/conv Conv2D"),
        ("while_4/body/_1/while/add:AddV2", "while/body/while/add AddV2"),
        ("mul_0:Mul", "mul Mul"),
        ("net/conv/_4:_Recv", "net/conv Conv2D"),
        ("net/conv/_3:_Send", "net/conv Conv2D"),
        ("StatefulPartitionedCall/StatefulPartitionedCall_2/net/conv:Conv2D", "net/conv Conv2D"),
    ],
)
def test_a_rewritten_name_leads_back_to_its_op(tmp_path, kernel, node):
    found = joined(tmp_path, [f"{node} x"], [kernel]).explain(node.split()[0])
    assert found.host_us == 10
    assert found.match == "rewritten"
    assert found.kernels[0].name == kernel


@pytest.mark.parametrize("kernel", ["sequential/dense/MatMul:MatMul", "dense_1/MatMul:MatMul"])
def test_a_name_that_is_only_alike_is_marked_as_a_guess(tmp_path, kernel):
    found = joined(tmp_path, ["dense/MatMul MatMul x x"], [kernel]).explain("dense/MatMul")
    assert found.host_us == 10
    assert found.match == "guess"
    assert "guess" in found.reason


def test_a_guess_is_never_mixed_into_a_known_time(tmp_path):
    report = joined(tmp_path, ["dense/MatMul MatMul x x"], ["dense/MatMul:MatMul", "dense_1/MatMul:MatMul"])
    assert op(report, "^dense/").host_us == 10
    assert op(report, "^dense_1/").graph is None


def test_one_function_called_twice():
    report = whole("tf2.22-nested-calls")
    for name in "heavy/StatefulPartitionedCall/square", "light/StatefulPartitionedCall/square":
        assert op(report, f"^{name}$").host_us == near(raw.total_us("tf2.22-nested-calls", f"^{name}:"))
    assert op(report, "^sum_heavy$").inputs[0] == "heavy/StatefulPartitionedCall/Identity"
    assert op(report, "^light/.*/square/ReadVariableOp$").inputs == ["b"]


def test_an_op_in_a_branch_in_a_loop():
    found = op(whole("tf2.22-control-flow"), "/every_third$")
    assert found.name == "while/body/while/cond/then/while/cond/every_third"
    assert found.type == "MatMul"
    assert found.count == 3 * 6  # The recipe takes this branch in 3 of 9 rounds, in each of 6 steps.
    assert found.host_us == near(raw.total_us("tf2.22-control-flow", "/every_third:"))
    assert found.match == "exact"
    assert found.inputs[0] == "while/body/while_placeholder_1"


def test_a_call_that_was_not_inlined_gets_its_prefix_back():
    found = whole("tf-keras2.22-lstm").explain("net/lstm/PartitionedCall/while_15/body/while/MatMul_1")
    assert found.match == "exact"
    assert found.kernels[0].name == "while_15/body/_1/while/MatMul_1:_MklMatMul"


def test_replicas_keep_their_own_time():
    timed = {each.name.startswith("replica_1/") for each in whole("keras3.16-mirrored").ops("MatMul$") if each.count}
    assert timed == {False, True}
