"""Measures what watching for a NaN costs while all is well, beside Debugger V2's cheapest mode. Needs TensorFlow.

A figure is the ratio of a step's median time to that of a plain step.
"""

import json
import random
import statistics
import tempfile
import time

import keras
import tensorflow as tf
from keras import layers

from tb_plugin_graphtrace import capture

ROUNDS, STEPS_PER_ROUND, WARM_UP_STEPS = 30, 4, 5


def small_dense():
    return [keras.Input((128,)), layers.Dense(256, "relu"), layers.Dense(10)]


def wide_dense():
    """Mostly weights, which are what a watched step copies."""
    return [keras.Input((128,)), layers.Dense(1024, "relu"), layers.Dense(2048, "relu"), layers.Dense(10)]


def cnn():
    convolutions = [layers.Conv2D(16, 3, activation="relu") for _ in range(2)]
    return [keras.Input((16, 16, 3)), *convolutions, layers.Flatten(), layers.Dense(10)]


def fit_step(make_layers, *callbacks):
    """The body of the loop in Keras's `fit`, already traced."""
    model = keras.Sequential(make_layers())
    model.compile("adam", "mse")
    model.make_train_function()
    batch = tf.random.normal((64, *model.input_shape[1:])), tf.random.normal((64, 10))
    batches = iter(tf.data.Dataset.from_tensors(batch).repeat())
    hooks = keras.callbacks.CallbackList(list(callbacks), add_history=True, model=model)
    hooks.on_train_begin()

    def step():
        hooks.on_train_batch_begin(0)
        hooks.on_train_batch_end(0, model.train_function(batches))

    for _ in range(WARM_UP_STEPS):
        step()
    return step


def median_times(steps):
    times = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name in random.sample(list(steps), len(steps)):
            start = time.perf_counter()
            for _ in range(STEPS_PER_ROUND):
                steps[name]()
            times[name].append((time.perf_counter() - start) / STEPS_PER_ROUND)
    return {name: statistics.median(each) for name, each in times.items()}


def measure(make_layers, folder):
    watched = fit_step(make_layers, capture.NanCallback(folder))
    times = median_times({"plain": fit_step(make_layers), "NanCallback": watched})
    # It is one switch for the whole process, and cannot be turned on again for the same function. So it runs last.
    tf.debugging.experimental.enable_dump_debug_info(folder, "CURT_HEALTH")
    times |= median_times({"CURT_HEALTH": fit_step(make_layers)})
    tf.debugging.experimental.disable_dump_debug_info()
    plain = times.pop("plain")
    return {"plain_ms": round(1000 * plain, 2), **{name: round(each / plain, 2) for name, each in times.items()}}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        models = (small_dense, wide_dense, cnn)
        print(json.dumps({each.__name__: measure(each, f"{scratch}/{each.__name__}") for each in models}))
