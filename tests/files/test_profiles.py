"""Profiles: the bulk decoder against protobuf's own, and the JSON that stands in for an XPlane."""

import io
import shutil

import numpy as np
import pytest
import raw
from builders import event, write_run, xspace
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LOGS, near, only, op, whole

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.formats.protos import XSpace
from tb_plugin_graphtrace.formats.wire import Messages
from tb_plugin_graphtrace.readers.xplane import space as xplane

# Text that looks like the start of an event, to mislead the search for them.
DECOY = b"\x22\x04\x08\x01\x10\x01"
raw_events = st.fixed_dictionaries(
    {"metadata_id": st.sampled_from([0, 1, 200, 70_000, 2**62, -3])},
    optional={
        "offset_ps": st.integers(0, 2**61),
        "duration_ps": st.integers(0, 2**61),
        "stats": st.lists(
            st.builds(dict, metadata_id=st.just(1), str_value=st.integers(0, 60).map(DECOY.__mul__)), max_size=3
        ),
    },
)


@settings(deadline=None)
@given(st.lists(raw_events, min_size=1, max_size=40), st.sampled_from([16, 100, 1 << 20]))
def test_the_bulk_decoder_agrees_with_protobuf(events, chunk_bytes):
    names = [{"key": key, "value": {"name": b"event %d" % key}} for key in {each["metadata_id"] for each in events}]
    line = {"events": events, "display_name": b"thread"}
    data = XSpace(planes=[{"name": b"/host:CPU", "lines": [line], "event_metadata": names}]).SerializeToString()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xplane, "_CHUNK_BYTES", chunk_bytes)
        trace = xplane.read_xplane(io.BytesIO(data))
    origin = min(each.get("offset_ps", 0) for each in events)
    expected = [(f"event {e['metadata_id']}", e.get("offset_ps", 0) - origin, e.get("duration_ps", 0)) for e in events]
    texts = [trace.labels[label].text for label in trace.label]
    assert sorted(zip(texts, trace.start.tolist(), trace.duration[:].tolist(), strict=True)) == sorted(expected)
    assert trace.tracks[0].name == "thread"


@pytest.mark.parametrize("padding", ["", "x" * 70])
def test_events_in_a_row_whose_stats_are_alike_keep_their_own_names_and_links(padding):
    given = [("a", 5), ("a", 5), ("b", 5), ("b", 6), ("b", 6), ("a", 6), ("a", 5)]
    events = [event(name, 10 * at, 5, note=padding, id=link) for at, (name, link) in enumerate(given)]
    trace = xplane.read_xplane(io.BytesIO(xspace({"/host:CPU": {"thread": events}}).SerializeToString()))
    assert [(trace.labels.text[label], link) for label, link in zip(trace.label, trace.link[:], strict=True)] == given


def test_lines_have_their_own_timestamps(tmp_path):
    space = xspace({"/host:CPU": {"late": [event("b:Mul", 1, 1)], "early": [event("a:Mul", 2, 1)]}})
    for line, nanoseconds in zip(space.planes[0].lines, (5000, 0), strict=True):
        line.timestamp_ns = 1_800_000_000 * 10**9 + nanoseconds
    assert [(each.name, each.start_us) for each in graphtrace.load(write_run(tmp_path, space=space)).events()] == [
        ("a:Mul", 0),
        ("b:Mul", 4),
    ]


def test_an_event_with_no_position_is_left_out_with_a_note(tmp_path):
    space = xspace({"/host:CPU": {"thread": [event("a:Mul", 0, 5), event("b:Mul", 0, 50)]}})
    space.planes[0].lines[0].events[1].num_occurrences = 10
    report = graphtrace.load(write_run(tmp_path, space=space))
    assert report.host.total_us == 5
    assert any("no position in time" in note for note in report.notes)


def test_an_old_eager_op_and_the_kernel_inside_it_are_one_op(tmp_path):
    space = xspace({"/host:CPU": {"python": [event("EagerExecute: Fill", 0, 16), event("Fill:Fill", 9, 5)]}})
    (found,) = graphtrace.load(write_run(tmp_path, space=space)).ops()
    assert found.id == "eager:Fill"
    assert found.count == 1
    assert found.host_us == 16


