"""TensorFlow 2 without Keras: mostly tf.functions, logged with tf.summary.trace_on."""

import time
from collections.abc import Callable

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def _record(out, step, steps=6):
    writer = tf.summary.create_file_writer(out)
    tf.summary.trace_on(graph=True, profiler=True, profiler_outdir=out)
    for number in range(steps):
        with tf.profiler.experimental.Trace("train", step_num=number, _r=1):
            step(number).numpy()
    with writer.as_default():
        tf.summary.trace_export("trace", step=0)
    writer.close()


def _profile_only(out: str, step: Callable[[], tf.Tensor]) -> None:
    """Five calls, with no step markers and no event file."""
    with tf.profiler.experimental.Profile(out):
        for _ in range(5):
            step().numpy()


def _write_graph(out: str, graph: tf.Graph, filename_suffix: str = ".v2") -> None:
    writer = tf.summary.create_file_writer(out, filename_suffix=filename_suffix)
    with writer.as_default():
        tf.summary.graph(graph)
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
    _write_graph(out, step.get_concrete_function(x).graph, filename_suffix=".graph")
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


def captures(out: str) -> None:
    """A graph with no trace, in which two constants and two variables have lost their names."""
    a, b = tf.constant(10.1, name="a"), tf.constant(20.2, name="b")
    c, d = tf.Variable(30.3, name="c"), tf.Variable(40.4, name="d")

    @tf.function
    def update() -> None:
        ratio = tf.divide(a, b, name="a-div-b")
        d.assign(tf.add(ratio, c, name="div-add-c"), name="d-assign-add")

    _write_graph(out, update.get_concrete_function().graph)


def nested_calls(out: str) -> None:
    """One function called twice, on a large and on a small matrix, and an op that nothing uses."""
    big, small = _weights("big", 768), _weights("small", 64)

    @tf.function
    def block(x: tf.Variable) -> tf.Tensor:
        return tf.nn.relu(tf.matmul(x, x, name="square") + 1.0, name="act")

    @tf.function
    def step(a: tf.Variable, b: tf.Variable) -> tf.Tensor:
        with tf.name_scope("heavy"):
            heavy = block(a)
        with tf.name_scope("light"):
            light = block(b)
        tf.gather(heavy, [0, 1], name="unused_gather")
        return tf.reduce_sum(heavy, name="sum_heavy") + tf.reduce_sum(light, name="sum_light")

    _record(out, lambda _: step(big, small))


def control_flow(out: str) -> None:
    """A loop of nine rounds around nested branches, one never taken."""
    kernel, start = _weights("w"), tf.random.normal((256, 256))

    @tf.function
    def step(x: tf.Tensor, n: tf.Tensor) -> tf.Tensor:
        for i in tf.range(n):
            if i % 3 == 0:
                x = tf.tanh(tf.matmul(x, kernel, name="every_third"))
            elif i > 1000:
                x = tf.exp(x, name="never_taken")
            else:
                x = tf.sin(x, name="otherwise")
        return x

    _record(out, lambda _: step(start, tf.constant(9)))


def two_functions(out: str) -> None:
    """Both functions have an op named "product"."""
    big, small = tf.random.normal((640, 640)), tf.random.normal((48, 48))

    @tf.function
    def train(x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.matmul(x, x, name="product"), name="train_total")

    @tf.function
    def evaluate(x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.matmul(x, x, name="product"), name="eval_peak")

    def step(_: int) -> tf.Tensor:
        train(big).numpy()
        evaluate(small).numpy()
        return evaluate(small)

    _record(out, step)


def eager(out: str) -> None:
    x = tf.random.normal((256, 256))
    _profile_only(out, lambda: tf.reduce_sum(tf.nn.relu(tf.matmul(x, x))))


class Scorer(tf.Module):
    def __init__(self) -> None:
        super().__init__(name="scorer")
        self.kernel = tf.Variable(tf.random.normal((64, 32)), name="kernel")
        self.bias = tf.Variable(tf.zeros(32), name="bias")

    @tf.function(input_signature=[tf.TensorSpec((None, 64), name="features")])
    def __call__(self, features: tf.Tensor) -> dict[str, tf.Tensor]:
        with tf.name_scope("dense"):
            return {"scores": tf.nn.softmax(tf.nn.bias_add(tf.matmul(features, self.kernel), self.bias))}


def saved_model(out: str) -> None:
    """A SavedModel, its frozen graph in both encodings, and a profile of its serving function."""
    model = Scorer()
    tf.saved_model.save(model, f"{out}/export", signatures=model.__call__)
    frozen = convert_variables_to_constants_v2(model.__call__.get_concrete_function()).graph.as_graph_def()
    tf.io.write_graph(frozen, out, "frozen.pb", as_text=False)
    tf.io.write_graph(frozen, out, "frozen.pbtxt", as_text=True)

    serve = tf.saved_model.load(f"{out}/export").signatures["serving_default"]
    features = tf.random.normal((4096, 64))
    serve(features=features)  # The first call is slow, and stays out of the profile.
    _profile_only(out, lambda: serve(features=features)["scores"])
