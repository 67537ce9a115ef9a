import csv
import io

import pytest
import raw
from builders import graph_def, write_run
from support import DEMO_LOGS, LOGS, near, steady

KERAS, TF1 = LOGS / "keras2.15-mid-run", LOGS / "tf1.15-run-metadata"


def test_the_json_of_ops(cli):
    report = cli(
        "ops", KERAS, "--steps", "all", "--filter", "Backprop(Filter|Input)$", "--top", "2", "--format", "json"
    ).json()
    assert report["run"] == "."
    assert report["trace"] == "2026_12_25_05_09_13"
    assert report["steps"]["found"] == 6  # The recipe profiles batches 5 to 10.
    assert report["steps"]["used"] == 6
    assert report["host"]["matched_us"] == near(raw.op_us(KERAS))
    slowest_us = [raw.total_us(KERAS, f"conv_b/Conv2D/Conv2DBackprop{kind}:") for kind in ("Filter", "Input")]
    assert [row["host_us"] for row in report["ops"]] == near(slowest_us)
    assert set(report["ops"][0]) >= {
        *("id", "name", "type", "match", "graph", "inputs", "control_inputs", "status", "fused_into"),
        *("count", "host_us", "device_us", "mean_us", "median_us"),
    }


def test_csv_has_every_row_and_the_table_says_when_it_has_not(cli):
    rows = list(csv.DictReader(io.StringIO(cli("ops", KERAS, "--format", "csv").out)))
    assert [row["id"] for row in rows] == [each.id for each in steady("keras2.15-mid-run").ops()]
    table = cli("ops", KERAS)
    assert rows[0]["name"] in table.out
    assert f"30 of {len(rows)} ops are shown" in table.err


def test_a_filter_lists_start_time_type_and_output_size(cli):
    lines = cli("ops", TF1, "--filter", "loss.*", "--sort", "start").out.splitlines()
    header = next(line for line in lines if "mean/step" in line).split()
    assert {"start", "type", "output"} <= set(header)
    # One float32 for each of the recipe's 256 rows.
    assert "1.02 kB" in next(line for line in lines if line.endswith(" loss/logistic_loss/mul"))
    assert "unused" in next(line for line in lines if line.endswith(" loss/Gather"))


def test_explain(cli):
    answer = cli("explain", TF1, "loss/Gather", "--format", "json").json()
    assert answer["status"] == "unused"
    assert answer["consumers"] == []
    assert answer["attrs"]["Tindices"] == "i32"
    assert "0  loss/class_weights  f32 2" in cli("explain", TF1, "loss/Gather:0").out
    assert cli("explain", TF1, "hidden/Relu:_FusedMatMul").out.startswith("hidden/MatMul ")


@pytest.mark.parametrize("output_format", ["table", "json", "csv"])
@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["ops"], "hidden/MatMul"),
        (["explain", "hidden/Relu"], "hidden/BiasAdd"),
        (["layers"], "logits"),
        (["critical-path"], "hidden/MatMul"),
        (["findings"], "One op dominates"),
        (["diff", TF1], "same"),
        (["inspect"], "step019"),
    ],
)
def test_every_command_in_every_format(cli, command, words, output_format):
    done = cli(command[0], TF1, *command[1:], "--format", output_format)
    assert done.status == 0
    assert words in done.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ops", LOGS / "absent"], "absent: there is no such file or folder"),
        (["ops", KERAS, "--run", "test"], "Choose from: ., train, validation"),
        (["ops", KERAS, "--run", "validation"], "'validation' holds no graph"),
        (["ops", KERAS, "--trace", "x"], "Choose from: 2026_12_25_05_09_13"),
        (["ops", KERAS, "--host", "x"], "Choose from: vm"),
        (["ops", KERAS, "--graph", "x"], "Choose from: train_function"),
        (["ops", KERAS, "--filter", "("], "not a regular expression"),
        (["ops", KERAS, "--top", "0"], "above 0"),
        (["ops", KERAS, "--model", KERAS], "holds no model file"),
        (["explain", TF1, "loss/gather"], "These are near:\n  loss/Gather"),
        (["explain", LOGS / "tf2.22-two-functions", "product"], "train:product"),
        (["critical-path", LOGS / "keras3.16-mid-run"], "needs an op graph"),
        (["layers", LOGS / "tf2.22-captures"], "needs times"),
    ],
)
def test_bad_usage_gets_one_clear_message(cli, arguments, words):
    done = cli(*arguments)
    assert done.status == 2
    assert done.out == ""
    assert words in done.err


def test_the_newest_trace_opens_and_the_others_are_mentioned(cli):
    done = cli("ops", DEMO_LOGS, "--format", "json")
    assert done.json()["run"] == "cnn"
    assert "cnn_slow" in done.err


def test_a_name_cannot_steer_the_terminal(cli, tmp_path):
    assert "a\\x1b[2Jb" in cli("ops", write_run(tmp_path, graph_def("a\x1b[2Jb Neg"))).out
