"""tf.functions, logged with tf.summary.trace_on."""

import time

import tensorflow as tf


def _record(out, step, steps=6):
    writer = tf.summary.create_file_writer(out)
    tf.summary.trace_on(graph=True, profiler=True, profiler_outdir=out)
    for number in range(steps):
        with tf.profiler.experimental.Trace("train", step_num=number, _r=1):
            step(number).numpy()
    with writer.as_default():
        tf.summary.trace_export("trace", step=0)
    writer.close()


def _weights(name, size=256):
    return tf.Variable(tf.random.normal((size, size), stddev=size**-0.5), name=name)


def _two_layers():
    first, second = _weights("first"), _weights("second")

    def forward(x):
        with tf.name_scope("hidden"):
            x = tf.tanh(tf.matmul(x, first))
        with tf.name_scope("head"):
            return tf.reduce_mean(tf.matmul(x, second))

    return forward


def custom_loop(out):
    """Gradients through a loop and a branch, fed by a pipeline with a map function."""
    kernel, gate = _weights("kernel", 128), _weights("gate", 128)

    def body(i, x):
        x = tf.tanh(tf.matmul(x, kernel, name="recur"))
        return i + 1, tf.cond(i % 2 == 0, lambda: tf.matmul(x, gate, name="gated"), lambda: tf.sin(x, name="plain"))

    @tf.function
    def train_step(x):
        with tf.GradientTape() as tape:
            x = tf.square(x, name="prepare")
            _, x = tf.while_loop(lambda i, _: i < 4, body, (tf.constant(0), x))
            loss = tf.reduce_mean(tf.square(x), name="loss")
        for variable, gradient in zip((kernel, gate), tape.gradient(loss, (kernel, gate)), strict=True):
            variable.assign_sub(0.01 * gradient)
        return loss

    # The map function and the step both have an op named "prepare".
    rows = tf.data.Dataset.from_tensor_slices(tf.random.normal((8, 128, 128)))
    batches = iter(rows.map(lambda x: tf.tanh(x, name="prepare")))
    _record(out, lambda _: train_step(next(batches)))


def jit_compile(out):
    step, x = tf.function(_two_layers(), jit_compile=True), tf.random.normal((256, 256))
    writer = tf.summary.create_file_writer(out, filename_suffix=".graph")
    with writer.as_default():
        tf.summary.graph(step.get_concrete_function(x).graph)
    writer.close()
    _record(out, lambda _: step(x))


def slow_input(out):
    x = tf.random.normal((256, 256)).numpy()

    def read_slowly():
        while True:
            time.sleep(0.03)
            yield x

    batches = iter(tf.data.Dataset.from_generator(read_slowly, output_signature=tf.TensorSpec(x.shape)).prefetch(1))
    forward = _two_layers()
    step = tf.function(lambda: forward(next(batches)))
    _record(out, lambda _: step(), steps=8)


def retracing(out):
    """The batch size changes at step 5."""
    step, batches = tf.function(_two_layers()), [tf.random.normal((rows, 256)) for rows in (256, 192)]
    _record(out, lambda number: step(batches[number >= 5]), steps=10)


def tiny_ops(out):
    """A loop that runs 2,400 ops a step, each on a handful of numbers."""
    kernel, x = _weights("kernel", 4), tf.random.normal((4, 4))

    @tf.function
    def step(x):
        for _ in tf.range(100):
            for _ in range(24):
                x = tf.matmul(x, kernel)
        return x

    _record(out, lambda _: step(x), steps=4)
