"""Model files open by their content."""

import shutil

import pytest
import raw
from builders import graph_def, write_run
from google.protobuf import text_format
from support import LOGS, copy_of, near, only, op, steady
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.protos import SavedModel

MODEL = LOGS / "tf2.22-saved-model"


def opened(tmp_path, data, name="model.bin", **choices):
    (tmp_path / name).write_bytes(data)
    return graphtrace.load(tmp_path / name, **choices)


def tf1_meta_graph(*tags):
    nodes = [
        "x Placeholder",
        "a VariableV2",
        "product Mul a x",
        "y Add product a",
        "other Neg x",
        "save/SaveV2 SaveV2 a",
    ]
    meta = MetaGraphDef(graph_def=graph_def(*nodes), meta_info_def={"tags": tags})
    meta.signature_def["negate"].outputs["y"].name = "other:0"
    meta.signature_def["serving_default"].outputs["y"].name = "y:0"
    return meta


@pytest.mark.parametrize("name", ["export/saved_model.pb", "frozen.pb", "frozen.pbtxt"])
def test_whatever_its_name(name, tmp_path):
    report = opened(tmp_path, (MODEL / name).read_bytes(), "モデル 1.bin")
    assert op(report, "dense/Softmax$").inputs[0].endswith("dense/BiasAdd")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it(tmp_path, encoding):
    text = "# exported\n" + (MODEL / "frozen.pbtxt").read_text()
    (tmp_path / "GRAPH.PBTXT").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    found = op(graphtrace.load(tmp_path), "^Identity$")
    assert found.inputs == ["dense/Softmax"]
    assert found.control_inputs == ["NoOp"]


def test_a_saved_model_opens_on_its_serving_function():
    report = graphtrace.load(MODEL / "export")
    assert {each.graph for each in report.ops()} == {"serving_default"}
    assert op(report, "dense/MatMul$").inputs[0] == "features"
    assert "SaveV2" in {each.type for each in graphtrace.load(MODEL / "export", graph="graph").ops()}


def test_a_tensorflow_1_saved_model_has_a_graph_per_signature(tmp_path):
    data = SavedModel(meta_graphs=[tf1_meta_graph("serve").SerializeToString()]).SerializeToString()
    assert [each.name for each in opened(tmp_path, data).ops()] == ["x", "a", "product", "y"]
    assert [each.name for each in opened(tmp_path, data, graph="negate").ops()] == ["x", "other"]


def test_several_meta_graphs_as_text(tmp_path):
    metas = (text_format.MessageToString(tf1_meta_graph(*tags)) for tags in (["serve"], ["serve", "gpu"]))
    text = "saved_model_schema_version: 1\n" + "".join(f"meta_graphs {{\n{meta}}}\n" for meta in metas)
    assert op(opened(tmp_path, text.encode()), "^y$").graph == "serve.serving_default"
    assert op(opened(tmp_path, text.encode(), graph="serve+gpu.negate"), "^other$").inputs == ["x"]


ASSETS = """
collection_def { key: "saved_model_assets" value { any_list { value {
  [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: "Const:0" } filename: "words.txt" }
} } } }
"""


@pytest.mark.parametrize("wrapping", ["{}", "meta_graphs {{ {} }}"])
def test_a_meta_graph_with_assets_as_text(tmp_path, wrapping):
    text = wrapping.format(text_format.MessageToString(tf1_meta_graph("serve")) + ASSETS)
    assert op(opened(tmp_path, text.encode()), "^y$").inputs == ["product", "a"]


def test_a_meta_file():
    assert op(graphtrace.load(LOGS / "tf1.15-run-metadata/model.meta"), "^hidden/Relu$").inputs == ["hidden/BiasAdd"]


def test_a_run_metadata_file_with_only_partition_graphs(tmp_path):
    metadata = RunMetadata(partition_graphs=[graph_def("x _Arg", "y Neg x")])
    metadata.step_stats.dev_stats.add(device="/cpu:0", node_stats=[{"node_name": "y", "all_end_rel_micros": 9}])
    report = opened(tmp_path, metadata.SerializeToString())
    assert op(report, "^y$").host_us == 9
    assert op(report, "^y$").inputs == ["x"]
    assert any("Only the optimized graph" in note for note in report.notes)


