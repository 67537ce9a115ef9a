from statistics import mean

import pytest
import raw
from builders import event, write_run, xspace
from support import LOGS, PROFILED_CASES, named, near, ranked_totals, steady

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace.frameworks import xla


def layer(case, name):
    return named(steady(case).layers().layers, f"(^|/){name}$")


@pytest.mark.parametrize(
    ("case", "warm_up"), [("keras3.16-first-batch", 1), ("keras3.6-first-batch", 1), ("keras3.16-mid-run", 0)]
)
def test_forward_and_backward_time(case, warm_up):
    """Only a recipe that profiles from the first batch records the step that traces the model."""
    calls = raw.events(case, "^EagerLocalExecute: __inference_one_step")[warm_up:]
    kernels = [each for each in raw.events(case, "/conv_a(_1)?/") if each.start_ps > calls[0].start_ps]
    forward_us = raw.sum_us(each for each in kernels if "gradient_tape/" not in each.name)
    backward_us = raw.sum_us(each for each in kernels if "gradient_tape/" in each.name)
    found = layer(case, "conv_a")
    assert found.forward_us == near(forward_us / len(calls))
    assert found.backward_us == near(backward_us / len(calls))


def test_dropout_is_the_cost_under_xla():
    # The raw HLO says that this instruction draws the dropout's random numbers. It runs once a step.
    drawing_us = mean(raw.durations_us("keras3.16-xla", "^bitcast_concatenate_fusion$"))
    assert layer("keras3.16-xla", "drop").forward_us >= drawing_us


@pytest.mark.parametrize(
    ("case", "name", "forward", "backward"),
    [
        ("jax0.10-mlp", "layer1", r"^jvp\(layer1\)/", r"^transpose\(jvp\(layer1\)\)/"),
        ("tf1.15-run-metadata", "hidden", "^hidden/(?!.*Adam)", "^gradients/hidden/"),
        ("keras3.16-nested", "net/shared", "^net/shared", "^gradient_tape/net/shared"),
        (
            "tf-keras2.22-lstm",
            "net/lstm",
            "^net/lstm/(?!.*gradients)",
            "^(gradient_tape/net/lstm|PartitionedCall|net/lstm/.*/gradients)/",
        ),
    ],
)
def test_a_layer_is_the_sum_of_its_ops(case, name, forward, backward):
    report, found = steady(case), layer(case, name)
    assert found.forward_us == near(sum(each.mean_us for each in report.ops(forward)), 0.01)
    assert found.backward_us == near(sum(each.mean_us for each in report.ops(backward)), 0.01)


def test_a_nested_models_layers_are_listed_apart():
    names = {each.name for each in steady("keras3.16-attention").layers().layers}
    assert {"net/attention", "net/feed_forward/up", "net/feed_forward/down"} <= names


def test_an_update_is_credited_to_the_layer_whose_weights_it_writes():
    report = steady("tf1.15-run-metadata")
    updates = sum(each.mean_us for each in report.ops("^Adam/update_hidden/|^hidden/.*/Adam"))
    assert layer("tf1.15-run-metadata", "hidden").optimizer_us == near(updates)
    hidden, logits = layer("keras2.15-mid-run", "hidden"), layer("keras2.15-mid-run", "logits")
    assert logits.optimizer_us > 0
    # A loose bound: in the recipe, hidden has 3,872×64 weights and logits 64×10.
    assert hidden.optimizer_us > 5 * logits.optimizer_us


@pytest.mark.parametrize("case", PROFILED_CASES)
def test_phases_add_up_to_the_op_time_of_a_step(case):
    report = steady(case)
    assert sum(report.layers().phases.values()) == near(ranked_totals(report).total_us / report.steps.used)


@pytest.mark.parametrize("case", ["keras2.15-mid-run", "keras3.16-mid-run", "keras3.16-xla", "jax0.10-mlp"])
def test_a_training_step_has_all_three_phases(case):
    phases = steady(case).layers().phases
    assert phases["forward"] > 0
    assert phases["backward"] > 0
    assert phases["optimizer"] > 0


@pytest.mark.parametrize(
    "name",
    [
        "jvp(Net)/Block_0/Dense_0/dot_general",
        "transpose(jvp(Net))/jvp(Net)/checkpoint/Block_0/Dense_0/dot_general",
        "transpose(jvp(Net))/jvp(Net)/checkpoint/rematted_computation/Block_0/Dense_0/dot_general",
    ],
)
def test_a_checkpointed_block_has_one_name_forward_and_backward(name):
    assert xla.FRAMEWORK.read_scope(name).user_scopes == ("Net", "Block_0", "Dense_0")


def test_the_scope_around_all_the_others_is_no_layer_however_many_ops_it_holds(tmp_path):
    names = ["net/a/MatMul", "net/b/MatMul", "net/x", "net/y", "net/z"]
    events = [event(f"{name}:MatMul", 10 * position, 5) for position, name in enumerate(names)]
    report = graphtrace.load(write_run(tmp_path, space=xspace({"/host:CPU": {"worker": events}})))
    assert {each.name: each.forward_us for each in report.layers().layers} == {"net/a": 5, "net/b": 5}
    assert report.layers().in_no_layer_us == 15


def test_an_op_with_weights_and_a_name_of_its_own_is_a_layer():
    """The recipe has no layers, but a product named recur in a loop. Its first step is warm-up."""
    case = "tf2.22-custom-loop"
    start = raw.events(case, "^EagerLocalExecute: __inference_train_step")[1].start_ps
    forward, backward = (
        raw.sum_us(each for each in raw.events(case, pattern) if each.start_ps > start) / 5
        for pattern in ("/while/recur:", "/recur_grad/MatMul(_1)?:")
    )
    found = layer(case, "recur")
    assert (found.forward_us, found.backward_us) == (near(forward, 0.01), near(backward, 0.01))


@pytest.mark.parametrize(
    "case", ["keras3.16-mid-run", "keras3.16-first-batch", "keras3.6-first-batch", "keras3.16-xla"]
)
def test_the_layers_are_the_recipe_s(case):
    names = {each.name for each in steady(case).layers().layers} - {"compile_loss"}
    assert names == {f"net/{name}" for name in ("conv_a", "norm", "pool", "conv_b", "drop", "hidden", "logits")}


def test_explain_takes_a_layer_or_a_scope(cli):
    report = steady("tf1.15-run-metadata")
    hidden = report.explain("hidden")
    assert (hidden.kind, sorted(hidden.variables)) == ("layer", ["hidden/bias", "hidden/kernel"])
    assert "logits/MatMul" in hidden.consumers
    assert report.explain("gradients/hidden").kind == "scope"
    for output_format in ("table", "json", "csv"):
        assert "hidden/kernel" in cli("explain", LOGS / "tf1.15-run-metadata", "hidden", "--format", output_format).out
