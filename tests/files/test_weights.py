"""A large model is read without its weights, and tells the same as one that is read whole."""

import tracemalloc

import numpy as np
import pytest
from builders import graph_def
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.event_files import event_file_bytes
from tb_plugin_graphtrace.formats.protos import SavedModel
from tb_plugin_graphtrace.readers.events import large_records
from tb_plugin_graphtrace.readers.graphdef import model_file, weights

FILES = {
    "frozen.pb": lambda graph: graph.SerializeToString(),
    "model.meta": lambda graph: meta_graph(graph),
    "saved_model.pb": lambda graph: SavedModel(
        saved_model_schema_version=1, meta_graphs=[meta_graph(graph)]
    ).SerializeToString(),
    "events.out.tfevents.1.graph": lambda graph: event_file_bytes([Event(graph_def=graph.SerializeToString())]),
    "events.out.tfevents.1.meta_graph": lambda graph: event_file_bytes([Event(meta_graph_def=meta_graph(graph))]),
}


def meta_graph(graph):
    info = {"meta_graph_version": "v1", "stripped_op_list": {"op": [{"name": "Const"}]}, "tags": ["serve"]}
    return MetaGraphDef(meta_info_def=info, graph_def=graph).SerializeToString()


def add_constant(nodes, name, dtype, size, **values):
    tensor = {"dtype": dtype, "tensor_shape": {"dim": [{"size": size}]}, **values}
    node = nodes.add(name=name, op="Const")
    node.attr["dtype"].type = dtype
    node.attr["value"].MergeFrom(type(node.attr["value"])(tensor=tensor))


def written(folder, name, graph):
    (folder / name).write_bytes(FILES[name](graph))
    return folder / name


@pytest.fixture(scope="module")
def heavy():
    """40 MB of weights: half in one tensor, and half in many small ones within a function."""
    graph, values = graph_def("x Placeholder", "call body x", "y Add call large"), np.ones(5_000_000, "<f4")
    values[[1, 3_000_000, -1]] = 2, -7.5, 9
    add_constant(graph.node, "large", 1, len(values), tensor_content=values.tobytes())
    signature = {"name": "body", "input_arg": [{"name": "a"}], "output_arg": [{"name": "r"}]}
    function = graph.library.function.add(signature=signature, ret={"r": "w0:output:0"})
    for index in range(500):
        add_constant(function.node_def, f"w{index}", 1, 10_000, tensor_content=values[:10_000].tobytes())
    return graph


@pytest.mark.parametrize("name", FILES)
def test_memory_does_not_follow_the_weights(tmp_path, heavy, name):
    path, load = written(tmp_path, name, heavy), graphtrace.load
    tracemalloc.start()
    try:
        report = load(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    assert report.explain("large").attrs["value"] == "f32 5000000, from -7.5 to 9.0: [1.0, 2.0, 1.0, 1.0, …]"
    assert report.explain("call/w499").attrs["value"] == "f32 10000, from 1.0 to 2.0: [1.0, 2.0, 1.0, 1.0, …]"
    assert report.explain("y").inputs == ["call/w0", "large"]


def test_inspect_gives_the_size_with_the_weights(tmp_path, heavy, cli):
    (run,) = cli("inspect", written(tmp_path, "events.out.tfevents.1.graph", heavy), "--format=json").json()["runs"]
    (size,) = [each["bytes"] for each in run["contents"] if each["kind"] == "graph"]
    assert size == pytest.approx(heavy.ByteSize(), abs=30)


@pytest.mark.parametrize("name", FILES)
def test_every_way_to_store_values_keeps_its_preview(tmp_path, monkeypatch, name):
    size, graph = 6000, graph_def("x Placeholder")
    numbers = np.random.default_rng(0).normal(0, 50, size)
    halves = numbers.astype("<f2").view("<u2")
    layouts = {1: "<f4", 2: "<f8", 3: "<i4", 4: "u1", 6: "i1", 9: "<i8", 11: "i1", 19: "<f2", 23: "<u8"}
    for dtype, layout in layouts.items():
        content = (abs(numbers) if "u" in layout else numbers).astype(layout).tobytes()
        add_constant(graph.node, f"content{dtype}", dtype, size, tensor_content=content)
    for label, dtype, values in [
        ("bf16", 14, {"tensor_content": (numbers.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()}),
        ("nan", 1, {"tensor_content": np.append(numbers[1:], np.nan).astype("<f4").tobytes()}),
        ("floats", 1, {"float_val": numbers.tolist()}),
        ("doubles", 2, {"double_val": numbers.tolist()}),
        ("ints", 3, {"int_val": numbers.astype(int).tolist()}),
        ("longs", 9, {"int64_val": (numbers * 1e15).astype(int).tolist()}),
        ("halves", 19, {"half_val": halves.tolist()}),
        ("flags", 10, {"bool_val": (numbers > 0).tolist()}),
        ("words", 7, {"string_val": [b"word%d" % index for index in range(size)]}),
        ("blob", 7, {"string_val": [bytes(10_000)]}),
        ("filled", 1, {"float_val": [3]}),
    ]:
        add_constant(graph.node, label, dtype, size, **values)
    path = written(tmp_path, name, graph)

    def explained():
        report = graphtrace.load(path)
        return [report.explain(node.name) for node in graph.node]

    whole, sampled, sample = explained(), [], weights._sampled_tensor
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another cache"))
    monkeypatch.setattr(weights, "_sampled_tensor", lambda *arguments: sampled.append(1) or sample(*arguments))
    monkeypatch.setattr(weights, "_BLOCK_BYTES", 1024)
    for module in (model_file, large_records):
        monkeypatch.setattr(module, "WHOLE_BYTES", 0)
    assert explained() == whole
    assert len(sampled) >= len(graph.node) - 2


def test_a_large_model_that_is_cut_short(tmp_path, heavy, cli):
    (tmp_path / "frozen.pb").write_bytes(heavy.SerializeToString()[:-1000])
    done = cli("ops", tmp_path / "frozen.pb")
    assert (done.status, "frozen.pb: is cut short or damaged" in done.err) == (2, True)


def test_a_large_record_is_still_checked(tmp_path, heavy, cli):
    path = written(tmp_path, "events.out.tfevents.1.graph", heavy)
    with path.open("r+b") as stream:
        stream.seek(10**7)
        stream.write(b"flaw")
    assert "fails its checksum" in cli("ops", path).err
