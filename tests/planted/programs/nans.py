"""Training runs in which a NaN is born at a known op and call. Each returns that call, and the marked lines."""

import contextlib
import io
from pathlib import Path

import numpy as np
import tensorflow as tf
from watching import keras_fit  # noqa: F401

from tb_plugin_graphtrace import capture

keras = tf.keras
BATCH, BAD_CALL, CALLS = 8, 4, 6


def _truth(printed="", **more):
    source = enumerate(Path(__file__).read_text().splitlines(), 1)
    lines = {
        text.split("# marked ")[1]: number for number, text in source if "  # marked " in text and '"' not in text[-3:]
    }
    return {"call": BAD_CALL, "lines": lines, "printed": printed, **more}


@contextlib.contextmanager
def _dumping(logs, writer, buffer=-1):
    """Gives what was printed. Any writer but capture is a mode of Debugger V2."""
    if writer != "capture":
        tf.debugging.experimental.enable_dump_debug_info(logs, writer, circular_buffer_size=buffer)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        yield printed
    tf.debugging.experimental.disable_dump_debug_info()


def _gradient(weight, x):
    """The norm of zero is finite, and its gradient is not."""
    return tf.reduce_sum(tf.sqrt(tf.reduce_sum(tf.square(x * weight), axis=1), name="norm"))  # marked norm


def _loop(weight, x):
    """A 4 stays positive for two logarithms, and its third is negative."""
    y = x
    for _ in tf.range(4):
        y = tf.math.log(y, name="repeated")  # marked loop
    return tf.reduce_sum(y * weight)


def _data(weight, x):
    return tf.reduce_sum(x * weight)


def _overflow(weight, x):
    half = tf.cast(x * weight, tf.float16)
    squares = tf.square(half, name="half_squares")  # marked overflow
    return tf.reduce_sum(tf.cast(squares - squares, tf.float32))


def _exp(weight, x):
    return tf.reduce_sum(tf.exp(x) * weight)


def _masked_row(weight, x):
    """Its mask is computed, and is infinite in every call."""
    scores = x * weight + tf.math.log(tf.cast(x > 1, tf.float32))
    return tf.reduce_sum(tf.nn.softmax(scores, name="attention") * x)


def _discarded(weight, x):
    """One NaN comes first, in every call, and is thrown away."""
    harmless = tf.where(x > 1e20, tf.math.log(-tf.abs(x)), 0.0)
    root = tf.cond(tf.size(x) > 0, lambda: tf.sqrt(x, name="root"), lambda: x)  # marked discarded
    return tf.reduce_sum(root * weight + harmless)


# The loss, a usual row of its input, and the row that breaks it.
_LOSSES = {
    "gradient": (_gradient, [1, 2], [0, 0]),
    "loop": (_loop, [1e9, 1e9], [1e9, 4]),
    "data": (_data, [1, 2], [1, np.nan]),
    "overflow": (_overflow, [1, 2], [1, 300]),
    "exp": (_exp, [1, 2], [-200, 100]),
    "masked_row": (_masked_row, [0, 2], [0, 0]),
    "discarded": (_discarded, [1, 2], [1, -2]),
}


def custom_loop(logs, plant, writer, buffer=-1, calls=CALLS, eager=False):
    loss_of, usual, breaking = _LOSSES[plant]
    with _dumping(logs, writer, buffer) as printed:
        weight = tf.Variable([1.0, 1.0], name="weight")

        def step(x):
            with tf.GradientTape() as tape:
                loss = loss_of(weight, x)
            weight.assign_sub(1e-4 * tape.gradient(loss, weight))
            return loss

        step = step if eager else tf.function(step)
        if writer == "capture":
            step = capture.watch_nan(step, logdir=logs)
        for call in range(1, calls + 1):
            rows = np.tile(np.float32(usual), (BATCH, 1))
            if call == BAD_CALL:
                rows[2] = breaking
            step(tf.constant(rows))
    return _truth(printed.getvalue())


class Masked(keras.layers.Layer):
    def call(self, x):
        return tf.nn.softmax(tf.where(tf.range(4) < 3, x, float("-inf")))


class Gate(keras.layers.Layer):
    def call(self, x, gate):
        return x * tf.math.log(gate)  # marked gate


def _fit(callbacks, breaks, **options):
    keras.utils.set_random_seed(0)
    features, gate = keras.Input((3,)), keras.Input((1,))
    hidden = keras.layers.Dropout(0.2)(keras.layers.Dense(4, name="first")(features))
    hidden = Gate(name="gate")(Masked(name="masked")(hidden), gate)
    model = keras.Model([features, gate], keras.layers.Dense(1, name="head")(hidden), name="net")
    model.compile("adam", "mse", **{"jit_compile": False, **options})
    # The last batch is smaller.
    x = np.random.default_rng(0).normal(size=(CALLS * BATCH - 3, 3)).astype("f")
    gates = np.full((len(x), 1), 2, "f")
    if breaks:
        gates[(BAD_CALL - 1) * BATCH + 3] = -1
    inputs = [x, gates], x[:, 0]
    model.fit(*inputs, batch_size=BATCH, epochs=1 if breaks else 2, shuffle=False, callbacks=callbacks, verbose=0)
    return [each.tolist() for each in model.get_weights()]


