"""The layers that a script's own code says it has."""

import functools
from pathlib import Path

import pytest
from support import named, near

import tb_plugin_graphtrace as graphtrace

# A program, and its writer. The stock callback of Keras 3 logs no op graph.
WRITERS = [("keras3_layers", "capture"), ("keras3_layers", "stock"), ("keras2_layers", "stock")]
LOSSES = {"compile_loss", "mean_squared_error"}


def layers(run, depth=None):
    return {each.name: each for each in run.report.layers(depth=depth).layers if each.name not in LOSSES}


def assert_layers(run, depth=None):
    """Each has time in both passes. The profiler may skip the cheap ones."""
    found = layers(run, depth)
    assert found.keys() - set(getattr(run.truth, "cheap", ())) == set(run.truth.layers)
    assert all(found[name].forward_us > 0 for name in run.truth.layers)
    assert all(found[name].backward_us > 0 for name in run.truth.layers if name != "net/embed")


@pytest.mark.parametrize("writer", ["capture", "stock"])
@pytest.mark.parametrize("optimizer", ["default", "renamed", "clipped", "scaled"])
def test_the_optimizer_is_found_whatever_it_is_called(record, optimizer, writer):
    run = record.scene("with_optimizer", "keras3_layers", writer=writer, optimizer=optimizer)
    scope = {"default": "rm_sprop", "renamed": "stepper", "clipped": "adam_w", "scaled": "adam"}[optimizer]
    in_its_scope = [each for each in run.report.ops(f"(^|/){scope}/") if each.mean_us and each.type != "ReadVariableOp"]
    assert len(in_its_scope) > 10
    assert {each.phase for each in in_its_scope} == {"optimizer"}
    assert_layers(run)
    assert all(each.optimizer_us > 0 for each in layers(run).values()) == (writer == "capture")


@pytest.mark.parametrize(("program", "writer"), WRITERS)
@pytest.mark.parametrize("model", ["residual", "recurrent", "gan"])
def test_the_layers_are_the_model_s_and_no_others(record, model, program, writer):
    assert_layers(record.scene(model, program, writer=writer))


def test_a_model_that_is_taken_for_a_second_call_says_so(record):
    run = record.scene("gan", "keras3_layers", writer="stock")
    both_calls = sum(each.mean_us for each in run.report.ops(r"^D(_1)?/conv/"))
    assert layers(run)["D/conv"].forward_us == near(both_calls)
    assert any("D_1 for D" in note for note in run.report.layers().notes)
    assert record.scene("gan", "keras3_layers", writer="capture").report.layers().notes == []


@pytest.mark.parametrize(("program", "writer"), WRITERS)
def test_a_block_opens_into_its_layers(record, program, writer):
    run = record.scene("transformer", program, writer=writer)
    assert_layers(run, depth=1)
    for depth, (block, inner) in enumerate(run.truth.inner.items(), 2):
        found = {name for name, layer in layers(run, depth).items() if name.startswith(f"{block}/")}
        assert found == {f"{block}/{name}" for name in inner}
    whole, opened = layers(run, 1)["net/block"], layers(run, 2)
    assert whole.backward_us == near(
        sum(each.backward_us for name, each in opened.items() if "block_1" not in name and "block" in name)
    )
    assert {each.guess for each in layers(run, 1).values()} == {program == "keras3_layers" and writer == "stock"}


def test_keras_on_jax_has_the_names_of_its_config(record):
    assert_layers(record.scene("recurrent", "keras_on_jax_layers", writer="capture"))


@pytest.mark.parametrize("writer", ["capture", "stock"])
@pytest.mark.parametrize("trains", [False, True])
def test_a_layer_may_be_named_like_an_optimizer(record, writer, trains):
    run = record.scene("misleading_names", "tf_layers", writer=writer, trains=trains)
    assert layers(run).keys() == set(run.truth.layers)
    assert {each.phase for each in run.report.ops("^[a-z_]+/matmul$")} == {"forward"}


@pytest.mark.parametrize("writer", ["capture", "stock"])
def test_planted_costs_stay_with_their_layers_through_loops_branches_and_calls(record, writer):
    run = record.scene("modules_in_control_flow", "tf_layers", writer=writer)
    found = layers(run)
    assert found.keys() == set(run.truth.layers)
    for name in ("looped", "branched", "called"):
        # The products beside the sleeps take a few milliseconds, or on a busy machine more.
        assert 0.9 < found[name].forward_us / run.truth.forward_us[name] < 1.9
        assert 0.9 < found[name].backward_us / run.truth.backward_us[name] < 1.9


@pytest.mark.parametrize(("count", "own_variables"), [(1, False), (2, False), (1, True), (2, True)])
def test_gradients_under_towers(record, count, own_variables):
    run = record.scene("towers", "tf_layers", count=count, own_variables=own_variables)
    found = layers(run)
    copies = count if own_variables else 1
    assert sorted(name.rpartition("/")[2] for name in found) == sorted(run.truth.layers * copies)
    for name in run.truth.layers:
        gradients = sum(each.mean_us for each in run.report.ops(f"/gradients/.*/{name}/"))
        assert sum(each.backward_us for path, each in found.items() if path.endswith(name)) == near(gradients)
    assert all(min(each.backward_us, each.optimizer_us) > 0 for each in found.values())


@pytest.mark.parametrize("recomputes", [False, True])
def test_flax_layers_in_a_scan(record, recomputes):
    run = record.scene("scanned", "flax_layers", recomputes=recomputes)
    assert_layers(run, depth=1)
    for name in run.truth.inner["Net/blocks"]:
        found = layers(run)[f"Net/blocks/{name}"]
        assert min(found.forward_us, found.backward_us) > 0


def test_modules_with_no_scopes_are_named_by_their_calls(record):
    source = (Path(__file__).parent / "programs" / "flax_layers.py").read_text().splitlines()

    def line_of(call):
        return next(number for number, text in enumerate(source, 1) if f"self.{call}(" in text)

    found = layers(record.scene("without_scopes", "flax_layers"))
    linear = [
        f"Mlp/Linear@{line_of('up')}",
        f"Mlp/Linear@{line_of('down')}",
        *(f"Linear@{line_of(each)}" for each in ("embed", "head")),
    ]
    assert found.keys() == {f"Stack/{name}" for name in ("Mlp", *linear)}
    assert all(min(each.forward_us, each.backward_us) > 0 for each in found.values())


@pytest.mark.parametrize("model", ["residual", "transformer"])
def test_a_model_recorded_in_two_ways_has_no_op_added_or_removed(record, model):
    runs = [record.scene(model, "keras3_layers", writer=writer).report for writer in ("stock", "capture")]
    for before, after in (runs, runs[::-1]):
        compare = functools.partial(graphtrace.diff, before, after)
        total = sum(each.before_us for each in compare().ops)
        invented = [
            each for each in compare().ops if each.verdict in ("added", "removed") and "Iterator" not in each.name
        ]
        assert sum(each.before_us + each.after_us for each in invented) < 0.02 * total
        assert named(compare(by="layer", depth=1).layers, "^net/(shared|block)$").verdict not in ("added", "removed")
