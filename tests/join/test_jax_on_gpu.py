"""JAX on real GPUs, where XLA replays most kernels in CUDA graphs and their events name no instruction."""

import re

import pytest
import raw
from support import LOGS, copy_of, near, only, op, steady, whole

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.protos import HloProto, XSpace

FED, TWINS = "jax0.11-gpu-fed-from-host", "jax0.11-gpu-twins"
STEPS = 6  # In the recipes of all but TWINS.

# The nodes of the CUDA graph that each instruction became, in FED and in the queued run. Found by laying the order in
# which the raw events ran beside the schedule in the raw HLO.
FUSION_27, FUSION_26 = [0], [1]  # These two share the kernel fusion_27.
CUSTOM_CALL_7 = [18, 19]  # A memset, and a cuBLAS kernel.
CUSTOM_CALL_5 = [23]


def gpu_events(case):
    return [each for each in raw.events(case) if each.plane == "/device:GPU:0"]


def node_events(case, nodes):
    replayed = [each for each in gpu_events(case) if "cuda_graph_node_id" in each.stats]
    # The upper half of a node's id is its graph's id.
    return [each for each in replayed if each.stats["cuda_graph_node_id"] % 2**32 in nodes]


def kernels_by_instruction(report, function):
    # A copy is a kernel in a CUDA graph, and has another name there.
    return {
        each.name: sorted((re.sub(r"(?i)memcpy.*", "copy", k.name), k.count) for k in report.explain(each.id).kernels)
        for each in report.ops()
        if each.id.startswith(f"jit_{function}:") and each.device_us
    }


def edited(case, folder, edit):
    path = only(copy_of(case, folder), "**/*.xplane.pb")
    space = XSpace.FromString(path.read_bytes())
    edit(space)
    path.write_bytes(space.SerializeToString())
    return graphtrace.load(path, steps="all")


def test_replayed_kernels_land_where_they_do_when_each_names_its_instruction():
    expected = kernels_by_instruction(whole(TWINS), "launched")
    launched = {each.stats["hlo_op"] for each in gpu_events(TWINS) if each.stats["hlo_module"] == "jit_launched"}
    assert len(expected) == len(launched)
    assert kernels_by_instruction(whole(TWINS), "replayed") == expected


@pytest.mark.parametrize(
    ("name", "nodes"),
    [
        ("jvp(wide)/dot_general/custom-call.7", CUSTOM_CALL_7),
        ("transpose(jvp(wide))/dot_general/custom-call.5", CUSTOM_CALL_5),
        ("jvp(conv)/jit(relu)/max/fusion.27", FUSION_27),
        ("jvp(conv)/jit(relu)/max/fusion.26", FUSION_26),
    ],
)
def test_a_replayed_instruction_has_the_time_of_its_nodes(name, nodes):
    found = whole(FED).explain(name)
    assert found.device_us == near(raw.sum_us(node_events(FED, nodes)))
    assert found.count == STEPS
    assert found.match == "rewritten"


def test_only_the_copies_are_off_the_graph_and_the_runtime_is_no_op():
    report = whole(FED)
    assert report.device.total_us == near(raw.sum_us(gpu_events(FED)))
    assert report.host.total_us == 0
    copies_us = raw.sum_us(each for each in gpu_events(FED) if each.name == "MemcpyH2D")
    assert report.device.total_us - report.device.matched_us == near(copies_us)


def without_node_ids(space):
    for entry in (entry for plane in space.planes for entry in plane.stat_metadata):
        entry.value.name = entry.value.name.replace(b"cuda_graph_node_id", b"unknown")


def with_another_schedule(space):
    stats = (stat for plane in space.planes for entry in plane.event_metadata for stat in entry.value.stats)
    for stat in (stat for stat in stats if stat.bytes_value):
        program = HloProto.FromString(stat.bytes_value)
        for entry in program.hlo_module.schedule.sequences:
            entry.value.instruction_ids.reverse()
        stat.bytes_value = program.SerializeToString()


