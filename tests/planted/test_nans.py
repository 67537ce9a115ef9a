"""The first NaN, in runs that are broken on purpose in one call. The counts are worked out in programs/nans.py."""

import shutil

import numpy as np
import pytest
from support import only

WRITERS = ["capture", "FULL_HEALTH"]


def first_bad(run):
    found = run.report.values().first_bad
    assert found.call == run.truth.call
    assert run.report.findings()[0].text == found.text
    if run.truth.printed:
        assert found.text in run.truth.printed
    return found


def looped(record, plant, writer, **more):
    return record.scene("custom_loop", "nans", plant=plant, writer=writer, **more)


@pytest.mark.parametrize("writer", WRITERS)
def test_born_in_a_gradient(record, writer):
    run = looped(record, "gradient", writer)
    found = first_bad(run)
    # The slope of a square root at zero, in one of 8 rows.
    assert (found.type, found.infinite, found.size) == ("SqrtGrad", 1, 8)
    assert "`norm` held 1 zero" in found.text and found.phase == "backward"
    assert found.gradient_of == "norm" or writer != "capture"
    assert found.source.line == run.truth.lines["norm"]


@pytest.mark.parametrize("writer", WRITERS)
def test_born_in_a_loop(record, writer):
    run = looped(record, "loop", writer)
    found = first_bad(run)
    # 4, 1.39, 0.33, -1.12, NaN.
    assert found.name.endswith("while/repeated") and (found.round, found.nan) == (4, 1)
    assert found.source.line == run.truth.lines["loop"]
    assert "Its input held 1 negative value." in found.text


def test_born_in_the_input_data(record):
    found = first_bad(looped(record, "data", "capture"))
    assert (found.name, found.cause, found.nan, found.size) == ("x", "data", 1, 16)


def test_the_debugger_records_no_argument_so_the_op_that_takes_it_is_not_accused(record):
    found = first_bad(looped(record, "data", "FULL_HEALTH"))
    assert (found.name, found.cause) == ("mul", "unknown") and "or got it from `x`" in found.text


@pytest.mark.parametrize("writer", WRITERS)
def test_born_by_float16_overflow(record, writer):
    run = looped(record, "overflow", writer)
    found = first_bad(run)
    # 300 squared is 90,000. The NaN comes one op later, from infinity less infinity.
    assert (found.name, found.infinite, found.nan) == ("half_squares", 1, 0)
    assert found.source.line == run.truth.lines["overflow"] and "65,504" in found.text


@pytest.mark.parametrize("writer", [*WRITERS, "CURT_HEALTH"])
def test_a_mask_is_not_blamed_for_a_row_that_it_hides_entirely(record, writer):
    assert first_bad(looped(record, "masked_row", writer)).name == "attention"


@pytest.mark.parametrize("writer", [*WRITERS, "FULL_TENSOR", "CONCISE_HEALTH"])
def test_a_nan_that_is_thrown_away_is_not_blamed(record, writer):
    run = looped(record, "discarded", writer)
    found = first_bad(run)
    assert found.name.endswith("cond/root") and (found.nan, found.source.line) == (1, run.truth.lines["discarded"])


@pytest.mark.parametrize("writer", ["SHAPE", "NO_TENSOR"])
def test_a_mode_without_values_says_so(record, writer):
    report = looped(record, "data", writer).report
    (product,) = report.values("^mul:0").tensors
    assert (product.nan, product.shape) == (None, "8×2" if writer == "SHAPE" else None)
    assert report.values().first_bad is None and any("records no values" in note for note in report.notes)


def test_a_dump_of_tensorflow_1_s_debugger(record, cli):
    run = record.scene("tfdbg", "nans")
    assert (first_bad(run).name, first_bad(run).nan) == ("loss/Sqrt", 1)
    held = {each.name: each.value for each in run.report.values("loss", call=1).tensors}
    assert (held["loss/sub:0"], held["loss/Mean:0"]) == ([1, 9], 2) and "loss/Gather:0" not in held
    assert run.report.explain("loss/Sqrt").inputs == ["loss/sub"]
    assert not run.report.ops("__dbg|__copy") and cli("doctor", run.logs).status == 0


def test_a_dump_that_is_cut_off_or_lacks_a_file(record, cli, tmp_path):
    logs = shutil.copytree(looped(record, "overflow", "FULL_HEALTH").logs, tmp_path / "logs")
    assert cli("doctor", logs).status == 0
    traces = only(logs, "*.graph_execution_traces")
    traces.write_bytes(traces.read_bytes()[:-9])
    done = cli("values", traces, "--format", "json")
    assert done.json()["first_bad"]["call"] == 4 and f"{traces.name}: ends inside a record" in done.err
    only(logs, "*.graphs").unlink()
    assert ".graphs, which belongs beside it" in cli("doctor", logs).out


