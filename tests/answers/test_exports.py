import json

import raw
from support import LOGS, copy_of, near, only, op, snapshot

import tb_plugin_graphtrace as graphtrace


def perfetto(cli, tmp_path, *options):
    assert (
        cli("export", LOGS / "keras2.15-mid-run", "--to", "perfetto", "-o", tmp_path / "t.json", *options).status == 0
    )
    return json.loads((tmp_path / "t.json").read_text())["traceEvents"]


def test_perfetto_slices_are_named_by_op(cli, tmp_path):
    slices = [each for each in perfetto(cli, tmp_path, "--steps", "all") if each["ph"] == "X"]
    gradient_us = sum(each["dur"] for each in slices if each["name"].endswith("conv_b/Conv2D/Conv2DBackpropFilter"))
    assert gradient_us == near(raw.total_us("keras2.15-mid-run", "conv_b/Conv2D/Conv2DBackpropFilter:"))
    fused_us = sum(each["dur"] for each in slices if each["name"] == "net/conv_a/Conv2D")
    assert fused_us == near(raw.total_us("keras2.15-mid-run", "^net/conv_a/Relu:_FusedConv2D$"))


def test_perfetto_arrows_run_from_producer_to_consumer(cli, tmp_path):
    events = perfetto(cli, tmp_path, "--steps", "2")
    kernels = [each for each in events if each["ph"] == "X" and each["args"]]

    def op_at(end):
        return next(e["name"] for e in kernels if e["tid"] == end["tid"] and e["ts"] <= end["ts"] <= e["ts"] + e["dur"])

    starts = {each["id"]: op_at(each) for each in events if each["ph"] == "s"}
    sources = {starts[each["id"]] for each in events if each["ph"] == "f" and op_at(each) == "net/conv_b/Conv2D"}
    assert "net/pool/MaxPool" in sources
    assert sources <= {"net/pool/MaxPool", "net/conv_b/Conv2D/ReadVariableOp", "net/conv_b/BiasAdd/ReadVariableOp"}


def test_a_model_converts_for_the_graphs_tab(cli, tmp_path):
    model = LOGS / "tf2.22-saved-model/export"
    assert cli("export", model, "--to", "tfevents", "-o", tmp_path / "log").status == 0
    converted = graphtrace.load(only(tmp_path / "log", "*tfevents*"))
    assert op(converted, "dense/Softmax$").inputs == op(graphtrace.load(model), "dense/Softmax$").inputs
    assert not any("function" in note for note in converted.notes)


def test_an_export_never_replaces_its_source(cli, tmp_path):
    profile = only(copy_of("tf2.22-eager", tmp_path), "**/*.xplane.pb")
    before = snapshot(tmp_path)
    assert cli("export", profile, "--to", "perfetto", "-o", profile).status == 2
    assert snapshot(tmp_path) == before
