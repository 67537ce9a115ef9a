"""Real PyTorch runs, against PyTorch's own counts and what the scripts planted."""

import functools
import importlib.util
import socket

import pytest
from support import named, near, op

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.answers.outline import outline

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")

PRODUCTS = ("aten::conv2d", "aten::conv_transpose2d", "aten::convolution_backward", "aten::linear", "aten::mm")


@pytest.fixture
def scene(record):
    return functools.partial(record.scene, program="torch_loop")


def of_type(report, *types):
    return [each for each in report.ops() if each.type in types]


def product_flops(ops):
    return sum(each.measures["flops"] for each in ops if each.type in PRODUCTS)


@pytest.mark.parametrize("edges", [False, True])
def test_times_are_those_of_key_averages(scene, edges):
    run = scene("stock", edges=edges)
    report = run.report.with_steps("all")
    assert (report.steps.found, report.steps.kind) == (4, "training")
    for op_type, places in (("aten::convolution_backward", 3), ("aten::conv2d", 2), ("aten::linear", 5)):
        ops, (count, total_us) = of_type(report, op_type), run.truth.averages[op_type]
        assert [each.count for each in ops] == [4] * places
        assert (4 * places, sum(each.host_us for each in ops)) == (count, near(total_us))
        assert all(bool(each.inputs) if edges else each.inputs is None for each in ops)
    assert all(report.layers().phases[phase] > 0 for phase in ("forward", "backward", "optimizer"))
    assert any("lacks edges" in note for note in report.notes) != edges


def test_flops_are_those_of_flop_counter_mode(scene):
    run = scene("stock", edges=False)
    forward = [each for each in run.report.ops() if each.phase == "forward"]
    assert product_flops(forward) > 0
    # PyTorch's counter takes the weights' gradient of a grouped convolution for that of a dense one.
    grouped = product_flops(run.report.ops("^conv2d_2$"))
    assert product_flops(run.report.ops()) + 3 * grouped == run.truth.flops["Global"]


def test_flops_by_module_are_those_of_flop_counter_mode(scene):
    run = scene("captured", form="steps")
    for ours, theirs in (("stem", "stem"), ("up", "up"), ("blocks.1/fc1", "blocks.1.fc1")):
        assert product_flops(run.report.ops(f"Net/{ours}/")) == run.truth.flops[f"Net.{theirs}"]


def test_a_logged_graph_connects_the_modules(scene):
    report = scene("stock", logged_graph=True).report
    nodes = outline(report._subject.study).nodes
    inputs = {node.name: {nodes[each].name for each in node.inputs} for node in nodes}
    assert inputs["Net_0/Conv2d_0"] == {"(input)"}
    assert inputs["Net_0/ConvTranspose2d_0"] == {"Net_0/Conv2d_0", "Net_0/Conv2d_1"}
    assert op(report, "^Net_0/Conv2d_1/conv2d$").inputs is None
    assert report.explain("Net_0/Conv2d_1/conv2d").source.file.endswith("torch_scenes.py")


@pytest.mark.parametrize(("form", "steps"), [("steps", 5), ("profile", 7), ("block", 8)])
def test_capture_gives_names_inputs_and_lines_and_leaves_training_alone(scene, form, steps):
    run = scene("captured", form=form)
    report, lines = run.report, run.truth.lines
    assert run.truth.same_weights and run.truth.clean
    assert report.steps.found == steps
    assert any("slows it" in note for note in report.notes) == (form == "block")
    assert list(op(report, "^Net/body/conv2d$").inputs) == ["Net/relu", "Net/body/weight", "Net/body/bias"]
    for name, line in (
        ("Net/body/conv2d", "body"),
        ("autograd/Net/body/conv2d/convolution_backward", "body"),
        ("Net/blocks.1/fc1/linear", "fc1"),
        ("Net/blocks.1/add", "fc2"),
        ("optimizer/Adam.step/lerp_", "optimizer"),
    ):
        assert report.explain(name).source.line == lines[line], name
    for name in ("Net/stem", "Net/body", "Net/blocks.0/fc2", "Net/head"):
        layer = named(report.layers().layers, f"^{name}$")
        assert min(layer.forward_us, layer.backward_us, layer.optimizer_us) > 0