def fit(logs, writer, profiled=False, **options):
    with _dumping(logs, writer) as printed:
        callbacks = [capture.NanCallback(logs)] if writer == "capture" else []
        if profiled:
            callbacks.append(capture.GraphTraceCallback(logs, steps=(2, 3)))
        _fit(callbacks, breaks=True, **options)
    return _truth(printed.getvalue())


def healthy_fit(logs):
    board = keras.callbacks.TensorBoard(f"{logs}-board")
    return {"watched": _fit([capture.NanCallback(logs), board], breaks=False), "alone": _fit([], breaks=False)}


def tfdbg(logs):
    """A session of TensorFlow 1 whose second run takes the root of a negative difference."""
    from tensorflow.python.debug.wrappers.dumping_wrapper import DumpingDebugWrapperSession

    with tf.Graph().as_default():
        labels = tf.compat.v1.placeholder(tf.float32, (2,), name="labels")
        with tf.name_scope("loss"):
            tf.gather(tf.constant([10.0, 20.0, 30.0]), tf.cast(labels, tf.int32), name="Gather")
            loss = tf.reduce_mean(tf.sqrt(labels - tf.constant([1.0, 3.0])))
        session = DumpingDebugWrapperSession(tf.compat.v1.Session(), logs)
        session.run(loss, {labels: [2.0, 12.0]})
        session.run(loss, {labels: [2.0, 0.0]})
    return {"call": 2, "printed": ""}


def takes_iterator(logs):
    """A step that cannot run again."""
    batches = iter(tf.data.Dataset.from_tensor_slices([1.0, 2.0, -1.0]))
    step = capture.watch_nan(tf.function(lambda each: tf.math.log(next(each))), logdir=logs)
    with _dumping(logs, "capture") as printed:
        for _ in range(3):
            step(batches)
    return _truth(printed.getvalue())


def mixed(logs):
    """The step is plain Python around a tf.function, and its NaN is born outside that."""
    weight = tf.Variable(1.0, name="weight")
    update = tf.function(lambda x: weight.assign_sub(tf.reduce_mean(x)))

    def step(x):
        return update(tf.sqrt(x))  # marked mixed

    step = capture.watch_nan(step, logdir=logs)
    with _dumping(logs, "capture") as printed:
        for call in range(1, CALLS + 1):
            step(tf.constant([1.0, -1.0 if call == BAD_CALL else 1.0]))
    return _truth(printed.getvalue())


def large_state(logs, overflows=False):
    """Its 8 MB are too many to copy in each call. The script also writes the weight, between two calls."""
    weight = tf.Variable(tf.zeros(1 << 20), name="weight")
    squares = tf.Variable(tf.ones(1 << 20), trainable=False, name="squares")

    @tf.function
    def step(gate):
        slope = tf.sqrt(gate, name="root") * tf.cos(weight)
        squares.assign_add(0.1 * (tf.square(tf.square(tf.square(slope)), name="eighth") - squares))
        weight.assign_sub(0.01 * tf.tanh(slope) * tf.math.rsqrt(squares))
        return tf.reduce_mean(weight)

    step, before = capture.watch_nan(step, logdir=logs, keep=True), None
    with _dumping(logs, "capture") as printed:
        for call in range(1, 42):
            if call == 20:
                weight.assign_add(tf.ones(1 << 20))
            if call == 40:
                before = float(weight[0])
            step(tf.constant(1 + call / 10 if call != 40 else 1e12 if overflows else -1.0))
    return _truth(printed.getvalue(), call=40, before=before)


def random_with_moments(logs):
    """It draws, so it cannot be called again, and Adam's 8 MB are too many to copy in each call."""
    weight, optimizer = tf.Variable(tf.zeros(1 << 20), name="weight"), keras.optimizers.Adam(0.01)

    @tf.function
    def step(gate):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.nn.dropout(tf.sin(weight), 0.1)) * tf.sqrt(gate, name="root")
        optimizer.apply_gradients([(tape.gradient(loss, weight), weight)])

    step = capture.watch_nan(step, logdir=logs, keep=True)
    with _dumping(logs, "capture") as printed:
        for call in range(1, CALLS + 1):
            if call == BAD_CALL:
                before = float(weight[0])
            step(tf.constant(-1.0 if call == BAD_CALL else 1.0))
    return _truth(printed.getvalue(), before=before)


def eager_update(logs):
    """Only Keras's optimizer is at fault."""
    weight, optimizer = keras.Variable(np.ones(2, "f"), name="weight"), keras.optimizers.SGD(0.1)

    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(weight * 2)
        optimizer.apply_gradients([(tape.gradient(loss, [weight])[0], weight)])  # marked update

    step = capture.watch_nan(step, logdir=logs)
    with _dumping(logs, "capture") as printed:
        for call in range(1, CALLS + 1):
            optimizer.learning_rate = np.inf if call == BAD_CALL else 0.1
            step()
    return _truth(printed.getvalue())


def other_branch(logs):
    """The bad call runs the same ops as those before it, from another line."""

    def step(x, is_usual):
        if is_usual:
            return tf.sqrt(x)
        return tf.sqrt(x)  # marked branch

    step = capture.watch_nan(step, logdir=logs)
    with _dumping(logs, "capture") as printed:
        for call in range(1, CALLS + 1):
            step(tf.constant(-1.0 if call == BAD_CALL else 1.0), call != BAD_CALL)
    return _truth(printed.getvalue())
