"""Ops of one name in different functions stay apart, and each function finds its own graph."""

import shutil

import pytest
import raw
from builders import call, event, graph_def, write_run, xspace
from support import LOGS, copy_of, near, op, whole
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event, TaggedRunMetadata

import tb_plugin_graphtrace as graphtrace


def function_graphs(*graphs):
    metadata = RunMetadata(function_graphs=[{"pre_optimization_graph": graph} for graph in graphs])
    return [Event(tagged_run_metadata=TaggedRunMetadata(tag="trace", run_metadata=metadata.SerializeToString()))]


def executions(*runs, named=True):
    """Each run is a function's name and its kernels' durations by name."""
    python, worker = [], []
    for index, (function, kernels) in enumerate(runs):
        start = index * 1000
        python += call(function, index + 1, start, 900) if named else []
        worker.append(event("ExecutorState::Process", start + 5, 800, id=index + 1))
        worker += [event(name, start + 10 + 100 * n, time) for n, (name, time) in enumerate(kernels.items())]
    return xspace({"/host:CPU": {"python": python, "worker": worker}})


def test_one_name_in_two_functions():
    report = whole("tf2.22-two-functions")
    # In each of 6 steps, the recipe calls train once and then evaluate twice.
    times = raw.durations_us("tf2.22-two-functions", "^product:")
    train_us, evaluate_us = sum(times[0::3]), sum(times[1::3] + times[2::3])
    products = [(each.graph, each.count, each.host_us, each.inputs) for each in report.ops("^product$")]
    assert products == [("train", 6, near(train_us), ["x", "x"]), ("evaluate", 12, near(evaluate_us), ["x", "x"])]
    with pytest.raises(graphtrace.GraphTraceError, match=r"train:product\s+evaluate:product"):
        report.explain("product")
    assert report.explain("evaluate:product").graph == "evaluate"


def test_one_name_in_the_step_and_in_a_tf_data_function():
    graphs = {
        each.id.partition(":")[0].rstrip("0123456789"): each.graph
        for each in whole("tf2.22-custom-loop").ops("^prepare$")
    }
    assert graphs == {"train_step": "train_step", "tf.data.function_": None}


def test_a_validation_step_does_not_land_on_the_training_graph(tmp_path):
    space = executions(("test", {"dense:MatMul": 7}), ("train", {"dense:MatMul": 50, "update:Sub": 1}))
    report = graphtrace.load(
        write_run(tmp_path, graph_def("x Placeholder", "dense MatMul x x", "update Sub dense x"), space)
    )
    assert [(each.id, each.graph, each.host_us) for each in report.ops("dense")] == [
        ("train:dense", "train", 50),
        ("test:dense", None, 7),
    ]


def test_two_functions_with_the_very_same_ops(tmp_path):
    graph = graph_def("x _Arg", "product MatMul x x")
    space = executions(("large", {"product:MatMul": 90}), ("small", {"product:MatMul": 3}))
    report = graphtrace.load(write_run(tmp_path, space=space, events=function_graphs(graph, graph)), steps="all")
    assert [(each.graph, each.host_us) for each in report.ops("product")] == [("large", 90), ("small", 3)]


def test_calls_with_no_name_are_told_apart_by_their_ops(tmp_path):
    first, second = graph_def("x _Arg", "p MatMul x x", "a Sum p"), graph_def("x _Arg", "p MatMul x x", "b Max p")
    runs = [("", {"p:MatMul": 90, "a:Sum": 1}), ("", {"p:MatMul": 3, "b:Max": 1})] * 3
    run = write_run(tmp_path, space=executions(*runs, named=False), events=function_graphs(first, second))
    report = graphtrace.load(run, steps="all")
    slow, fast = report.ops("^p$")
    assert slow.host_us == 270
    assert slow.graph == op(report, "^a$").graph
    assert fast.host_us == 9
    assert fast.graph == op(report, "^b$").graph
    assert report.steps.found == 3


def test_a_retraced_function_is_one_graph():
    assert {each.graph for each in whole("tf2.22-retracing").ops()} - {None} == {"forward"}


def test_a_graph_that_is_not_the_traces_own_is_not_paired(tmp_path):
    run = copy_of("tf2.22-captures", tmp_path)
    shutil.copytree(LOGS / "keras2.15-mid-run/plugins", run / "plugins")
    report = graphtrace.load(run)
    assert report.host.matched_us == 0
    assert report.host.total_us > 0
    assert "do not belong together" in report.notes[0]
    assert graphtrace.load(run, graph="graph").explain("a-div-b").status == "not_recorded"


def test_each_of_two_profiles_finds_its_own_graph(tmp_path):
    for case in ("tf2.22-nested-calls", "tf2.22-control-flow"):
        shutil.copytree(LOGS / case, tmp_path, dirs_exist_ok=True)
    newest, older = graphtrace.load(tmp_path), graphtrace.load(tmp_path, trace="2026_12_25_05_11_33")
    assert newest.ops("every_third")
    assert not newest.ops("sum_heavy")
    assert not older.ops("every_third")
    assert older.ops("sum_heavy")


def test_choosing_a_graph_keeps_its_rows_alone():
    report = graphtrace.load(LOGS / "tf2.22-two-functions", graph="evaluate")
    assert {each.graph for each in report.ops()} == {"evaluate"}
    assert report.explain("product").count == 2 * 5  # The recipe calls it twice in each step after the warm-up.