def test_placeholder_times_are_no_trace(tmp_path):
    metadata = RunMetadata(partition_graphs=[graph_def("x _Arg", "y Neg x")])
    metadata.step_stats.dev_stats.add(node_stats=[{"node_name": name, "all_end_rel_micros": 42} for name in "xy"])
    assert opened(tmp_path, metadata.SerializeToString()).trace is None


def test_a_pytorch_graph():
    report = steady("torch2.13-add-graph")
    (convolution,) = [each for each in report.ops() if "convolution" in each.type]
    assert report.trace is None
    assert convolution.inputs[0] == "input/input.1"


@pytest.mark.parametrize("with_frozen", [True, False])
def test_a_saved_model_joins_the_profile_above_it(tmp_path, with_frozen):
    case = copy_of("tf2.22-saved-model", tmp_path)
    for frozen in () if with_frozen else case.glob("frozen.*"):
        frozen.unlink()
    found = op(graphtrace.load(case, steps="all"), "dense/MatMul$")
    assert found.graph == "serving_default"
    assert found.host_us == near(raw.total_us(MODEL, "dense/BiasAdd:_FusedMatMul$"))


@pytest.mark.parametrize("model", ["export", "frozen.pb"])
def test_any_model_pairs_with_any_profile(tmp_path, model):
    profile = shutil.copyfile(only(MODEL, "plugins/profile/*/*.xplane.pb"), tmp_path / "serving")
    found = op(graphtrace.load(profile, model=MODEL / model, steps="all"), "dense/Softmax$")
    assert found.inputs[0].endswith("BiasAdd")
    assert found.host_us == near(raw.total_us(MODEL, "dense/Softmax:"))


def test_a_missing_producer_and_a_function_that_calls_itself_are_noted(tmp_path):
    graph = graph_def("x Placeholder", "call again x", "y Add call gone:2")
    function = graph.library.function.add(
        signature={"name": "again", "input_arg": [{"name": "a"}], "output_arg": [{"name": "r"}]}
    )
    function.node_def.add(name="inner", op="again", input=["a"])
    function.ret["r"] = "inner:r:0"
    report = opened(tmp_path, graph.SerializeToString())
    assert op(report, "^y$").inputs == ["call/inner", "gone:2"]
    assert any("calls itself" in note for note in report.notes)
    assert any("not in the file" in note for note in report.notes)


def test_a_long_chain_needs_no_recursion(tmp_path):
    chain = graph_def("n0 Placeholder", *(f"n{index + 1} Neg n{index}" for index in range(10_000)))
    assert opened(tmp_path, chain.SerializeToString()).explain("n9999").consumers == ["n10000"]


@pytest.mark.parametrize(
    ("tensor", "text"),
    [
        ({"dtype": 3, "tensor_shape": {"dim": [{"size": 3}]}, "int_val": [1, 2]}, "[1, 2, 2]"),
        ({"dtype": 1, "tensor_shape": {"dim": [{"size": 500}]}}, "f32 500, all 0.0"),
        (
            {"dtype": 4, "tensor_shape": {"dim": [{"size": 99}]}, "tensor_content": bytes(range(99))},
            "u8 99, from 0 to 98: [0, 1, 2, 3, …]",
        ),
        ({"dtype": 19, "half_val": [0x3E00]}, "1.5"),
        ({"dtype": 14, "half_val": [0x3FC0]}, "1.5"),
        ({"dtype": 7, "string_val": [b"\xff\x00"]}, '"(2 bytes)"'),
    ],
)
def test_constants_show_their_values(tmp_path, tensor, text):
    graph = graph_def()
    graph.node.add(name="c", op="Const", attr={"value": {"tensor": tensor}})
    assert opened(tmp_path, graph.SerializeToString()).explain("c").attrs["value"] == text


def test_a_checkpoints_copies_of_the_logged_graph_open_only_when_named(tmp_path):
    write_run(tmp_path, graph_def("logged Neg"))
    (tmp_path / "model.ckpt-100.meta").write_bytes(tf1_meta_graph().SerializeToString())
    with pytest.raises(graphtrace.GraphTraceError, match=r"Choose from: graph$"):
        graphtrace.load(tmp_path, graph="serving_default")
    assert op(graphtrace.load(tmp_path / "model.ckpt-100.meta"), "^y$").graph == "serving_default"
