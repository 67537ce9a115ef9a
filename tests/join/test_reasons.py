"""Sentences and counts that an ordinary run once made false."""

import pytest
from builders import call, event, graph_def, write_run, xspace
from support import DEMO_LOGS, LOGS, op, steady, whole
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.results import Rounds


def test_a_branch_says_how_often_each_side_ran():
    """The recipe's loop has 9 rounds, of which every third takes the first side."""
    report = graphtrace.load(DEMO_LOGS / "control_flow")
    steps, branch, loop = report.steps.used, report.explain("while/body/while/cond"), report.explain("while")
    assert branch.rounds == [Rounds("then", 3 * steps), Rounds("else", 6 * steps)]
    assert f"it ran {9 * steps} times" in branch.reason
    assert "constant" not in branch.reason
    assert "did not run" not in branch.reason
    assert loop.rounds == [Rounds("body", 9 * steps)]
    assert "which is 9 a step" in loop.reason


def test_an_op_in_a_loop_on_a_gpu_runs_in_each_round():
    """The recipe scans 5 rounds in each of 6 steps."""
    report = whole("jax0.11-gpu-control-flow")
    assert op(report, r"cell/dot_general/custom-call\.1$").count == 30
    assert op(report, r"taken/dot_general/custom-call\.2$").count == report.steps.found


def test_a_signature_starts_at_the_tensor_that_it_is_fed(tmp_path):
    nodes = "example Placeholder", "parse ParseExample example", "x Identity parse", "y Neg x"
    meta_graph = MetaGraphDef(graph_def=graph_def(*nodes))
    for key, (name, tensor) in {"serving_default": ("value", "x:0"), "parsing": ("bytes", "example:0")}.items():
        meta_graph.signature_def[key].inputs[name].name = tensor
        meta_graph.signature_def[key].outputs["negated"].name = "y:0"
    (tmp_path / "model.meta").write_bytes(meta_graph.SerializeToString())

    def rows(signature):
        return {
            each.name: (each.label, each.inputs)
            for each in graphtrace.load(tmp_path / "model.meta", graph=signature).ops()
        }

    assert rows("serving_default") == {"x": ("input value", []), "y": ("output negated", ["x"])}
    assert rows("parsing")["example"] == ("input bytes", [])
    assert rows("parsing")["x"] == (None, ["parse"])


def test_a_saved_function_names_its_inputs_and_outputs():
    (model,) = (LOGS / "tf2.22-saved-model").rglob("saved_model.pb")
    labels = {each.label for each in graphtrace.load(model).ops()}
    assert {"input features", "output scores", "kernel"} <= labels


def test_a_row_names_its_variable(cli):
    assert op(graphtrace.load(DEMO_LOGS / "cnn"), "^net/conv_b/convolution/.*/resource$").label == "net/conv_b/kernel"
    assert "net/conv_b/kernel" in cli("ops", DEMO_LOGS / "cnn", "--filter", "conv_b/convolution").out


def training_call(*ops):
    events = [event(name, 10 + 10 * position, 5) for position, name in enumerate(ops)]
    lines = {
        "python": call("train_function", 1, 0, 500),
        "worker": [event("ExecutorState::Process", 5, 400, id=1), *events],
    }
    return xspace({"/host:CPU": lines})


def test_a_graph_of_the_forward_pass_alone_gives_its_ops_their_inputs(tmp_path):
    """As Keras of TensorFlow 2.2 and 2.3 logs it, without the model's name."""
    graph = graph_def(
        "x Placeholder", "dense/MatMul MatMul x", "dense/Relu Relu dense/MatMul", "out/Tanh Tanh dense/Relu"
    )
    updates = (f"Adam/update/mul_{number}:Mul" for number in range(20))
    space = training_call("net/dense/MatMul:MatMul", "gradient_tape/net/dense/MatMul:MatMul", *updates)
    report = graphtrace.load(write_run(tmp_path, graph, space))
    product = op(report, "^dense/MatMul$")
    assert (product.inputs, product.host_us, product.phase) == (["x"], 5, "forward")
    assert op(report, "^out/Tanh$").status == "not_recorded"
    assert [note for note in report.notes if "forward pass alone" in note]
    assert not [note for note in report.notes if "do not belong" in note]


