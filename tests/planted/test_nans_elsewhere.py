"""The first NaN under PyTorch, JAX, eager TensorFlow and Keras on each. Every run also trains once unwatched."""

import importlib.util

import numpy as np
import pytest

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


def first_bad(run, line=None):
    """Watching changed nothing, and named the fourth call and the marked line."""
    assert run.truth.watched == run.truth.alone
    found = run.report.values().first_bad
    assert found.call == 4 and found.text in run.truth.printed
    assert run.report.findings()[0].text == found.text
    if line:
        assert found.source.line == run.truth.lines[line]
        assert found.statement in run.truth.printed and found.statement in run.report.findings()[0].evidence
    return found


@needs_torch
@pytest.mark.parametrize("plant", ["forward", "checkpoint_reentrant", "in_place"])
def test_pytorch_forward(record, plant):
    found = first_bad(
        record.scene("train", "torch_nans", plant=plant), "in_place" if plant == "in_place" else "forward"
    )
    assert (found.name, found.layer, found.phase, found.nan, found.size) == (
        "Net/gate/log",
        "Net/gate",
        "forward",
        1,
        8,
    )
    assert "Its input held 1 negative value." in found.text and "later op" not in found.evidence
    assert "`gate` was f32 8×1: from -1 to 2" in found.evidence and "6 variables (`first.weight`" in found.evidence


@needs_torch
@pytest.mark.parametrize("plant", ["backward", "accumulated"])
def test_pytorch_backward_names_the_forward_line(record, plant):
    found = first_bad(record.scene("train", "torch_nans", plant=plant), "backward")
    assert (found.phase, found.gradient_of, found.layer, found.infinite) == ("backward", "Net/gate/sqrt", "Net/gate", 1)


@needs_torch
@pytest.mark.parametrize(
    ("plant", "words"),
    [
        ("float16", "overflowed float16, whose largest number is 65,504"),
        ("masked_row", "Its input held 6 infinities, as a mask does."),
        ("loss", "`sqrt`"),
        ("custom", "in the backward pass"),
        ("optimizer", "left the variable `first.weight` with"),
    ],
)
def test_pytorch_elsewhere(record, plant, words):
    assert words in first_bad(record.scene("train", "torch_nans", plant=plant), plant).text


@needs_torch
def test_pytorch_data(record):
    found = first_bad(record.scene("train", "torch_nans", plant="data"))
    assert (found.cause, found.name) == ("data", "gate")


@needs_torch
@pytest.mark.parametrize("compiled", ["loss", "step"])
def test_pytorch_functions_compile_as_they_would_have(record, compiled):
    found = first_bad(record.scene("without_modules", "torch_nans", compiled=compiled), "plain")
    assert "the variable `weight`" in found.evidence


@needs_torch
def test_a_step_that_a_scaler_skips_is_no_alarm(record):
    run = record.scene("train", "torch_nans", plant="scaler")
    updates = run.truth.alone.partition("]")[0].count(",") + 1
    assert 1 < updates < 6, "The scaler must skip some steps, and take others."
    assert run.truth.watched == run.truth.alone and not run.truth.printed and not run.logs.exists()


@needs_torch
def test_what_is_kept_reproduces_the_nan(record):
    truth = record.scene("kept", "torch_nans").truth
    assert truth.again == truth.real == truth.whole and truth.is_bad_again and not truth.missing


@needs_torch
def test_kept_weights_have_the_names_of_the_whole_model(record):
    kept = np.load(next(record.scene("called_by_its_owner", "torch_nans").logs.glob("*.npz")))
    assert {"weights/encoder.0.weight", "weights/encoder.0.bias", "batch/gate"} <= set(kept)


@needs_torch
@pytest.mark.parametrize(("obstacle", "words"), [("norm", "this process's batch alone"), ("collective", "only until")])
def test_a_model_that_needs_other_processes_runs_as_far_as_it_can(record, obstacle, words):
    run = record.scene("in_a_job", "torch_nans", obstacle=obstacle)
    assert first_bad(run, "job").type == "aten::log" and any(words in note for note in run.report.notes)


@needs_torch
def test_a_sharded_model_says_where_to_look_and_keeps_its_batch(record):
    run = record.scene("in_a_job", "torch_nans", obstacle="sharded")
    assert "weights are sharded" in run.truth.printed and "look in the forward pass" in run.truth.printed
    assert run.report.values().verdict.startswith("Call 4 went bad")
    assert [-1] in np.load(next(run.logs.glob("*.npz")))["batch/gate"]


@needs_torch
def test_by_default_nothing_is_kept_whole(record):
    assert [each.suffix for each in record.scene("train", "torch_nans", plant="forward").logs.iterdir()] == [
        ".graphtrace"
    ]


