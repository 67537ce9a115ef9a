"""Finding and reading PyTorch's files, whole or not."""

import gzip
import json
import os
import shutil
import sys
from unittest import mock

import pytest
from pytorch.kineto import training
from support import DEMO_LOGS, near, only, op, second_core_allowed

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.readers.pytorch import json_stream

DEMO = DEMO_LOGS / "pytorch"


def device_us(path):
    return graphtrace.load(path).with_steps("all").device.total_us


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(json_stream, "_BLOCK_BYTES", 5000)


@pytest.mark.parametrize("name", ["w.pt.trace.json.gz", "trace.json", "bert.json.gz", "host.trace.json"])
def test_any_name_opens_in_a_folder_and_by_itself(tmp_path, name):
    run = training()
    run.write(tmp_path, name)
    assert device_us(tmp_path) == device_us(tmp_path / name) == run.kernel_us


@pytest.mark.skipif(sys.platform != "linux", reason="Only there is a second core used.")
@pytest.mark.parametrize("flaw", ["none", "cuts within events", "N/A"])
def test_two_cores_read_what_one_does(tmp_path, monkeypatch, flaw):
    run = training(steps=12)
    for each in run.events[len(run.events) // 2 :] if flaw == "cuts within events" else ():
        each |= {"note": "{lambda}, " * 40, "parts": [{"a": 1}] * 3}
    text = json.dumps({"schemaVersion": 1, "traceEvents": run.events})
    if flaw == "N/A":
        text = text[: len(text) // 2] + text[len(text) // 2 :].replace('"dur"', '"est": N/A, "dur"', 1)
    (tmp_path / "w.pt.trace.json").write_text(text)
    monkeypatch.setenv("GRAPHTRACE_DISK_CACHE_MB", "0")
    monkeypatch.setattr(json_stream, "_BLOCKS_IN_STRETCH", 1)
    alone = graphtrace.load(tmp_path).with_steps("all")
    with second_core_allowed(), mock.patch("os.fork", wraps=os.fork) as fork:
        shared = graphtrace.load(tmp_path).with_steps("all")
    assert fork.call_count == 1 and shared.device.total_us == run.kernel_us
    assert (shared.ops(), shared.notes) == (alone.ops(), alone.notes)


@pytest.mark.parametrize("layout", ["compact", "bare list", "header last", "long header"])
def test_other_tools_lay_it_out_otherwise(tmp_path, layout):
    run = training()
    devices = [{"id": number, "name": "a }, { b"} for number in range(400)]
    document = {
        "compact": {"schemaVersion": 1, "traceEvents": run.events},
        "bare list": run.events,
        "header last": {"traceEvents": run.events, "deviceProperties": devices},
        "long header": {"notes": devices * 10, "traceEvents": run.events},
    }[layout]
    (tmp_path / "w.pt.trace.json").write_text(json.dumps(document, separators=(",", ":")))
    assert device_us(tmp_path) == run.kernel_us
    assert not any("Left out" in note for note in graphtrace.load(tmp_path).notes)


def test_kineto_s_own_mistakes_are_mended_and_the_rest_is_counted(tmp_path):
    run = training()
    text = (
        run.text()
        .encode()
        .replace(b'"stream": 7', b'"stream": 7, "warps per SM": -nan, "correlation": N/A, "Addr": []')
    )
    text = text.replace(b'"first"', b'"the "first" \xff\\d"').replace(b'"dur": 100.0', b'"dur": ???', 1)
    (tmp_path / "w.pt.trace.json").write_bytes(text)
    assert device_us(tmp_path) == run.kernel_us - 100
    assert "Left out, for not being valid JSON: 1 event." in graphtrace.load(tmp_path).notes


def test_a_kernel_with_no_time_is_left_out_and_counted(tmp_path):
    run = training()
    run.add("kernel", "lost", 0, 5, (0, 7))
    assert "far from all others: 1 event" in graphtrace.load(run.write(tmp_path)).notes[0]


@pytest.mark.parametrize("packed", [False, True])
def test_a_file_that_is_cut_short_says_so(tmp_path, packed):
    data = training().text().encode()
    (tmp_path / "w.pt.trace.json").write_bytes((gzip.compress(data) if packed else data)[:-400])
    with pytest.raises(graphtrace.GraphTraceError, match=r"w\.pt\.trace\.json: is cut short"):
        graphtrace.load(tmp_path)


def test_a_trace_with_no_op_says_what_to_do(tmp_path, cli):
    (tmp_path / "w.pt.trace.json").write_text('{"schemaVersion": 1, "traceEvents": []}')
    assert "ProfilerActivity.CPU" in cli("doctor", tmp_path).out


def test_ranks_that_were_recorded_together_are_one_trace(tmp_path, cli):
    for cycle in range(2):
        for rank in (10, 2, 0):
            name = f"node_{rank + 4000}.{1700000000000 + 5000 * cycle + rank}.pt.trace.json"
            training(steps=2 + cycle).write(tmp_path, name, distributedInfo={"rank": rank, "world_size": 16})
    for pid in range(2):
        training().write(tmp_path, f"node_{pid}.1600000000000.pt.trace.json")
    (run,) = cli("inspect", tmp_path, "--format", "json").json()["runs"]
    assert [len(trace["files"]) for trace in run["traces"]] == [3, 3, 1, 1]
    assert graphtrace.load(tmp_path).host_name == "rank0"
    assert graphtrace.load(tmp_path, host="rank10").steps.found == 3


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("rank{0}_step1.json", "rankN_step1.json"),
        ("trace_{0}.json.gz", "trace_N.json.gz"),
        ("node_4{0}.170000000000{0}.pt.trace.json", "ranks.1700000000001.pt.trace.json"),
    ],
)
def test_a_job_s_trace_keeps_its_name_as_ranks_arrive(tmp_path, cli, pattern, expected):
    for arrival, rank in enumerate((1, 2, 0)):
        training(steps=2 + rank).write(tmp_path, pattern.format(rank), distributedInfo={"rank": rank, "world_size": 3})
        os.utime(tmp_path / pattern.format(rank), (arrival, arrival))
        report = graphtrace.load(tmp_path, trace=pattern.format(1))
        assert report.trace == expected
    assert report.steps.found == 2
    assert f"trace {expected} · host {report.host_name}" in cli("ops", tmp_path).out


