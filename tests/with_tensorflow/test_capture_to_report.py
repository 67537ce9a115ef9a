"""From one line in a training script to the command line's answers."""

import inspect
import json
import subprocess
import sys

import pytest
import tensorflow as tf

from tb_plugin_graphtrace import capture


def graphtrace(*args):
    command = [sys.executable, "-m", "tb_plugin_graphtrace", *args, "--format", "json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def share_on_graph(report):
    """Of the model's op time: not tf.data's or that of eager ops, and with guesses not counted."""
    ops = [op for op in report["ops"] if op["type"] != "Dataset" and (op["graph"] or op["name"] != op["type"])]
    return sum(op["host_us"] for op in ops if op["match"] in ("exact", "rewritten")) / sum(op["host_us"] for op in ops)


def gram(x):
    return tf.matmul(x, x, transpose_a=True, name="gram")


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_keras_run_profiled_from_step_10(keras, jit_compile, tmp_path):
    if jit_compile and tf.__version__.startswith("2.15."):
        pytest.skip("TensorFlow 2.15 does not time XLA's kernels on the CPU")

    class Gram(keras.layers.Layer):
        def call(self, x):
            return x @ gram(x)

    stack = [keras.Input((512,)), keras.layers.Dense(256, "tanh"), Gram(), keras.layers.Dense(1)]
    model = keras.Sequential(stack)
    model.compile("adam", "mse", jit_compile=jit_compile)
    data = tf.data.Dataset.from_tensors((tf.random.normal((512, 512)), tf.zeros((512, 1)))).repeat(14)
    model.fit(data, verbose=0, callbacks=[capture.GraphTraceCallback(tmp_path, steps=(10, 13))])

    report = graphtrace("ops", tmp_path)
    assert report["steps"]["found"] == 4
    assert share_on_graph(report) >= 0.99
    row = next(op for op in report["ops"] if op["name"].endswith("/gram") and "gradient" not in op["name"])
    op = graphtrace("explain", tmp_path, row["id"])
    assert op["source"] == {"file": __file__, "line": inspect.getsourcelines(gram)[1] + 1, "library": False}
    assert op["outputs"][0]["shape"] == "256×256"


def test_captured_variables_and_constants_show_by_name(tmp_path):
    a, b = tf.constant(10.1), tf.constant(20.2)
    c, d = tf.Variable(30.3, name="c"), tf.Variable(40.4, name="d")
    capture.write_graph(tf.function(lambda: d.assign(a / b + c)), logdir=tmp_path)

    inputs = [op for op in graphtrace("ops", tmp_path)["ops"] if op["type"] in ("Const", "Placeholder")]
    details = {(op := graphtrace("explain", tmp_path, row["id"]))["captured_as"]: op for row in inputs}
    assert set(details) == {"a", "b", "c", "d"}
    assert details["a"]["attrs"]["value"] == "10.1"
    assert details["c"]["variable"] == {"name": "c", "access": "read"}
    assert details["d"]["variable"] == {"name": "d", "access": "read and written"}


def test_a_loop_under_an_eager_tape(tmp_path):
    weight = tf.Variable(tf.eye(256))

    @tf.function
    def forward(x):
        for _ in tf.range(3):
            x = tf.tanh(x @ weight)
        return x

    with capture.trace(tmp_path) as trace:
        for _ in range(4):
            with trace.step():
                with tf.GradientTape() as tape:
                    result = forward(tf.ones((512, 256)))
                tape.gradient(result, weight)
    assert share_on_graph(graphtrace("ops", tmp_path)) >= 0.99