@needs_torch
def test_pytorch_is_left_as_it_was(record):
    truth = record.scene("leaves_nothing_behind", "torch_nans").truth
    assert truth.is_restored and truth.is_freed


@needs_torch
def test_pytorch_values_are_found_by_op_layer_variable_and_line(record):
    run = record.scene("one_call", "torch_nans")

    def held(pattern):
        return [each.value for each in run.report.values(pattern).tensors]

    # The weights are ones, and their gradient is the sum of the rows.
    assert (run.truth.total, run.truth.weight) == (10, [[-1, -2]])
    assert held("gather") == [[30, 10]] and held("^guess$") == [[[3], [7]]]
    assert held(r"^0\.weight$")[0] == [[1, 1]] and held(r"^0\.weight$")[-1] == [[-1, -2]]
    assert [[3], [7]] in held("model/0") and [[3], [7]] in held(f"torch_nans.py:{run.truth.lines['guess']}")
    assert [30, 10] not in held(f"torch_nans.py:{run.truth.lines['guess']}")


def test_jax_forward(record):
    run = record.scene("train", "jax_nans", plant="forward")
    found = first_bad(run, "forward")
    assert (found.name, found.layer, found.phase, found.nan, found.size) == (
        "Net/gate/log",
        "Net/gate",
        "forward",
        1,
        8,
    )
    assert "`params/params/first/kernel`" in found.evidence and "later op" not in found.evidence


@pytest.mark.parametrize("style", ["keeps_state", "eager"])
def test_jax_backward_names_the_forward_line(record, style):
    run = record.scene("train", "jax_nans", plant="backward", style=style)
    found = first_bad(run, "backward")
    assert (found.phase, found.gradient_of, found.layer) == ("backward", "Net/gate/norm.sqrt", "Net/gate")
    kept = np.load(next(run.logs.glob("*.npz")))
    # Eager code converts an array of NumPy first, and so it has no name.
    assert [0] in kept["batch/input" if style == "eager" else "batch/gate"]
    assert all(np.isfinite(each).all() for each in kept.values())


@pytest.mark.parametrize(
    ("plant", "words"),
    [("masked_row", "as a mask does"), ("loop", "in its run 3 of that call")],
)
def test_jax_elsewhere(record, plant, words):
    assert words in first_bad(record.scene("train", "jax_nans", plant=plant), plant).text


@pytest.mark.parametrize("bad_call", [4, 136], ids=["in_two_calls", "after_a_second_copy"])
def test_jax_large_donated_state_is_as_it_was_before_the_call(record, bad_call):
    run = record.scene("large_state", "jax_nans", bad_call=bad_call)
    found = run.report.values().first_bad
    assert (found.call, found.source.line) == (bad_call, run.truth.lines["large"]) and not run.report.notes
    assert repr(float(np.load(next(run.logs.glob("*.npz")))["weights/weights"][0])) == run.truth.alone
    assert run.truth.watched == run.truth.alone
    assert run.report.values("^gate:", call=bad_call - 1).tensors[0].max == bad_call


def test_jax_a_nan_in_large_moments_shows_in_the_weights_of_the_same_call(record):
    assert first_bad(record.scene("large_moments", "jax_nans"), "moments").type == "log"


def test_jax_objects_that_hold_their_state(record):
    assert first_bad(record.scene("with_nnx", "jax_nans"), "nnx").layer == "Scale"


def test_jax_values_reach_into_loops_and_what_nothing_uses(record):
    run = record.scene("one_call", "jax_nans")
    # 8, 4, 5, 2.5, 3.5, and then doubled until it is 10 or more.
    assert run.truth.result == 14
    assert [each.value for each in run.report.values("^picked$").tensors] == [[30, 10]]
    assert [(each.value, each.runs) for each in run.report.values("^(div|mul):").tensors] == [(2.5, 2), (14, 2)]


@pytest.mark.parametrize(
    ("program", "options"),
    [pytest.param("torch_nans", {}, marks=needs_torch), ("jax_nans", {}), ("nans", {"run_eagerly": True})],
    ids=str,
)
def test_keras(record, program, options):
    run = record.scene("keras_fit", program, **options)
    found = first_bad(run, "keras")
    assert found.name.lower().endswith("gate/log") and found.layer.endswith("gate") and found.nan == 1
    assert np.isfinite(np.load(next(run.logs.glob("*.npz")))["weights/net/first/kernel"]).all()
    # Half of the 32 values are dropped, give or take: it ran again as in training.
    assert any(4 < each.zeros < 28 for each in run.report.values("drop/").tensors if each.size == 32)
