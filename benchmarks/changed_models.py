"""Records small trainings before and after a real change: python changed_models.py OUT NAME.

It writes the logs of the unchanged one to OUT, and prints both iteration times by its own clock.
"""

import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from tb_plugin_graphtrace import capture

BATCH = 64
STEPS = (11, 40)


def clocked_loop(logdir: str, step: Callable[[Any], object], batches: Iterable[Any], backend: str) -> float:
    ticks = []
    with capture.trace(logdir, STEPS, backend=backend) as trace:
        for batch in itertools.islice(batches, STEPS[1]):
            ticks.append(time.perf_counter())
            with trace.step():
                step(batch)
    return median_gap_us(ticks[STEPS[0] :])


def median_gap_us(ticks: list[float]) -> float:
    return statistics.median(after - before for before, after in itertools.pairwise(ticks)) * 1e6


def keras_cnn(
    logdir: str, kernel: int = 5, third: bool = True, read_ms: float = 0, prefetch: bool = True, log_ms: float = 0
) -> float:
    import keras
    import tensorflow as tf

    def read(images: Any, labels: Any) -> Any:
        slow = tf.numpy_function(lambda batch: (time.sleep(read_ms / 1000), batch)[1], [images], images.dtype)
        return tf.ensure_shape(slow, images.shape), labels

    keras.backend.clear_session()
    convolution = partial(keras.layers.Conv2D, padding="same", activation="relu")
    stack = [
        keras.Input((32, 32, 3)),
        convolution(32, 3, name="first"),
        keras.layers.MaxPooling2D(),
        convolution(64, kernel, name="second"),
        *([convolution(64, 3, name="third")] if third else []),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.Dense(10),
    ]
    model = keras.Sequential(stack)
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    rng, options = np.random.default_rng(0), tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    batch = rng.random((BATCH, 32, 32, 3), "float32"), rng.integers(0, 10, BATCH)
    data = tf.data.Dataset.from_tensors(batch).repeat(STEPS[1]).map(read).with_options(options)
    ticks = []

    class Clock(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
            ticks.append(time.perf_counter())
            time.sleep(log_ms / 1000)

    callbacks = [Clock(), capture.GraphTraceCallback(logdir, STEPS)]
    model.fit(data.prefetch(1) if prefetch else data, callbacks=callbacks, shuffle=False, verbose=0)
    return median_gap_us(ticks[STEPS[0] :])


def two_towers(logdir: str, wide: int = 2048) -> float:
    """A custom loop whose two branches can run side by side."""
    import tensorflow as tf

    widths = {"wide": wide, "narrow": 512}
    weights = {
        name: [tf.Variable(tf.random.normal(shape) / 32) for shape in ((1024, width), (width, 256))]
        for name, width in widths.items()
    }

    @tf.function
    def step(x: Any) -> None:
        with tf.GradientTape() as tape:
            outputs = []
            for name, (up, down) in weights.items():
                with tf.name_scope(name):
                    outputs.append(tf.nn.relu(x @ up) @ down)
            loss = tf.reduce_mean(tf.square(outputs[0] - outputs[1]))
        for name, gradients in tape.gradient(loss, weights).items():
            with tf.name_scope(f"update_{name}"):
                for variable, gradient in zip(weights[name], gradients, strict=True):
                    variable.assign_sub(1e-3 * gradient)

    return clocked_loop(logdir, step, itertools.repeat(tf.random.normal((256, 1024))), "tensorflow")


def jax_training(logdir: str, layers: dict[str, Any], apply: Callable[[Any, Any], Any], x: Any) -> float:
    import jax

    def loss(params: dict[str, Any], x: Any) -> Any:
        for name in layers:
            with jax.named_scope(name):
                x = apply(params[name], x)
        return (x**2).mean()

    @jax.jit
    def train(params: dict[str, Any], x: Any) -> dict[str, Any]:
        updated = {}
        for name, gradient in jax.grad(loss)(params, x).items():
            with jax.named_scope(f"update_{name}"):
                updated[name] = jax.tree.map(lambda value, slope: value - 1e-3 * slope, params[name], gradient)
        return updated

    state = dict(layers)
    return clocked_loop(
        logdir, lambda x: state.update(jax.block_until_ready(train(state, x))), itertools.repeat(x), "jax"
    )


def normal(*shape: int) -> Any:
    import jax

    return jax.random.normal(jax.random.key(len(shape)), shape) / 32


def jax_blocks(logdir: str, widths: tuple[int, ...] = (1024, 2048, 1024)) -> float:
    import jax

    layers = {f"block{number}": (normal(512, width), normal(width, 512)) for number, width in enumerate(widths)}
    return jax_training(logdir, layers, lambda block, x: jax.nn.relu(x @ block[0]) @ block[1], normal(256, 512))


def jax_cnn(logdir: str, kernel: int = 5) -> float:
    import jax

    def convolve(weights: Any, x: Any) -> Any:
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.nn.relu(jax.lax.conv_general_dilated(x, weights, (1, 1), "SAME", dimension_numbers=layout))

    layers = {"first": normal(3, 3, 8, 32), "second": normal(kernel, kernel, 32, 32), "third": normal(3, 3, 32, 32)}
    return jax_training(logdir, layers, convolve, normal(32, 16, 16, 8))


# Each gives a training, and the arguments that change it.
CHANGES: dict[str, tuple[Callable[..., float], dict[str, object]]] = {
    "smaller kernel": (keras_cnn, {"kernel": 3}),
    "larger kernel": (keras_cnn, {"kernel": 7}),
    "removed layer": (keras_cnn, {"third": False}),
    "prefetch": (partial(keras_cnn, read_ms=40, prefetch=False), {"prefetch": True}),
    "faster input": (partial(keras_cnn, read_ms=200), {"read_ms": 100}),
    "input no longer the bound": (partial(keras_cnn, read_ms=200), {"read_ms": 10}),
    "smaller kernel behind a slow input": (partial(keras_cnn, read_ms=120), {"kernel": 3}),
    "no logging": (partial(keras_cnn, log_ms=30), {"log_ms": 0}),
    "narrower tower": (two_towers, {"wide": 512}),
    "jax removed block": (jax_blocks, {"widths": (1024, 2048)}),
    "jax narrower block": (jax_blocks, {"widths": (1024, 512, 1024)}),
    "jax smaller kernel": (jax_cnn, {"kernel": 3}),
}

if __name__ == "__main__":
    out, name = sys.argv[1:]
    train, change = CHANGES[name]
    with tempfile.TemporaryDirectory() as unread:  # The changed one runs under the profiler too.
        print(json.dumps({"before_us": train(out), "after_us": train(unread, **change)}))
