"""A graph, its inputs and its times, from each source. The figures were read from the raw protos."""

import tarfile

import pytest
from support import LOGS, near, op, steady, whole

import tb_plugin_graphtrace as graphtrace


def assert_accounted(report, model_us, everything_us, share=0.99):
    ops = report.ops()
    on_graph = [each for each in ops if each.graph is not None]
    assert len({each.id for each in ops}) == len(ops)
    assert all(each.inputs is not None for each in on_graph)
    assert sum(each.host_us for each in on_graph if each.match != "guess") >= share * model_us
    assert report.host.total_us == near(sum(each.host_us for each in ops))
    assert report.host.matched_us == near(sum(each.host_us for each in on_graph))
    assert report.host.total_us <= 1.1 * everything_us


@pytest.mark.parametrize(
    ("case", "model_us", "everything_us"),
    [
        ("keras2.15-mid-run", 329060, 330777),
        ("keras3.16-first-batch", 723505, 768512),
        ("keras3.6-first-batch", 864365, 917351),
        ("keras3.16-xla", 110967, 120000),
        ("tf1.15-run-metadata", 19700, 20235),
        ("tf2.22-control-flow", 36279, 40643),
        ("jax0.10-mlp", 24382, 24382),
    ],
)
def test_the_time_is_on_the_graph_and_counted_once(case, model_us, everything_us):
    assert_accounted(whole(case), model_us, everything_us)


@pytest.mark.parametrize(
    "case",
    [
        *("keras3.16-recurrent", "tf-keras2.22-lstm", "keras3.16-attention", "tf2.22-custom-loop"),
        *("keras3.16-mirrored", "tf-keras2.22-nested", "tf-keras2.22-mid-run", "tf2.22-jit-compile"),
        *("tf2.22-nested-calls", "tf2.22-two-functions", "tf2.22-saved-model", "tf2.22-retracing", "jax0.10-async"),
    ],
)
def test_nearly_all_of_a_models_time_is_matched_without_guessing(case):
    model = [each for each in whole(case).ops() if not each.id.startswith(("tf.data", "eager:"))]
    matched = sum(each.host_us for each in model if each.match in ("exact", "rewritten"))
    total = sum(each.host_us for each in model)
    assert total > 0
    assert matched >= 0.99 * total


def test_graph_def_with_the_profile_beside_the_run():
    found = op(whole("keras2.15-mid-run"), "conv_b/Conv2D/Conv2DBackpropFilter$")
    scope = "gradient_tape/net/conv_b"
    assert found.inputs == ["net/pool/MaxPool", f"{scope}/Conv2D/ShapeN:1", f"{scope}/ReluGrad"]
    assert found.type == "Conv2DBackpropFilter"
    assert found.count == 6
    assert found.host_us == near(49939.078)
    assert found.id == f"train_function:{found.name}"


def test_the_model_among_dozens_of_function_graphs():
    report = whole("keras3.16-first-batch")
    found = op(report, "conv_b/convolution/Conv2DBackpropFilter$")
    assert found.inputs[0] == "net/pool/MaxPool2d"
    assert found.count == 20
    assert found.host_us == near(74353.138)
    assert {each.graph for each in report.ops()} == {"one_step_on_data", "initialize_variables", None}


def test_a_model_inside_a_call():
    report = whole("keras3.6-first-batch")
    found = op(report, "conv_b_1/convolution/Conv2DBackpropFilter$")
    assert found.inputs[1] == "StatefulPartitionedCall/gradient_tape/net_1/conv_b_1/convolution/ShapeN:1"
    assert found.host_us == near(114029.589)
    # The function body spells this "backprop:0".
    assert op(report, "WithLogits/mul$").inputs[1].endswith("WithLogits:1")


def test_run_metadata_lists_each_op_twice_and_it_counts_once():
    report = whole("tf1.15-run-metadata")
    found = op(report, "^gradients/hidden/MatMul_grad/MatMul_1$")
    assert found.inputs == ["x", "gradients/hidden/BiasAdd_grad/tuple/control_dependency"]
    assert found.count == 3
    assert found.host_us == near(6600, 0.01)
    assert found.output_bytes == 256 * 512 * 4


def test_resnet50(tmp_path):
    with tarfile.open(LOGS / "tf-keras2.22-resnet50.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    report = graphtrace.load(tmp_path, steps="all")
    assert op(report, "conv5_block1_0_conv/Conv2D/Conv2DBackpropInput$").host_us == near(549211.788)
    assert len(report.ops()) > 9000
    assert not any("shapes" in note for note in report.notes)
    assert_accounted(report, 13485433, 13486506)


def test_a_graph_with_no_trace():
    report = steady("tf2.22-captures")
    found = op(report, "^div-add-c$")
    assert report.trace is None
    assert found.status is None
    assert found.inputs == ["a-div-b", "div-add-c/ReadVariableOp"]


def test_a_trace_with_no_op_graph_invents_no_inputs():
    report = whole("keras3.16-mid-run")
    found = op(report, "conv_b/convolution/Conv2DBackpropFilter$")
    assert found.host_us == near(24830.348)
    assert found.graph is None
    assert found.inputs is None
    assert found.match is None
    assert "No op graph was logged" in report.notes[0]


def test_eager_ops_get_a_row_by_type():
    found = op(whole("tf2.22-eager"), "^MatMul$")
    assert found.count == 5
    assert found.host_us == near(37328.063, 0.01)
