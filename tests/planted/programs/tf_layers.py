"""TensorFlow programs without Keras, whose layers are known from their code."""

import tensorflow as tf
from plants import Sleep
from tf_plants import delayed

from tb_plugin_graphtrace import capture

v1 = tf.compat.v1
SHAPE = (128, 128)
STEPS = 5


def record(logs, step, writer):
    batch = tf.ones(SHAPE)
    if writer == "capture":
        capture.profile(step, batch, logdir=logs, steps=STEPS)
        return
    step(batch)
    with tf.profiler.experimental.Profile(logs):
        for _ in range(STEPS):
            step(batch)


def misleading_names(logs, writer, trains):
    """Layers that sound like optimizers."""
    names = ["update", "momentum", "adamant_block", "checkpoint", "adam"]
    weights = [tf.Variable(tf.random.normal(SHAPE)) for _ in names]

    @tf.function
    def step(batch):
        with tf.GradientTape() as tape:
            for name, kernel in zip(names, weights, strict=True):
                with tf.name_scope(name):
                    batch = tf.tanh(batch @ kernel)
        if trains:
            for kernel, gradient in zip(weights, tape.gradient(batch, weights), strict=True):
                kernel.assign_sub(1e-3 * gradient)
        return batch

    record(logs, step, writer)
    return {"layers": names}


class Sleepy(tf.Module):
    """A dense layer with one sleep in its forward pass, and another in its backward pass."""

    def __init__(self, name, forward_ms, backward_ms):
        super().__init__(name)
        self.forward, self.backward = Sleep(forward_ms), Sleep(backward_ms)
        self.kernel = tf.Variable(tf.random.normal(SHAPE) / 16)

    @tf.Module.with_name_scope
    def __call__(self, batch):
        @tf.custom_gradient
        def late(value):
            return delayed(value, self.forward), lambda gradient: delayed(gradient, self.backward)

        return late(batch @ self.kernel)


def modules_in_control_flow(logs, writer):
    """`looped` runs three times in a loop, `branched` in a branch, and `called` in a function of its own."""
    modules = Sleepy("plain", 10, 0), Sleepy("looped", 20, 30), Sleepy("branched", 80, 30), Sleepy("called", 30, 60)
    plain, looped, branched, called = modules
    inner = tf.function(called.__call__)

    @tf.function
    def step(batch):
        with tf.GradientTape() as tape:
            batch = plain(batch)
            for _ in tf.range(3):
                batch = looped(batch)
            if tf.size(tf.random.uniform(tf.random.uniform([1], 1, 3, tf.int32))) > 0:
                batch = branched(batch)
            loss = inner(batch) ** 2
        kernels = [each.kernel for each in modules]
        for kernel, gradient in zip(kernels, tape.gradient(loss, kernels), strict=True):
            kernel.assign_sub(1e-9 * gradient)

    record(logs, step, writer)
    runs = {each.name: 3 if each is looped else 1 for each in modules}
    return {
        "layers": list(runs),
        "forward_us": {each.name: runs[each.name] * each.forward.us for each in modules},
        "backward_us": {each.name: runs[each.name] * each.backward.us for each in modules},
    }


def towers(logs, count, own_variables):
    """With `own_variables` each tower lies in a variable scope of its own, as in tf_cnn_benchmarks."""
    with tf.Graph().as_default() as graph, v1.Session() as session, v1.summary.FileWriter(logs) as writer:
        optimizer, updates = v1.train.MomentumOptimizer(0.1, 0.9), []
        for tower in range(count):
            scope = v1.variable_scope(f"v{tower}" if own_variables else v1.get_variable_scope(), reuse=v1.AUTO_REUSE)
            with scope, v1.name_scope(f"tower_{tower}"):
                batch = tf.random.normal(SHAPE)
                for name in "abcd":
                    with v1.variable_scope(name):
                        batch = tf.nn.relu(batch @ v1.get_variable("w", SHAPE))
                pairs = optimizer.compute_gradients(tf.reduce_mean(batch))
            updates.append(optimizer.apply_gradients([pair for pair in pairs if pair[0] is not None]))
        session.run(v1.global_variables_initializer())
        writer.add_graph(graph)
        for number in range(STEPS):
            metadata = v1.RunMetadata()
            session.run(updates, options=v1.RunOptions(trace_level=v1.RunOptions.FULL_TRACE), run_metadata=metadata)
            writer.add_run_metadata(metadata, f"step{number}", number)
    return {"layers": list("abcd")}