def test_a_trace_whose_ops_were_all_folded_belongs_to_its_graph(tmp_path):
    lines = {
        "python": [
            *call("answer", 1, 0, 500)[:1],
            event("ExecutorState::Process", 5, 100, id=-1),
            event("sum:AddV2", 10, 5),
        ]
    }
    report = graphtrace.load(write_run(tmp_path, graph_def("a Const", "sum AddV2 a a"), xspace({"/host:CPU": lines})))
    assert "replaced it with a constant" in report.explain("sum").reason
    assert op(report, "^sum$").inputs == ["a", "a"]
    assert not [note for note in report.notes if "do not belong" in note]


@pytest.mark.parametrize("wanted", ["Relu:_FusedConv2D", "conv/Relu:_FusedConv2D"])
def test_a_gpu_s_op_is_found_as_the_profile_tab_spells_it(tmp_path, wanted):
    kernel = event("volta_scudnn_relu", 0, 50, tf_op="conv/Relu:_FusedConv2D")
    graph = graph_def("x Placeholder", "conv/Conv2D Conv2D x", "conv/Relu Relu conv/Conv2D")
    report = graphtrace.load(write_run(tmp_path, graph, xspace({"/device:GPU:0": {"Stream #1": [kernel]}})))
    assert report.explain(wanted).name == "conv/Conv2D"


def test_a_fused_kernel_is_not_said_to_include_itself():
    reason = steady("keras3.16-mid-run").explain("gradient_tape/net/conv_b/convolution/Conv2DBackpropFilter").reason
    assert "includes the" not in reason


def test_a_config_alone_lists_its_layers(cli, tmp_path):
    (events,) = (DEMO_LOGS / "cnn_stock").rglob("events.*")
    (tmp_path / events.name).write_bytes(events.read_bytes())
    (line,) = [line for line in cli("ops", tmp_path).out.splitlines() if line.split()[-2:-1] == ["net/conv_b"]]
    assert line.startswith("Conv2D")
    assert line.endswith("net/pool_a")


def test_a_gpu_whose_kernels_were_not_recorded_is_said_to_be_so(cli, tmp_path):
    """As on Apple's GPUs: the host sends a tensor there, and the profile has no plane for the device."""
    task = "/job:localhost/replica:0/task:0/device:"
    sent = event("x/_1:_Send", 20, 5, **{"from": f"{task}CPU:0", "to": f"{task}GPU:0"})
    lines = {"python": call("step", 1, 0, 500), "worker": [event("ExecutorState::Process", 5, 400, id=1), sent]}
    graph = graph_def("x Placeholder", "conv Conv2D x", "Identity Identity conv")
    run = write_run(tmp_path, graph, xspace({"/host:CPU": lines}))
    assert "does not hold that device's kernels" in graphtrace.load(run).explain("conv").reason
    done = cli("doctor", run)
    assert done.status == 1
    assert "its kernels were not recorded" in done.out


def test_each_tensor_from_a_parameter_server_has_its_own_row(tmp_path):
    """The labels are as TensorFlow's WorkerCacheLogger writes them."""
    metadata = RunMetadata()
    device = metadata.step_stats.dev_stats.add(device="/job:worker/replica:0/task:0/device:CPU:0")
    route = "from /job:ps/replica:0/task:0/device:CPU:0 to /job:worker/replica:0/task:0/device:CPU:0"
    for start, name, label, time in [
        (1, "RecvTensor", f"[4.0MB] [320.0Mb/s] edge_5_w/read {route}", 700),
        (2, "RecvTensor", f"[40B] edge_7_b/read {route}", 30),
        (800, "y", "y = Add(w/read, b/read)", 10),
    ]:
        device.node_stats.add(node_name=name, timeline_label=label, all_start_micros=start, all_end_rel_micros=time)
    tagged = Event(tagged_run_metadata={"tag": "step", "run_metadata": metadata.SerializeToString()})
    graph = graph_def("w VariableV2", "w/read Identity w", "b VariableV2", "b/read Identity b", "y Add w/read b/read")
    report = graphtrace.load(write_run(tmp_path, graph, events=[tagged]))
    assert {each.name: each.host_us for each in report.ops("RecvTensor")} == {
        "w/read/RecvTensor": 700,
        "b/read/RecvTensor": 30,
    }
    assert op(report, "^y$").inputs == ["w/read", "b/read"]
    assert "may include waiting" in report.explain("w/read/RecvTensor").reason
