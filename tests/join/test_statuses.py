"""An op with no time says why."""

import pytest
from builders import event, graph_def, write_run, xspace
from support import PROFILED_CASES, whole

import tb_plugin_graphtrace as graphtrace


@pytest.mark.parametrize(
    ("case", "name", "status", "words"),
    [
        ("tf1.15-run-metadata", "loss/Gather", "unused", "pruned it. To keep it"),
        ("tf1.15-run-metadata", "hidden/kernel/Assign", "unused", "pruned"),
        ("tf1.15-run-metadata", "x", "input", "fed"),
        ("tf2.22-nested-calls", "unused_gather", "unused", "pruned"),
        ("tf2.22-nested-calls", "heavy/StatefulPartitionedCall", "not_recorded", "ops of its function"),
        ("tf2.22-nested-calls", "heavy/StatefulPartitionedCall/Identity", "optimized_away", "optimized graph"),
        ("tf2.22-control-flow", "never_taken", "not_taken", "another branch did"),
        ("keras2.15-mid-run", "net/flat/Reshape", "not_recorded", "cheap ops"),
        ("keras2.15-mid-run", "train_function:Identity", "not_recorded", "is needed"),
        ("keras3.16-mid-run", "net/conv_a/Relu", "ran", "a Conv2D with other ops"),
        ("tf2.22-jit-compile", "hidden/Tanh", "fused", "inside the kernel of"),
    ],
)
def test_status_and_reason(case, name, status, words):
    found = whole(case).explain(name)
    assert found.status == status
    assert words in found.reason


@pytest.mark.parametrize("case", PROFILED_CASES)
def test_every_op_has_a_status_that_fits_its_time(case):
    for each in whole(case).ops():
        assert each.status is not None
        assert (each.status == "ran") == (each.count > 0) or each.status == "input"
        assert (each.status == "fused") == (each.fused_into is not None)


def test_an_op_that_ran_only_in_warm_up_says_so():
    report = whole("keras3.16-first-batch").with_steps("steady")
    once = next(each for each in report.ops() if each.graph == "initialize_variables" and each.status == "ran")
    assert "left no event in the chosen steps" in report.explain(once.id).reason


def test_the_untaken_side_of_a_tensorflow_1_cond(tmp_path):
    graph = graph_def(
        "x Placeholder", "p Placeholder", "s Switch x p", "no Exp s", "yes Sin s:1", "m Merge no yes", "out Neg m"
    )
    space = xspace({"/host:CPU": {"worker": [event("yes:Sin", 0, 5), event("out:Neg", 10, 5)]}})
    found = graphtrace.load(write_run(tmp_path, graph, space)).explain("no")
    assert found.status == "not_taken"
    assert "p is false" in found.reason


def test_captured_values():
    report = whole("tf2.22-captures")
    # The recipe's two constants.
    assert report.explain("a-div-b/x").attrs["value"] == "10.1"
    assert report.explain("a-div-b/y").attrs["value"] == "20.2"
    read = report.explain("div-add-c/ReadVariableOp/resource").variable
    assert read.name is None
    assert read.access == "read"
    written = report.explain("d-assign-add/resource").variable
    assert written.name is None
    assert written.access == "written"


@pytest.mark.parametrize(
    ("case", "op", "name", "access"),
    [
        ("tf1.15-run-metadata", "hidden/kernel", "hidden/kernel", "read and written"),
        ("tf2.22-nested-calls", "heavy/StatefulPartitionedCall/square/ReadVariableOp", "a", "read"),
        ("tf2.22-saved-model/export", "dense/MatMul/ReadVariableOp", "kernel", "read"),
    ],
)
def test_a_variable_has_its_name_where_the_file_has_one(case, op, name, access):
    variable = whole(case).explain(op).variable
    assert variable.name == name
    assert variable.access == access


def test_a_log_of_capture_format_1_opens_whole():
    report = whole("capture-format-1")
    assert [report.explain(name).captured_as for name in "abcd"] == list("abcd")
    source = report.explain("product").source
    assert source.file.rpartition("/")[2] == "capture_cases.py"
    assert source.line == 14  # As the raw event file has it: the recipe's line when the log was recorded.
    assert source.library is False
    assert report.notes == []