@pytest.mark.parametrize("edit", [without_node_ids, with_another_schedule])
def test_with_no_order_to_go_by_only_a_kernel_of_one_instruction_is_placed(tmp_path, edit):
    report = edited(FED, tmp_path, edit)
    assert report.device.total_us == whole(FED).device.total_us
    assert op(report, "/wrapped_tanh$").device_us == op(whole(FED), "/wrapped_tanh$").device_us
    shared, untimed = op(report, "^command_buffer_3/fusion_27$"), op(report, r"/custom-call\.7$")
    assert shared.device_us == near(raw.sum_us(node_events(FED, FUSION_27 + FUSION_26)))
    assert untimed.status == "not_recorded"
    assert all("--xla_gpu_enable_command_buffer=" in report.explain(each.id).reason for each in (shared, untimed))


def test_a_library_kernel_that_ran_beside_the_others_is_not_placed_by_its_time(tmp_path):
    def move_cutlass_to_another_stream(space):
        (plane,) = [each for each in space.planes if each.name == b"/device:GPU:0"]
        keys = {entry.key for entry in plane.event_metadata if b"cutlass::" in entry.value.name}
        events, stream = plane.lines[0].events, plane.lines.add(name=b"Stream #99")
        stream.timestamp_ns = plane.lines[0].timestamp_ns
        for index in reversed(range(len(events))):
            if events[index].metadata_id in keys:
                stream.events.append(events.pop(index))

    report = edited(FED, tmp_path, move_cutlass_to_another_stream)
    assert op(report, "^command_buffer_3/.*cutlass::").count == STEPS
    assert op(report, r"/fusion\.26$").device_us == near(raw.sum_us(node_events(FED, FUSION_26)))


def test_calls_that_queue_get_the_kernels_that_they_launched():
    report = steady("jax0.11-gpu-queued")
    kernels = node_events("jax0.11-gpu-queued", CUSTOM_CALL_7)
    step_us = [raw.sum_us(kernels[2 * step : 2 * step + 2]) for step in range(STEPS)]
    # The last three of these kernels all ran after the last call had begun.
    assert report.explain("jvp(wide)/dot_general/custom-call.7").step_us == near(step_us)
    assert report.device.matched_us == report.device.total_us


def test_loops_and_branches():
    report = whole("jax0.11-gpu-control-flow")
    rounds = {
        scope: sum(kernel.count for kernel in report.explain(op(report, f"/{scope}/dot_general/custom").id).kernels)
        for scope in ("cell", "refine", "taken")
    }
    # The recipe scans five times and refines three times.
    assert rounds == {"cell": STEPS * 5, "refine": STEPS * 3, "taken": STEPS}
    assert {each.status for each in report.ops("/never/")} == {"not_taken"}


@pytest.mark.parametrize(
    ("case", "names"),
    [
        (FED, {"conv", "wide", "narrow", "head"}),
        (TWINS, {"block0", "block1", "block2", "chain", "cell", "rank"}),
        ("jax0.11-gpu-control-flow", {"cell", "refine", "taken"}),
        ("keras3.16-jax-gpu", {"net/conv", "net/pool", "net/head", "compile_loss"}),
    ],
)
def test_layers_are_the_scopes_that_the_user_wrote(case, names):
    assert {layer.name for layer in steady(case).layers().layers} == names


@pytest.mark.parametrize(("case", "ops"), [(FED, [["trace:MemcpyH2D"]]), ("jax0.11-gpu-queued", [])])
def test_a_batch_copied_at_each_step_is_a_finding(case, ops):
    assert [each.ops for each in graphtrace.load(LOGS / case).findings() if each.kind == "copies"] == ops


def test_a_tuple_has_its_elements_and_a_predicate_is_a_bool():
    # The recipe's while_loop carries a counter, a 1024×1024 matrix, and the number of rounds.
    report = steady("jax0.11-gpu-control-flow")
    (state,) = report.explain("get-tuple-element.19.0").input_tensors
    assert [(each.dtype, each.dims) for each in state.elements] == [("i32", ()), ("f32", (1024, 1024)), ("i32", ())]
    assert state.shape == "(i32 scalar, f32 1024×1024, i32 scalar)"
    assert report.explain("cond/cond.1.clone").input_tensors[0].dtype == "bool"
