"""Predictions, on recorded and constructed logs. tests/planted checks them against changes that are really made."""

import re

import pytest
from builders import call, event, graph_def, write_run, xspace
from support import DEMO_LOGS, LOGS, named, near, op, steady

import tb_plugin_graphtrace as graphtrace

GRAPH = graph_def("left Neg", "right Neg", "last AddV2 left right")


def branches(folder, threads, stretch=lambda step: 1):
    """`left` takes 400 µs and `right` 250 µs. Both feed `last`, which takes 100 µs."""
    python, workers, start = [], [[], []], 0
    for step in range(8):
        left, right_at = 400 * stretch(step), 0 if threads == 2 else 400 * stretch(step)
        last_at = max(left, right_at + 250)
        python += [event("train", start, last_at + 110, step_num=step), *call("step", step + 1, start, last_at + 108)]
        own = [[("left:Neg", 0, left), ("last:AddV2", last_at, 100)], []]
        own[threads - 1].append(("right:Neg", right_at, 250))
        for worker, ops in zip(workers, own, strict=True):
            for name, at, time in ops:
                worker += [
                    event("ExecutorState::Process", start + 5 + at, time, id=step + 1),
                    event(name, start + 5 + at, time),
                ]
        start += last_at + 120
    lines = {"python": python, "worker 1": workers[0], "worker 2": workers[1]}
    return write_run(folder, GRAPH, xspace({"/host:CPU": lines}))


@pytest.mark.parametrize(
    ("threads", "scale", "predicted_us"),
    [
        (2, {}, 520),
        (2, {"left": 0.25}, 370),
        (2, {"right": 0}, 520),
        (2, {"right": 2}, 620),
        (2, {"left": 0, "right": 0}, 120),
        (1, {"left": 0.25}, 470),
        (1, {"right": 0}, 520),
    ],
)
def test_an_op_gains_only_until_another_holds_the_step_up(tmp_path, threads, scale, predicted_us):
    found = graphtrace.load(branches(tmp_path, threads)).what_if(scale)
    assert found.replayed_us == found.measured_us
    assert found.predicted_us == near(predicted_us)


def test_removing_most_of_a_cpu_s_work_gives_a_range(tmp_path):
    report = graphtrace.load(branches(tmp_path, 2))
    assert report.what_if({"left": 0.25}).range_us is None
    most = report.what_if({"left": 0, "right": 0})
    assert 60 < most.range_us[0] < 100 and most.range_us[1] == near(126)
    assert " to 126 µs per iteration" in str(most)


def test_a_pattern_finds_the_gradient_whose_name_xla_dropped():
    """In the raw program, ynn_fusion.1 has no metadata, and the transpose of its result is conv_b's."""
    (scaled,) = steady("keras3.16-xla").what_if({"conv_b": 0.5}).scaled
    assert any(each.endswith(":ynn_fusion.1") for each in scaled.ops)
    assert not any(each.endswith(":ynn_fusion.3") for each in scaled.ops)


def test_gains_sort_the_op_table_and_are_in_it_only_on_request(tmp_path, cli):
    run = branches(tmp_path, 2)
    by_gain = cli("ops", run, "--sort", "gain", "--format", "json").json()["ops"]
    assert [(each["name"], each["gain_us"]) for each in by_gain] == [("left", 150), ("last", 100), ("right", 0)]
    assert "gain_us" not in cli("ops", run, "--format", "json").json()["ops"][0]
    report = graphtrace.load(run)
    assert [each.gain_us for each in report.ops(gains=True)] == [150, 0, 100]
    assert report.explain("left").gain_us == 150
    assert report.critical_path().gain_us == {"step:left": 150, "step:right": 0, "step:last": 100}


