"""The rules for TensorFlow and JAX that need a GPU or samples of Python, on constructed logs."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from builders import PS_PER_US, call, event, graph_def, write_run, xspace
from support import DEMO_LOGS, LOGS, near, report_of

from tb_plugin_graphtrace.answers.study import Study
from tb_plugin_graphtrace.model.code import Code
from tb_plugin_graphtrace.model.ops import Frame
from tb_plugin_graphtrace.model.samples import Collections, PythonSamples
from tb_plugin_graphtrace.model.settings import ChangedArgument, Recompiled, Setting, Settings
from tb_plugin_graphtrace.model.units import duration_text
from tb_plugin_graphtrace.questions.subject import Choice, Subject

LOOP = Frame("/home/train.py", "<module>", 20)
LIBRARY = "/env/site-packages/tensorflow/python/framework/ops.py"
KERNEL_US = 6000


def with_samples(folder, sightings, **more):
    """Each sighting is a time and the stack that was seen then."""
    report = Subject(Choice(str(folder))).study.report
    stacks = list(dict.fromkeys(stack for _, stack in sightings))
    start, nothing = np.array([time * PS_PER_US for time, _ in sightings]), np.zeros(0, np.int64)
    samples = PythonSamples(
        stacks,
        ["MainThread"],
        start,
        start + 1,
        np.zeros(len(start), np.int64),
        np.array([stacks.index(stack) for _, stack in sightings]),
        np.zeros(len(start), np.bool_),
        Collections(nothing, nothing, nothing, nothing),
    )
    return report_of(Study(dataclasses.replace(report, samples=samples, **more)), "steady")


def on_a_gpu(folder, function, prepare_us):
    """Each step launches a kernel, waits for it in a function of TensorFlow's, and then prepares the next batch."""
    python, stream, sightings = [], [], []
    for step in range(8):
        start = step * (KERNEL_US + 50 + prepare_us)
        python += [event("train", start, KERNEL_US + 50, step_num=step), *call("step", step + 1, start + 1, 20)]
        python.append(event("launch", start + 5, 5, correlation_id=step + 1))
        stream.append(event("gemm", start + 15, KERNEL_US, correlation_id=step + 1, tf_op="work:Mul"))
        sightings.append((start + KERNEL_US // 2, (LOOP, Frame(LIBRARY, function, 1))))
    planes = {"/host:CPU": {"python": python}, "/device:GPU:0": {"Stream #1(Compute)": stream}}
    return with_samples(write_run(folder, graph_def("work Mul"), xspace(planes)), sightings)


def test_numpy_waits_for_a_gpu_that_then_waits_for_python(tmp_path):
    first = on_a_gpu(tmp_path, "_numpy", prepare_us=4000).findings()[0]
    assert (first.kind, first.fix.source.line, first.is_bound) == ("sync", LOOP.line, True)
    assert first.predicted_us == near(KERNEL_US, 0.05)  # The batch is then prepared while the kernel runs.


@pytest.mark.parametrize(("function", "prepare_us"), [("_numpy", 400), ("convert_to_tensor", 4000)])
def test_a_read_that_hides_little_or_another_wait_gets_no_such_advice(tmp_path, function, prepare_us):
    assert "sync" not in [each.kind for each in on_a_gpu(tmp_path, function, prepare_us).findings()]


def op_by_op(folder, seen, statements):
    """Thirty eager ops in each step. In the steps from the second on, `seen` has the user's frames below the loop."""
    python = []
    for step in range(20):
        python.append(event("train", 1000 * step, 990, step_num=step))
        python += [event("EagerExecute", 1000 * step + 30 * op + 1, 10, eager_op="Mul", is_func=0) for op in range(30)]
    sightings = [(1000 * step + 400, (LOOP, *frames, Frame(LIBRARY, "mul", 1))) for step, frames in enumerate(seen, 2)]
    code = Code(statements={(LOOP.file, line): text for line, text in statements.items()})
    settings = Settings(definitions={(LOOP.file, "train"): 5})
    logs = write_run(folder, space=xspace({"/host:CPU": {"python": python}}))
    return with_samples(logs, sightings, code=code, settings=settings).findings()[0].fix


@pytest.mark.parametrize(("count", "line"), [(2, 5), (15, 8)])
def test_few_samples_on_one_line_blame_its_whole_function(tmp_path, count, line):
    fix = op_by_op(tmp_path, [(Frame(LOOP.file, "train", 8),)] * count, {8: "y = model(x)"})
    assert fix.source.line == line


def test_an_object_that_the_statement_replaces_is_passed_to_what_is_compiled(tmp_path):
    hoisted, statement = op_by_op(tmp_path, [()] * 3, {LOOP.line: "text = text.replace('a', 'aa')"}).code.splitlines()
    variables = {"tf": SimpleNamespace(function=lambda function: function), "text": "a"}
    exec("\n".join([hoisted, statement, statement]), variables)
    assert variables["text"] == "aaaa"


def test_what_is_compiled_is_the_call_and_not_the_reading_of_its_result(tmp_path):
    fix = op_by_op(tmp_path, [()] * 3, {LOOP.line: "print(model(x).numpy().item())"})
    assert fix.code == "compiled = tf.function(model)  # once, before the loop\nprint(compiled(x).numpy().item())"


@pytest.mark.parametrize(("name", "is_advised"), [("NVIDIA H100 80GB HBM3", True), ("An unknown GPU", False)])
def test_products_in_float32_on_a_gpu_that_is_faster_in_16_bits(monkeypatch, name, is_advised):
    monkeypatch.setattr("tb_plugin_graphtrace.readers.xplane.facts.ProfileFacts.device_name", lambda _: name)
    findings = report_of(Study(Subject(Choice(str(LOGS / "jax0.11-gpu-queued"))).study.report), "steady").findings()
    advice = [(each.is_bound, "jnp.bfloat16" in each.fix.code) for each in findings if each.kind == "float32"]
    assert advice == [(True, True)] * is_advised


@pytest.mark.parametrize(("in_op_us", "kinds"), [(0, ["tiny_ops"]), (4500, [])])
def test_an_executor_that_runs_no_recorded_op_runs_tiny_ones(tmp_path, cli, in_op_us, kinds):
    python, worker = [], []
    for step in range(8):
        python += [event("train", 5100 * step, 5050, step_num=step), *call("step", step + 1, 5100 * step + 1, 5040)]
        worker.append(event("ExecutorState::Process", 5100 * step + 10, 5000, id=step + 1))
        worker += [event("work:Mul", 5100 * step + 20, in_op_us)] * bool(in_op_us)
    logs = write_run(tmp_path, graph_def("work Mul"), xspace({"/host:CPU": {"python": python, "worker": worker}}))
    findings = cli("findings", logs, "--format", "json").json()["findings"]
    assert [each["kind"] for each in findings if "jit_compile" in each["fix"]["code"] and each["is_bound"]] == kinds


def test_the_user_s_own_python_between_two_ops_is_no_dispatch(tmp_path):
    """Each step dispatches for 3 ms, makes a batch for 5 ms, and dispatches for 3 ms more."""
    python, sightings = [], []
    for start in range(0, 110_000, 11_000):
        python.append(event("train", start, 10_999, step_num=start // 11_000))
        times = [start + 1 + 200 * op + 5000 * (op >= 15) for op in range(30)]
        python += [event("EagerExecute", time, 190, eager_op="Mul", is_func=0) for time in times]
        sightings.append((start + 1000, (LOOP, Frame(LOOP.file, "train", 6 + start % 2), Frame(LIBRARY, "mul", 1))))
        sightings.append((start + 5000, (LOOP._replace(line=19), Frame(LOOP.file, "batches", 2))))
    logs = write_run(tmp_path, space=xspace({"/host:CPU": {"python": python}}))
    first = with_samples(logs, sightings, settings=Settings(definitions={(LOOP.file, "train"): 5})).findings()[0]
    assert first.fix.source.line == 5 and first.range_us[0] >= 5000


@pytest.mark.parametrize(("after", "code"), [((36, 10), None), ((64, 12), "pad_sequences")])
def test_a_function_that_keras_made_is_not_the_user_s_to_decorate(after, code):
    changed = ChangedArgument("data", 0, "data[0]", "shape", "float32", [(64, 10), after])
    settings = Settings(
        [Setting("compile", {})], [Recompiled("one_step_on_data", None, True, None, 1, False, [changed])]
    )
    report = dataclasses.replace(Subject(Choice(str(LOGS / "tf2.22-retracing"))).study.report, settings=settings)
    (fix,) = [each.fix for each in report_of(Study(report), "steady").findings() if each.kind == "retracing"]
    assert code in fix.code if code else fix is None


def test_no_prediction_goes_below_the_pace_of_the_input_s_workers():
    """The slowest op takes most of a step, and the workers need 95% of one for a batch."""
    report = Subject(Choice(str(DEMO_LOGS / "cnn_slow"))).study.report
    unhindered = report_of(Study(report), "steady")
    pace_us = int(0.95 * unhindered.what_if({"conv": 1}).baseline_us)
    settings = Settings([Setting("loader", {"period_us": pace_us})])
    held = report_of(Study(dataclasses.replace(report, settings=settings)), "steady")
    assert unhindered.what_if({"conv": 0.5}).predicted_us < 0.9 * pace_us
    assert held.what_if({"conv": 0.5}).predicted_us == near(pace_us)
    (finding,) = [each for each in held.findings() if each.kind.startswith("dominant")]
    assert f"At half its time: {duration_text(pace_us)} per" in finding.evidence
