import pytest
from builders import event, write_run, xspace
from support import DEMO_LOGS, LOGS, named, steady

import tb_plugin_graphtrace as graphtrace

BEFORE, AFTER = "keras2.15-mid-run", "tf-keras2.22-mid-run"


def run_of(folder, ops, steps=12, first_step=None):
    events = []
    for step in range(steps):
        events.append(event("train", 10_000 * step, 9000, step_num=step))
        times = first_step if first_step and not step else ops
        events += [
            event(f"{name}:Mul", 10_000 * step + 500 * n + 1, time) for n, (name, time) in enumerate(times.items())
        ]
    return graphtrace.load(write_run(folder, space=xspace({"/host:CPU": {"thread": events}})))


def test_one_outlier_is_not_a_speed_up():
    """In the raw events, one run of mul_26 takes 6,316 µs, and its other eleven take 50 to 215 µs.

    So its mean falls from 1,106 to 111 µs, as the convolution's does from 8,323 to 3,049 µs. The recipe has 6 steps.
    """
    changes = graphtrace.diff(steady(BEFORE), steady(AFTER))
    outlier, convolution = (
        named(changes.ops, "^Adam/mul_26$"),
        named(changes.ops, "conv_b/Conv2D/Conv2DBackpropFilter$"),
    )
    assert outlier.verdict == "same"
    assert outlier.after_us < 0.6 * outlier.before_us
    assert convolution.after_us < 0.6 * convolution.before_us
    assert any("only 6 steps" in warning for warning in changes.warnings)


def test_ops_pair_across_keras_versions():
    changes = graphtrace.diff(steady("keras3.16-first-batch"), steady("keras3.6-first-batch"))
    # After the first step, the median of its raw events falls from 1,856 to 506 µs.
    assert named(changes.ops, "/StatelessRandomUniformV2$").verdict == "faster"


def test_a_run_equals_itself():
    assert {each.verdict for each in graphtrace.diff(steady(BEFORE), steady(BEFORE)).ops} == {"same"}


def test_the_demos_slow_down_comes_first():
    """The recipe plants it: conv_b's kernel grows from 3×3 to 7×7."""
    first = graphtrace.diff(graphtrace.load(DEMO_LOGS / "cnn"), graphtrace.load(DEMO_LOGS / "cnn_slow")).ops[0]
    assert first.verdict == "slower"
    assert "conv_b/convolution" in first.name


def test_a_model_built_twice_pairs_its_layers_in_order(tmp_path):
    before = run_of(tmp_path / "a", {"net/dense/mul": 100, "net/dense_1/mul": 300, "net/old/mul": 20})
    after = run_of(tmp_path / "b", {"net_1/dense_2/mul": 100, "net_1/dense_3/mul": 400, "net_1/new/mul": 10})
    assert [(each.name, each.before_us, each.verdict) for each in graphtrace.diff(before, after).ops] == [
        ("net_1/dense_3/mul", 300, "slower"),
        ("net/old/mul", 20, "removed"),
        ("net_1/new/mul", 0, "added"),
        ("net_1/dense_2/mul", 100, "same"),
    ]


def test_everything_moving_together_is_warned_of(tmp_path):
    before, after = (run_of(tmp_path / str(time), {f"op{n}": time for n in range(10)}) for time in (100, 150))
    assert "100% of the ops in both runs got slower together" in graphtrace.diff(before, after).warnings[0]


def test_two_steps_give_no_verdict(tmp_path):
    before, after = (run_of(tmp_path / str(time), {"op": time}, steps=2) for time in (100, 400))
    changes = graphtrace.diff(before, after)
    assert changes.ops[0].verdict == "same"
    assert "too few" in changes.warnings[0]
    assert not changes.tested


def test_with_two_steps_the_table_does_not_say_same(cli, tmp_path):
    for time in (100, 400):
        run_of(tmp_path / str(time), {"op": time}, steps=2)
    assert "not tested" in cli("diff", tmp_path / "100", tmp_path / "400").out


def test_a_verdict_never_goes_against_the_means_beside_it(tmp_path):
    before = run_of(tmp_path / "a", {"op": 200})
    after = run_of(tmp_path / "b", {"op": 100}, first_step={"op": 8000})
    (change,) = graphtrace.diff(before, after).ops
    assert (change.before_median_us, change.after_median_us) == (200, 100)
    assert change.after_us > change.before_us
    assert change.verdict == "same"


def test_a_removed_op_counts_in_its_layer_its_type_and_its_scope(tmp_path):
    before = run_of(tmp_path / "a", {"net/a/mul": 100, "net/a/extra": 300, "net/b/mul": 100, "net/old/mul": 50})
    after = run_of(tmp_path / "b", {"net_1/a/mul": 100, "net_1/b/mul": 200})
    layers = graphtrace.diff(before, after, by="layer").layers
    assert [(each.name, each.after_us - each.before_us, each.verdict) for each in layers] == [
        ("net_1/a", -300, "faster"),
        ("net_1/b", 100, "slower"),
        ("net/old", -50, "removed"),
    ]
    assert [(each.before_us, each.after_us) for each in graphtrace.diff(before, after, by="type").types] == [(550, 300)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_fused_kernel_pairs_with_its_op_with_or_without_a_graph(order):
    """Both runs are of one model. Only cnn has a graph, in which conv_b's kernel is charged to its convolution."""
    reports = [graphtrace.load(DEMO_LOGS / run) for run in ("cnn_stock", "cnn")[::order]]
    changes = [each for each in graphtrace.diff(*reports).ops if max(each.before_us, each.after_us) > 300]
    assert not [each for each in changes if each.verdict in ("added", "removed") or not each.before_us * each.after_us]
    convolution = named(changes, "^net/conv_b/")
    assert 0.5 < convolution.after_us / convolution.before_us < 2  # Both runs are of one model.


@pytest.mark.parametrize(
    ("first", "second", "status"), [(AFTER, BEFORE, 1), (BEFORE, AFTER, 0), (BEFORE, "tf2.22-captures", 2)]
)
def test_the_gate_fails_only_on_a_slow_down(cli, first, second, status):
    """The raw calls of train_function take 41 to 53 ms in BEFORE, and 18 to 20 ms in AFTER."""
    assert cli("diff", LOGS / first, LOGS / second, "--fail-over", "20").status == status
