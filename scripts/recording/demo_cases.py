"""The runs of demo_logs."""

import time

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from tb_plugin_graphtrace import capture

BATCH = 64
STEPS = (10, 29)


class ChannelGate(layers.Layer):
    """A layer of our own, so that each of its ops has a line of its own."""

    def build(self, input_shape):
        self.kernel = self.add_weight(shape=(input_shape[-1], input_shape[-1]), name="kernel")

    def call(self, images):
        summary = tf.reduce_mean(images, axis=(1, 2), name="squeeze")
        gate = tf.sigmoid(tf.matmul(summary, self.kernel, name="excite"))
        return tf.multiply(images, gate[:, None, None, :], name="scale")


def _train_cnn(callback, second_kernel_size=3, stage=None):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    rows = BATCH * (STEPS[1] + 1)
    examples = rng.random((rows, 32, 32, 3), dtype="float32"), rng.integers(0, 10, rows)
    data = tf.data.Dataset.from_tensor_slices(examples).batch(BATCH, drop_remainder=True)
    data = (data if stage is None else data.map(stage)).prefetch(2)
    stack = [
        keras.Input((32, 32, 3)),
        layers.Conv2D(16, 3, padding="same", activation="relu", name="conv_a"),
        layers.MaxPooling2D(name="pool_a"),
        layers.Conv2D(64, second_kernel_size, padding="same", activation="relu", name="conv_b"),
        layers.MaxPooling2D(name="pool_b"),
        ChannelGate(name="gate"),
        layers.Flatten(name="flat"),
        layers.Dense(64, activation="relu", name="hidden"),
        layers.Dense(10, name="logits"),
    ]
    model = keras.Sequential(stack, name="net")
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(data, callbacks=[callback], shuffle=False, verbose=0)


def cnn(out):
    _train_cnn(capture.GraphTraceCallback(out, steps=STEPS))


def cnn_slow(out):
    """The deliberate slow-down: conv_b's kernel is 7×7 in place of 3×3."""
    _train_cnn(capture.GraphTraceCallback(out, steps=STEPS), second_kernel_size=7)


def download(images, labels):
    """Stands for slow storage: 150 ms a batch."""
    fetched = tf.numpy_function(lambda batch: (time.sleep(0.15), batch)[1], [images], images.dtype)
    return tf.ensure_shape(fetched, images.shape), labels


def cnn_waiting(out):
    """The model of `cnn`, behind an input that cannot keep up."""
    _train_cnn(capture.GraphTraceCallback(out, steps=(10, 19)), stage=download)


def cnn_stock(out):
    _train_cnn(keras.callbacks.TensorBoard(out, profile_batch=(10, 15)))


def control_flow(out):
    kernel = tf.Variable(tf.random.normal((256, 256)) / 16, name="kernel")
    damping = tf.constant(0.9)

    @tf.function
    def iterate(state, rounds):
        for i in tf.range(rounds):
            if i % 3 == 0:
                state = tf.tanh(tf.matmul(state, kernel, name="mix"))
            elif i > 1000:
                state = tf.exp(state, name="never_taken")
            else:
                state = tf.multiply(tf.sin(state), damping, name="damp")
        tf.gather(state, [0, 1], name="unused_rows")
        return tf.reduce_mean(state, name="score")

    capture.profile(iterate, tf.random.normal((512, 256)), tf.constant(9), logdir=out, steps=8)


def tf1(out):
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        x = v1.placeholder(tf.float32, (None, 256), name="features")
        labels = v1.placeholder(tf.float32, (None, 1), name="labels")
        for name, width, activation in ("hidden", 512, tf.nn.relu), ("logits", 1, tf.identity):
            with v1.variable_scope(name):
                kernel, bias = v1.get_variable("kernel", (x.shape[1], width)), v1.get_variable("bias", (width,))
                x = activation(tf.nn.bias_add(tf.matmul(x, kernel), bias))
        with v1.name_scope("loss"):
            tf.gather([0.3, 0.7], tf.cast(labels, tf.int32), name="Gather")  # Nothing uses it, so it is pruned.
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, x))
        train = v1.train.AdamOptimizer().minimize(loss)
        rng = np.random.default_rng(0)
        with v1.Session() as session, v1.summary.FileWriter(out, session.graph) as writer:
            session.run(v1.global_variables_initializer())
            for step in range(1, 51):
                feed = {"features:0": rng.random((512, 256)), "labels:0": rng.integers(0, 2, (512, 1))}
                if step % 10:
                    session.run(train, feed)
                    continue
                metadata = v1.RunMetadata()
                session.run(train, feed, v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), metadata)
                writer.add_run_metadata(metadata, f"step{step}", step)


class LogScale(layers.Layer):
    """Takes the logarithm of an amount, which is fine until one is a refund."""

    def call(self, amounts):
        return tf.math.log(amounts)


def nan(out):
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    features, amount = keras.Input((8,), name="features"), keras.Input((1,), name="amount")
    joined = layers.Concatenate(name="join")([features, LogScale(name="log_amount")(amount)])
    hidden = layers.Dense(16, activation="tanh", name="hidden")(joined)
    model = keras.Model([features, amount], layers.Dense(1, name="head")(hidden), name="net")
    model.compile("sgd", "mse", jit_compile=False)
    x, amounts = rng.normal(size=(12 * 32, 8)).astype("f"), rng.uniform(1, 90, (12 * 32, 1)).round(2).astype("f")
    amounts[6 * 32 + 3] = -12.5
    model.fit([x, amounts], x[:, 0], batch_size=32, shuffle=False, callbacks=[capture.NanCallback(out)])