def test_a_prediction_on_real_convolutions():
    """The two runs differ in conv_b's kernel. Subtracting the op time that this saves would give about 8 ms."""
    slow, fast = graphtrace.load(DEMO_LOGS / "cnn_slow"), graphtrace.load(DEMO_LOGS / "cnn")
    scale = {}
    for each in slow.ops("conv_b/convolution(/Conv2DBackprop.*)?$"):
        name = f"^{re.escape(each.name)}$"
        scale[name] = op(fast, name).median_us / each.median_us
    assert slow.what_if(scale).predicted_us == near(fast.steps.iteration_us, 0.1)


def test_a_layers_gain_is_replayed_as_one():
    report = graphtrace.load(DEMO_LOGS / "cnn_slow")
    layer = named(report.layers().layers, "conv_b$")
    # Its two gradients run side by side, so neither gains much while the other stays.
    gradients = report.ops("conv_b/convolution/Conv2DBackprop", gains=True)
    assert layer.gain_us > 1.2 * (sum(each.gain_us for each in gradients) + layer.forward_us)
    assert layer.gain_us < layer.mean_us


def test_behind_a_slow_input_no_op_gains():
    report = steady("tf2.22-slow-input")
    path = report.critical_path()
    assert "a faster op will not help" in path.summary
    assert max(path.gain_us.values()) == 0
    assert report.what_if(scale_input=0.5).predicted_us == near(15_500, 0.1)  # The recipe sleeps 30 ms a batch.


def test_the_demo_that_waits_is_told_for_what():
    report = graphtrace.load(DEMO_LOGS / "cnn_waiting")
    (finding,) = report.findings()
    assert finding.kind == "input_wait"
    assert "Map download (demo_cases.py:" in finding.text
    assert report.what_if(scale_input=0.5).predicted_us == near(75_000, 0.1)  # The recipe sleeps 150 ms a batch.


def test_a_replay_that_misses_the_measured_time_predicts_nothing(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("tb_plugin_graphtrace.answers.replay.schedule.Span.length", lambda _, ends: ends[-1] / 100)
    run = branches(tmp_path, 2)
    found = cli("what-if", run, "--scale", "left=0.5", "--format", "json").json()
    assert (found["measured_us"], found["predicted_us"]) == (520, None)
    assert "over 5% apart" in found["note"]
    assert graphtrace.load(run).critical_path().gain_us == {}


def test_with_no_graph_a_prediction_says_what_it_lacks():
    assert "No op graph was logged" in steady("keras3.16-mid-run").what_if({"conv_b": 0.5}).note


@pytest.mark.parametrize(
    ("run", "options", "words"),
    [
        (DEMO_LOGS / "cnn", ["--scale", "conv_z=0.5"], "No op's name matches"),
        (DEMO_LOGS / "cnn", ["--scale", "^net/conv_a/Relu$=0.5"], "that of net/conv_a/convolution"),
        (DEMO_LOGS / "cnn", ["--scale", "^Iterator::=0.5"], "only the input's work"),
        (DEMO_LOGS / "cnn", ["--scale", "(=0.5"], "not a regular expression"),
        (DEMO_LOGS / "cnn", ["--scale", "conv_b"], "REGEX=FACTOR"),
        (DEMO_LOGS / "cnn", ["--scale", "conv_b=-1"], "from 0 up"),
        (DEMO_LOGS / "control_flow", ["--scale-input", "0"], "no input pipeline"),
        (LOGS / "tf2.22-captures", [], "needs times"),
    ],
)
def test_a_change_that_changes_nothing_is_refused(cli, run, options, words):
    finished = cli("what-if", run, *options)
    assert finished.status == 2
    assert words in finished.err


def test_the_overview_of_a_large_step_leaves_gains_to_the_other_commands(tmp_path, cli, monkeypatch):
    logs = branches(tmp_path, threads=2)
    assert " gain " in cli("ops", logs).out
    monkeypatch.setattr("tb_plugin_graphtrace.questions.ops._PREDICTED_KERNELS", 2)
    assert " gain " not in cli("ops", logs).out
    gains = {each["name"]: each["gain_us"] for each in cli("ops", logs, "--sort=gain", "--format=json").json()["ops"]}
    assert gains == {"left": near(150), "last": near(100), "right": 0}