def test_an_eager_op_that_runs_as_a_function_on_another_thread_counts_once(tmp_path):
    python = [event("EagerExecute", 0, 100, eager_op="MatMul", is_func=0), event("FunctionRun", 1, 2, id=4)]
    worker = [event("ExecutorState::Process", 4, 92, id=4), event("MatMul:MatMul", 5, 90)]
    (found,) = graphtrace.load(write_run(tmp_path, space=xspace({"/host:CPU": {"python": python, "w": worker}}))).ops()
    assert found.id == "eager:MatMul"
    assert found.count == 1
    assert found.host_us == 90


def test_trace_json_alone_gives_the_same_times_as_its_xplane(tmp_path):
    shutil.copy(only(LOGS / "jax0.10-mlp", "**/*.trace.json.gz"), tmp_path)
    report = graphtrace.load(tmp_path, steps="all")
    assert report.steps.found == 5  # The recipe's steps.
    assert report.host.total_us == near(whole("jax0.10-mlp").host.total_us)


@pytest.mark.parametrize("pattern", ["train", "train/*tfevents*", "plugins/profile/*", "plugins/profile/*/*.xplane.pb"])
def test_any_part_of_a_run_is_paired_with_what_lies_beside_it(pattern):
    report = graphtrace.load(only(LOGS / "keras2.15-mid-run", pattern), steps="all")
    found = op(report, "conv_b/Conv2D/Conv2DBackpropFilter$")
    assert report.trace == "2026_12_25_05_09_13"
    assert len(found.inputs) == 3  # The layer's input, the filter's size and the gradient of the output.
    assert found.host_us == near(raw.total_us("keras2.15-mid-run", "conv_b/Conv2D/Conv2DBackpropFilter:"))


def test_the_profile_plugins_cache_files_are_ignored(tmp_path):
    run = write_run(tmp_path, space=xspace({"/host:CPU": {"thread": [event("a:Mul", 0, 5)]}}))
    folder = only(run, "plugins/profile/*")
    for name in ("host.SSTABLE", "jit_f.hlo_proto.pb", "ALL_HOSTS.op_stats_v2.pb"):
        (folder / name).write_bytes(b"cache")
    assert graphtrace.load(run).problems == []
    assert graphtrace.load(folder).problems == []


def test_a_stage_of_the_input_is_one_row_however_often_its_consumer_starts_over(tmp_path):
    names = [f"Iterator::Root::ForeverRepeat[{each // 2}]::Zip[{each % 2}]::FromTensor" for each in range(6)]
    space = xspace({"/host:CPU": {"thread": [event(name, 10 * at, 5) for at, name in enumerate(names)]}})
    ops = graphtrace.load(write_run(tmp_path, space=space), steps="all").ops()
    assert [(op.name, op.count, op.host_us) for op in ops] == [
        (f"Iterator::Root::ForeverRepeat::Zip[{branch}]::FromTensor", 3, 15) for branch in (0, 1)
    ]


def test_the_function_of_a_stage_is_one_in_all_its_rounds(tmp_path):
    events = []
    for each in range(3):
        events += [
            event(f"Iterator::Root::Interleave[{each}]::Map", 100 * each, 50),
            event("InstantiatedCapturedFunction::Run", 100 * each + 1, 40, id=each),
            event("decode:PyFunc", 100 * each + 2, 30),
        ]
    report = graphtrace.load(write_run(tmp_path, space=xspace({"/host:CPU": {"thread": events}})), steps="all")
    assert [(op.count, op.host_us) for op in report.ops("decode")] == [(3, 90)]


def test_a_negative_number_late_in_a_long_message_is_read():
    message = b"\x12\x01a" * 40 + b"\x08" + b"\xff" * 9 + b"\x01"
    numbers, texts = Messages(message).fields_numbered(np.array([0]), np.array([len(message)]), [1, 2])
    assert (numbers.value.tolist(), texts.value.tolist()) == ([-1], [1] * 40)
