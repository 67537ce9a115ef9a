"""`model.fit`, in the Keras and on the backend that the environment chooses."""

import os

import jax
import jax_plants
import numpy as np
import tensorflow as tf
import tf_plants
from plants import BATCH, FIRST, PAUSE_AFTER, VALIDATION_BATCHES, Plan

from tb_plugin_graphtrace import capture

IS_KERAS_2 = "TF_USE_LEGACY_KERAS" in os.environ
ON_JAX = os.environ["KERAS_BACKEND"] == "jax"

if IS_KERAS_2:
    import tf_keras as keras
else:
    import keras


def model_for(plan):
    delayed = (jax_plants if ON_JAX else tf_plants).delayed_with_gradient

    class Sleepy(keras.layers.Layer):
        def call(self, inputs, training=False):
            return delayed(inputs, plan.op if training else plan.validation_op, "planted")

        def compute_output_shape(self, input_shape):
            return input_shape

    width = BATCH.shape[1]
    model = keras.Sequential([keras.Input((width,)), keras.layers.Dense(16), Sleepy(), keras.layers.Dense(width)])
    # XLA cannot call Python from TensorFlow, and JAX runs op by op without it.
    model.compile("sgd", "mse", steps_per_execution=plan.batches, jit_compile=ON_JAX)
    return model


def with_targets(plan, batches, count):
    if ON_JAX:
        rows = np.tile(BATCH, (count, 1))
        return {"x": rows, "y": rows, "batch_size": len(BATCH)}
    pairs = batches.map(lambda batch: (batch, batch)).take(count).apply(tf.data.experimental.assert_cardinality(count))
    return {"x": tf_plants.finished(pairs, plan)}


class Timekeeper(keras.callbacks.Callback):
    def __init__(self, plan):
        super().__init__()
        self._plan, self._steps = plan, 0

    def on_train_batch_begin(self, batch, logs=None):
        self._steps += 1
        is_numbered_by_capture = self._plan.case.writer == "capture" and not IS_KERAS_2
        self._plan.begin_step(self._steps if is_numbered_by_capture else batch)


class SlowLogger(keras.callbacks.Callback):
    def __init__(self, plan):
        super().__init__()
        self._plan = plan

    def on_train_batch_end(self, batch, logs=None):
        self._plan.between()


class JaxProfiler(keras.callbacks.Callback):
    def __init__(self, folder, last):
        super().__init__()
        self._folder, self._last, self._steps = folder, last, 0

    def on_train_batch_begin(self, batch, logs=None):
        self._steps += 1
        if self._steps == FIRST:
            jax.profiler.start_trace(self._folder)

    def on_train_batch_end(self, batch, logs=None):
        if self._steps == self._last:
            jax.profiler.stop_trace()


def callbacks_for(plan, logs):
    if plan.case.writer == "capture":
        writer = capture.GraphTraceCallback(logs, (FIRST, plan.last))
    elif plan.case.writer == "stock":
        writer = keras.callbacks.TensorBoard(logs, profile_batch=(FIRST, plan.last))
    else:
        writer = JaxProfiler(logs, plan.last)
    callbacks = [writer, Timekeeper(plan)]
    if plan.case.slow == "callback":
        callbacks.append(SlowLogger(plan))
    if plan.case.slow == "first_callback":
        callbacks.insert(0, SlowLogger(plan))
    if plan.case.twist == "checkpoint":
        suffix = "" if IS_KERAS_2 else ".weights.h5"
        callbacks.append(keras.callbacks.ModelCheckpoint(f"{logs}-checkpoint/model{suffix}", save_weights_only=True))
    return callbacks


def train(logs, **case):
    plan = Plan(case)
    with tf_plants.strategy_for(plan).scope():
        model = model_for(plan)
    epochs, steps = (2, PAUSE_AFTER) if plan.pauses else (1, plan.last + 1)
    data = with_targets(plan, None if ON_JAX else tf_plants.planned_batches(plan), steps * plan.batches)
    if plan.case.twist == "validation":
        rows = np.tile(BATCH, (VALIDATION_BATCHES, 1))
        data |= {"validation_data": (rows, rows), "validation_batch_size": len(BATCH)}
    model.fit(**data, epochs=epochs, callbacks=callbacks_for(plan, logs), shuffle=False, verbose=0)
    return plan.truth()
