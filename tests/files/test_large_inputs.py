"""Large graphs and profiles take other paths through the code, which must give what the usual ones do."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.event_files import event_file_bytes
from tb_plugin_graphtrace.formats.protos import XSpace
from tb_plugin_graphtrace.logdir.cache.disk import SIZE_VARIABLE

DEMO = Path(__file__).parents[2] / "demo_logs"
PACKAGE = "tb_plugin_graphtrace"


@pytest.fixture(autouse=True)
def always_from_the_files(monkeypatch):
    monkeypatch.setenv(SIZE_VARIABLE, "0")


def as_if_large(monkeypatch):
    for name, value in {
        "model.lean._BLOCK": 61,
        "readers.graphdef.nodes._MANY_NODES": 0,
        "formats.wire._FEW": 2,
        "model.texts._MANY_TO_CODE": 0,
        "model.texts._MANY_TO_KEEP": 0,
        "model.name_index._ENTRIES_PER_SEARCH": 1,
        "answers.labels._MANY_CONSTANTS": 0,
        "answers.budget._EVENTS_AT_ONCE": 500,
        "answers.stats._CELLS_AT_ONCE": 1,
        "answers.stats._SORTED_AT_ONCE": 100,
        "questions.ops.rows._ROWS_AT_ONCE": 7,
    }.items():
        monkeypatch.setattr(f"{PACKAGE}.{name}", value)
    for module in ("model.columns", "model.trace", "join.calls", "join.steps", "join.joining"):
        monkeypatch.setattr(f"{PACKAGE}.{module}.narrowest", lambda count: np.int32)


@pytest.mark.parametrize("run", ["cnn", "cnn_stock", "control_flow", "attention_xla", "tf1"])
def test_small_blocks_and_encoded_nodes_change_no_answer(cli, monkeypatch, run):
    def answers():
        report = graphtrace.load(DEMO / run)
        # Rows with equal times come in the order in which their names were met, which may differ.
        ops = {op["id"]: op for op in cli("ops", DEMO / run, "--format", "json").json()["ops"]}
        details = [report.explain(id) for id in sorted(ops)[::23]]
        return ops, report.budget(), [each.evidence for each in report.findings()], details

    usual = answers()
    as_if_large(monkeypatch)
    monkeypatch.setattr(f"{PACKAGE}.readers.xplane.space._CHUNK_BYTES", 4096)
    assert answers() == usual


def test_odd_nodes_are_read_alike_when_encoded(tmp_path, monkeypatch):
    graph = GraphDef()
    graph.node.add(name="größe", op="Placeholder", device="/device:GPU:0")
    graph.node.add(name="a\0b", op="Neg", input=["größe"])
    graph.node.add(name="untyped")
    graph.node.add(name="sum", op="AddN", input=["a\0b", "größe:1", "", "lost", "^untyped", "^gone"])
    graph.node.add(name="all", op="NoOp", input=["^sum", "^größe"] * 40)
    (tmp_path / "events.out.tfevents.1.host").write_bytes(
        event_file_bytes([Event(graph_def=graph.SerializeToString())])
    )
    as_if_large(monkeypatch)
    assert [(op.name, op.type, op.inputs, op.control_inputs) for op in graphtrace.load(tmp_path).ops()] == [
        ("größe", "Placeholder", [], []),
        ("a\0b", "Neg", ["größe"], []),
        ("untyped", "", [], []),
        ("sum", "AddN", ["a\0b", "größe:1", "", "lost"], ["untyped"]),
        ("all", "NoOp", [], ["sum", "größe"] * 40),
    ]


def write_profile(path, ops, steps):
    """Op n takes n + 1 ns in every step. Each step's events are the first's again, on a thread that starts later."""
    space = XSpace()
    plane = space.planes.add(name=b"/host:CPU", stat_metadata=[{"key": 1, "value": {"name": b"step_num"}}])
    for key, name in enumerate(["train", *(f"op{number}:Neg" for number in range(ops))], 1):
        plane.event_metadata.add(key=key).value.name = name.encode()
    markers, first, step_ns = plane.lines.add(name=b"python"), plane.lines.add(name=b"worker"), 1000 * ops
    for number in range(ops):
        first.events.add(metadata_id=number + 2, offset_ps=number * 10**6, duration_ps=(number + 1) * 1000)
    for step in range(steps):
        stats = [{"metadata_id": 1, "int64_value": step}]
        markers.events.add(metadata_id=1, offset_ps=step * step_ns * 1000, duration_ps=step_ns * 1000 - 1, stats=stats)
        if step:
            plane.lines.append(first)
            plane.lines[-1].timestamp_ns = step * step_ns
    path.write_bytes(space.SerializeToString())


def test_an_event_takes_at_most_40_bytes_at_the_peak(tmp_path):
    peaks = []
    for steps in (250, 1000):
        write_profile(tmp_path / f"{steps}.xplane.pb", 1000, steps)
        tracemalloc.start()
        ops = graphtrace.load(tmp_path / f"{steps}.xplane.pb", steps="all").ops()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert [op.count for op in ops] == [steps] * 1000
        assert np.allclose([op.median_us for op in ops], np.arange(1000, 0, -1) / 1000)
    assert (peaks[1] - peaks[0]) / 750_000 <= 40
