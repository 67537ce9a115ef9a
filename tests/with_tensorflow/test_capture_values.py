"""`capture.values`, against NumPy and against the same function run as usual."""

import numpy as np
import pytest
import tensorflow as tf

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace import capture


def held(logs):
    return {each.name: each for each in graphtrace.load(logs).values().tensors}


def test_it_runs_once_and_shows_what_would_be_pruned(tmp_path):
    calls = tf.Variable(0)

    @tf.function
    def step(labels, guesses):
        calls.assign_add(1)
        with tf.name_scope("loss"):
            tf.gather(tf.constant([10.0, 20.0, 30.0]), tf.cast(labels, tf.int32), name="Gather")
            return {"loss": tf.reduce_mean(tf.square(labels - guesses, name="squares"))}

    result = capture.values(step, tf.constant([2.0, 0.0]), guesses=tf.constant([1.0, 3.0]), logdir=tmp_path)
    assert (float(result["loss"]), int(calls)) == (5, 1)
    assert held(tmp_path)["loss/Gather:0"].value == [30, 10] and held(tmp_path)["loss/squares:0"].max == 9
    assert graphtrace.load(tmp_path).values().first_bad is None


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16, tf.float32, tf.float64])
def test_a_summary_agrees_with_numpy(tmp_path, dtype):
    finite = np.arange(-24, 73) / 4
    x = tf.cast(np.append(finite, [np.nan, np.inf, np.inf, -np.inf]), dtype)
    capture.values(lambda x: tf.size(x), x, logdir=tmp_path)
    found = held(tmp_path)["x:0"]
    assert (found.nan, found.pos_inf, found.neg_inf, found.zeros, found.negative) == (1, 2, 1, 1, 24)
    assert (found.min, found.max, found.mean, found.value) == (-6, 18, 6, None)
    assert found.histogram == np.histogram(finite, 12)[0].tolist()


def test_it_reaches_into_calls_loops_and_branches_and_its_size_is_bounded(tmp_path):
    @tf.function
    def halved(x):
        tf.negative(x, name="unused")
        return x / 2

    @tf.function
    def walk(x, rounds):
        for each in tf.range(rounds):
            x = halved(x) if each % 2 == 0 else tf.add(x, 1.0, name="more")
        return tf.switch_case(rounds % 2, [lambda: x, lambda: -x])

    for rounds in (4, 100):
        arguments = tf.constant(8.0), tf.constant(rounds)
        assert capture.values(walk, *arguments, logdir=tmp_path / str(rounds)) == walk(*arguments)
    # 8, 4, 5, 2.5, 3.5.
    (unused,) = graphtrace.load(tmp_path / "4").values("unused").tensors
    (more,) = graphtrace.load(tmp_path / "4").values("more:0").tensors
    assert (unused.value, unused.runs, more.value) == (-5, 2, 3.5)
    few, many = (next((tmp_path / name).iterdir()).stat().st_size for name in ("4", "100"))
    assert many < 1.05 * few


def test_an_unused_op_that_fails_is_a_note_and_one_that_is_used_raises(tmp_path):
    def pick(position, is_used):
        picked = tf.gather([1.0, 2.0], position, name="picked") * 2
        return picked if is_used else position

    assert capture.values(pick, tf.constant(7), False, logdir=tmp_path) == 7
    (note,) = graphtrace.load(tmp_path).notes
    assert note.startswith("`picked` failed") and "7 is not in [0, 2)" in note
    with pytest.raises(tf.errors.InvalidArgumentError, match="7 is not in"):
        capture.values(pick, tf.constant(7), True, logdir=tmp_path)


def test_it_revives_no_op_with_a_side_effect(tmp_path):
    count = tf.Variable(0)

    @tf.function
    def step(x):
        tf.random.uniform((), name="draw")
        if x > 5:
            count.assign_add(1)
        return x

    capture.values(step, tf.constant(1.0), logdir=tmp_path)
    assert int(count) == 0 and not [name for name in held(tmp_path) if "RandomUniform" in name]
    assert "draw/RandomUniform" in graphtrace.load(tmp_path).notes[0]


def test_match_and_text_are_private(tmp_path):
    def step(x, secret):
        return tf.exp(x, name="wanted") + tf.cast(tf.strings.length(secret), tf.float32)

    arguments = tf.constant(0.0), tf.constant("swordfish")
    capture.values(step, *arguments, logdir=tmp_path / "some", match="^want")
    capture.values(step, *arguments, logdir=tmp_path / "all")
    assert list(held(tmp_path / "some")) == ["wanted:0"] and held(tmp_path / "all")["secret:0"].dtype == "string"
    assert not any(b"swordfish" in file.read_bytes() for file in (tmp_path / "all").iterdir())


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_training_step_changes_the_weights_as_it_would_have(tmp_path, keras, jit_compile):
    def trained(run):
        keras.utils.set_random_seed(0)
        layers = keras.layers
        model = keras.Sequential([keras.Input((5, 3)), layers.GRU(4), layers.BatchNormalization(), layers.Dense(1)])

        @tf.function(jit_compile=jit_compile)
        def step(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(model(x, training=True) - 1))
            for weight, gradient in zip(
                model.trainable_weights, tape.gradient(loss, model.trainable_weights), strict=True
            ):
                weight.assign_sub(0.1 * gradient)

        run(step, tf.constant(np.random.default_rng(0).normal(size=(4, 5, 3)), tf.float32))
        return np.concatenate([each.ravel() for each in model.get_weights()])

    recorded = trained(lambda step, x: capture.values(step, x, logdir=tmp_path))
    assert recorded == pytest.approx(trained(lambda step, x: step(x)), abs=1e-4)
    assert max(each.runs for each in held(tmp_path).values()) >= 5
