"""JAX on real GPUs, where XLA replays most kernels in CUDA graphs and their events name no instruction."""

import re

import pytest
from support import LOGS, copy_of, near, only, op, steady, whole

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.protos import HloProto, XSpace

FED, TWINS = "jax0.11-gpu-fed-from-host", "jax0.11-gpu-twins"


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
    assert len(expected) == 74
    assert kernels_by_instruction(whole(TWINS), "replayed") == expected


@pytest.mark.parametrize(
    ("name", "device_us"),
    [
        ("jvp(wide)/dot_general/custom-call.7", 1052.05),  # a memset, and a cuBLAS kernel
        ("transpose(jvp(wide))/dot_general/custom-call.5", 1104.06),
        ("jvp(conv)/jit(relu)/max/fusion.27", 94.36),  # These two share the kernel fusion_27.
        ("jvp(conv)/jit(relu)/max/fusion.26", 103.07),
    ],
)
def test_a_replayed_instruction_has_the_time_of_its_nodes(name, device_us):
    found = whole(FED).explain(name)
    assert found.device_us == near(device_us)
    assert found.count == 6
    assert found.match == "rewritten"


def test_only_the_copies_are_off_the_graph_and_the_runtime_is_no_op():
    report = whole(FED)
    assert report.device.total_us == near(9225.45)
    assert report.host.total_us == 0
    assert report.device.total_us - report.device.matched_us == near(1939.02)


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
    assert shared.device_us == near(197.43)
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
    assert op(report, "^command_buffer_3/.*cutlass::").count == 6
    assert op(report, r"/fusion\.26$").device_us == near(103.07)


def test_calls_that_queue_get_the_kernels_that_they_launched():
    report = steady("jax0.11-gpu-queued")
    # The last three of these kernels all ran after the last call had begun.
    assert report.explain("jvp(wide)/dot_general/custom-call.7").step_us == [near(172, 0.02)] * 6
    assert report.device.matched_us == report.device.total_us


def test_loops_and_branches():
    report = whole("jax0.11-gpu-control-flow")
    rounds = {
        scope: sum(kernel.count for kernel in report.explain(op(report, f"/{scope}/dot_general/custom").id).kernels)
        for scope in ("cell", "refine", "taken")
    }
    assert rounds == {"cell": 6 * 5, "refine": 6 * 3, "taken": 6}
    assert {each.status for each in report.ops("/never/")} == {"not_taken"}


@pytest.mark.parametrize(
    ("case", "names"),
    [
        (FED, {"conv", "wide", "narrow", "head"}),
        (TWINS, {"block0", "block1", "block2", "chain", "cell", "rank"}),
        ("jax0.11-gpu-control-flow", {"cell", "refine", "taken"}),
        ("keras3.16-jax-gpu", {"conv", "pool", "head", "compile_loss"}),
    ],
)
def test_layers_are_the_scopes_that_the_user_wrote(case, names):
    assert {layer.name for layer in steady(case).layers().layers} == names


@pytest.mark.parametrize(("case", "ops"), [(FED, [["trace:MemcpyH2D"]]), ("jax0.11-gpu-queued", [])])
def test_a_batch_copied_at_each_step_is_a_finding(case, ops):
    assert [each.ops for each in graphtrace.load(LOGS / case).findings() if each.kind == "copies"] == ops