def test_an_execution_trace_alone_or_of_another_model_gives_no_edges(tmp_path):
    shutil.copy(only(DEMO, "*.et.json.gz"), tmp_path)
    with pytest.raises(graphtrace.GraphTraceError, match="has edges and no times"):
        graphtrace.load(tmp_path)
    report = graphtrace.load(training().write(tmp_path))
    assert op(report, "^first/linear$").inputs is None
    assert any("is not used" in note for note in report.notes)


def test_a_damaged_execution_trace_leaves_the_times(tmp_path):
    execution = only(shutil.copytree(DEMO, tmp_path / "run"), "*.et.json.gz")
    execution.write_bytes(execution.read_bytes()[:7000])
    report = graphtrace.load(tmp_path)
    assert "cut short" in str(report.problems[0]) and report.host == graphtrace.load(DEMO).host


def node(number, name, inputs, output, parent=2, parameters="Tensor self, Tensor weight"):
    """Of an execution trace in its first schema. Each tensor is four floats in a storage of its own."""

    def described(side, storages):
        values = [[10 * each, each, 0, 4, 4, "cuda:0"] for each in storages]
        kinds = {f"{side}_shapes": [[4]] * len(values), f"{side}_types": ["Tensor(float)"] * len(values)}
        return {f"{side}s": values} | kinds

    schema = f"{name}({parameters}) -> Tensor" if name.startswith("aten::") else ""
    fields = {"name": name, "id": number, "parent": parent, "tid": 1, "op_schema": schema}
    return fields | described("input", inputs) | described("output", [output] if output else [])


def test_a_tensor_given_twice_is_read_once_and_a_zeroed_gradient_is_no_state(tmp_path):
    run, in_place = training(steps=0), "Tensor(a!) self, Tensor other"
    with run.mark("Optimizer.zero_grad#SGD.zero_grad"):
        run.op("aten::zero_", 10)
    run.op("aten::mul", 10, sequence=1)
    with run.call("autograd::engine::evaluate_function: MulBackward0", sequence=1):
        run.op("aten::add_", 10)
    nodes = [
        node(3, "Optimizer.zero_grad#SGD.zero_grad", [], None),
        node(4, "aten::zero_", [5], 5, 3, in_place),
        node(5, "aten::mul", [1, 1], 3),
        node(6, "autograd::engine::evaluate_function: MulBackward0", [], None),
        node(7, "aten::add_", [5, 3], 5, 6, in_place),
    ]
    (run.write(tmp_path) / "eg.json").write_text(json.dumps({"schema": "1.0.1", "pid": 100, "nodes": nodes}))
    report = graphtrace.load(tmp_path)
    assert op(report, "^mul$").measures["bytes"] == 2 * 16
    assert [each.kind for each in report.memory().live if "zero_grad" in each.op] == ["temporaries"]


def test_the_first_schema_of_an_execution_trace(tmp_path):
    run = training(steps=0)
    run.op("aten::mul", 10)
    run.op("aten::relu", 10)
    nodes = [node(3, "aten::mul", [1, 2], 3), node(4, "aten::relu", [3], 4)]
    (run.write(tmp_path) / "eg.json").write_text(json.dumps({"schema": "1.0.1", "pid": 100, "nodes": nodes}))
    report = graphtrace.load(tmp_path)
    assert [list(op(report, name).inputs) for name in ("^mul$", "^relu$")] == [["input", "weight"], ["mul"]]


def test_the_demo_s_times_are_those_of_its_raw_events():
    events = json.loads(gzip.decompress(only(DEMO, "*.pt.trace.json.gz").read_bytes()))["traceEvents"]
    raw = [each["dur"] for each in events if each["name"] == "aten::convolution_backward"]
    rows = graphtrace.load(DEMO).with_steps("all").ops("convolution_backward")
    assert (sum(row.count for row in rows), sum(row.host_us for row in rows)) == (len(raw), near(sum(raw)))


@pytest.mark.parametrize("has_edges", [True, False])
def test_every_command_answers_without_advice_for_another_framework(tmp_path, cli, has_edges):
    logs = DEMO if has_edges else training().write(tmp_path / "logs")
    name = graphtrace.load(logs).ops()[0].name
    commands = [
        *([each] for each in ("ops", "layers", "lines", "budget", "findings", "critical-path", "efficiency")),
        *([each] for each in ("inspect", "doctor", "memory")),
        ["explain", name],
        ["what-if", "--scale", "linear=0.5"],
        ["diff", logs],
        *(["export", "--to", to, "-o", tmp_path / to] for to in ("html", "perfetto", "tfevents")),
    ]
    lacks = {"memory": "profile_memory=True", "critical-path": "needs the edges"}
    for command, *arguments in commands:
        done = cli(command, logs, *arguments)
        assert done.status == 0 or (not has_edges and lacks.get(command, "?") in done.err), (command, done.err)
        assert not any(word in done.out + done.err for word in ("TensorFlow", "Keras", "tf.", "train_step, batch"))