def test_eager_ops(record):
    run = looped(record, "overflow", "FULL_HEALTH", eager=True)
    found = run.report.values().first_bad
    assert (found.type, found.infinite, found.source.line) == ("Square", 1, run.truth.lines["overflow"])


def test_a_ring_buffer_that_lost_the_origin(record):
    report = looped(record, "data", "FULL_HEALTH", buffer=100, calls=30).report
    assert report.values().first_bad is None
    assert "has lost its origin" in report.findings()[0].text and "circular_buffer_size=-1" in report.findings()[0].text


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("nans", {"writer": "capture"}),
        ("nans", {"writer": "capture", "jit_compile": True, "steps_per_execution": 4}),
        ("nans", {"writer": "capture", "profiled": True}),
        ("nans", {"writer": "FULL_HEALTH", "profiled": True}),
        ("keras2_nans", {"writer": "capture"}),
    ],
    ids=str,
)
def test_in_fit(record, program, options):
    run = record.scene("fit", program, **options)
    found = first_bad(run)
    place = f"(nans.py:{run.truth.lines['gate']})"
    assert found.text == f"Call 4: `net/gate/Log` {place} made 1 NaN in 8 values. Its input held 1 negative value."
    assert run.report.explain(found.id).type == "Log"
    assert bool(run.truth.printed) == (options["writer"] == "capture")
    if options.get("profiled"):
        assert any(each.count and each.graph for each in run.report.ops("net/first/MatMul$"))
        assert not [each.name for each in run.report.ops() if each.graph and each.type.startswith("Debug")]
        assert any("times include" in note for note in run.report.notes) == (options["writer"] != "capture")


@pytest.mark.parametrize("program", ["nans", "keras2_nans"])
def test_while_all_is_well_nothing_is_written_or_changed(record, program):
    run = record.scene("healthy_fit", program)
    assert run.truth.watched == run.truth.alone
    assert not run.logs.exists()


def test_a_step_that_takes_an_iterator_is_no_warning_until_it_goes_bad(record):
    printed = record.scene("takes_iterator", "nans").truth.printed
    assert "Call 3 left a NaN" in printed and "step(next(iterator))" in printed


def test_an_exponential_says_that_it_overflowed_and_from_what(record):
    found = first_bad(looped(record, "exp", "capture"))
    assert found.text.endswith("It overflowed float32, whose largest number is 3.4e+38: its input reached 100.")
    assert found.statement == "return tf.reduce_sum(tf.exp(x) * weight)"


@pytest.mark.parametrize(
    ("plant", "op_type"), [("gradient", "SqrtGrad"), ("masked_row", "Softmax"), ("discarded", "Sqrt")]
)
def test_an_eager_step(record, plant, op_type):
    run = looped(record, plant, "capture", eager=True)
    found = first_bad(run)
    assert (found.type, found.cause) == (op_type, "made")
    if plant == "gradient":
        assert (found.phase, found.gradient_of, found.source.line) == ("backward", "Sqrt", run.truth.lines["norm"])


def test_eager_ops_around_a_function(record):
    run = record.scene("mixed", "nans")
    assert first_bad(run).source.line == run.truth.lines["mixed"]


@pytest.mark.parametrize(("overflows", "name"), [(False, "root"), (True, "eighth")])
def test_large_variables_are_as_they_were_before_the_call(record, overflows, name):
    run = record.scene("large_state", "nans", overflows=overflows)
    assert first_bad(run).name == name and not run.report.notes
    assert np.load(only(run.logs, "*.npz"))["weights/weight"][0] == run.truth.before


def test_a_function_that_draws_has_its_own_weights_and_says_that_the_moments_are_older(record):
    run = record.scene("random_with_moments", "nans")
    assert first_bad(run).name == "root" and "up to 32 calls earlier" in str(run.report.notes)
    assert np.load(only(run.logs, "*.npz"))["weights/weight"][0] == run.truth.before


@pytest.mark.parametrize(
    ("function", "line", "words"),
    [("eager_update", "update", "left the variable `weight` with 2 infinities"), ("other_branch", "branch", "`Sqrt`")],
)
def test_the_line_of_an_eager_op(record, function, line, words):
    run = record.scene(function, "nans")
    assert first_bad(run).source.line == run.truth.lines[line] and words in first_bad(run).text