def test_an_edge_follows_a_write_in_place_through_a_view(scene):
    report = scene("captured", form="steps").report
    assert op(report, "^Net/blocks.0/fc2/linear$").inputs[0] == "Net/blocks.0/relu_"
    assert list(op(report, "^Net/blocks.0/relu_$").inputs) == ["Net/blocks.0/fc1/linear"]
    assert list(op(report, "^Net/blocks.1/add$").inputs) == ["Net/blocks.0/add", "Net/blocks.1/fc2/linear"]
    assert report.notes == []


def test_capture_makes_torch_compile_compile_nothing_more(scene):
    run = scene("captured", compiled=True)
    assert run.truth.same_weights and run.truth.graphs == 1
    assert {each.phase for each in run.report.ops("CompiledFunction(Backward)?$")} == {"forward", "backward"}


def test_capture_cleans_up_whatever_happens(scene):
    run = scene("mishaps")
    assert run.truth.raised == ["described", "timed"] and run.truth.clean == [True, True]
    assert "nothing was recorded" in run.truth.described[0]
    assert op(graphtrace.load(run.logs / "timed"), "^Net/head/linear$").count
    assert "another profiler is running" in run.truth.beside[0] and run.truth.their_events > 1000


def test_a_checkpoint_and_a_custom_function(scene):
    run = scene("checkpointed")
    assert op(run.report, "^extra/planted$").mean_us == near(run.truth.sleep_us, 0.25)
    assert op(run.report, "^autograd/Block/fc1/recomputed/linear$").layer == "Block/fc1"
    assert op(run.report, "^after_backward/.*norm$").inputs


@pytest.mark.parametrize(("workers", "advice"), [(0, "Give the DataLoader num_workers="), (1, "in place of 1")])
def test_a_slow_data_loader_is_input(scene, workers, advice):
    run = scene("slow_input", workers=workers)
    budget, finding = run.report.budget(), run.report.findings()[0]
    assert budget.bound == "input"
    assert budget.parts["input"] > 0.6 * (60_000 - workers * run.truth.op_us)
    assert finding.kind == "input_wait" and advice in finding.text


def test_a_worker_that_keeps_up_caps_a_gain(scene):
    report = scene("slow_input", workers=1, op_ms=120).report
    assert report.budget().bound == "compute"
    emptied = report.what_if({".": 0})
    assert 60_000 <= emptied.predicted_us < 85_000
    assert 0 < max(each.gain_us or 0 for each in report.ops(gains=True)) <= emptied.baseline_us - 60_000


def test_a_worker_writes_nothing_into_the_recording(scene):
    report = scene("block_with_workers").report
    assert (report.steps.found, report.problems) == (4, [])
    assert list(op(report, "^Block/fc1/linear$").inputs) == ["input", "Block/fc1/weight", "Block/fc1/bias"]


def test_memory_is_measured(scene):
    memory = scene("large_block").report.memory()
    assert (memory.basis, memory.peak_bytes) == ("measured", near(2 * 4 * 1024 * 1024))
    assert {each.op: each.bytes for each in memory.live[:2]} == near({"ones": 4 << 20, "mul": 4 << 20})


def test_ranks_are_hosts_and_the_wait_for_one_is_communication(scene):
    logs = scene("straggler").logs
    early, late = (graphtrace.load(logs, host=f"{socket.gethostname()}_rank{rank}") for rank in range(2))
    assert early.trace == late.trace
    assert early.budget().parts["communication"] > 40_000 > late.budget().parts["communication"]
    assert early.findings()[0].kind == "communication"
    assert op(early, "^Block/fc1/linear$").inputs


def test_keras_on_pytorch(scene):
    run = scene("keras_fit")
    assert run.truth.same_weights and run.truth.clean and run.report.steps.found == 4
    (product,) = [each for each in of_type(run.report, "aten::matmul") if each.layer == "net/hidden"]
    assert product.measures["flops"] == 2 * 8 * 16 * 32
    assert run.report.explain(product.id).source.line == run.truth.lines["hidden"]
    assert all(run.report.layers().phases[phase] > 0 for phase in ("forward", "backward", "optimizer"))
