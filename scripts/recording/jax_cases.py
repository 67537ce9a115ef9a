"""JAX. All but the cpu_ recipes need a GPU.

There, XLA replays most kernels as CUDA graphs, and calls return before their work has run.
"""

import os
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from tb_plugin_graphtrace import capture

STEPS = 6
Params = list[jax.Array]


def _trace(out):
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    return jax.profiler.trace(out, profiler_options=options)


def _record_marked_steps(
    out: str, step: Callable[..., Params], params: Params, batch: jax.typing.ArrayLike, steps: int
) -> None:
    """Compiles first, and then waits for the result of each step."""
    params = jax.block_until_ready(step(params, batch))
    with _trace(out):
        for number in range(steps):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                params = jax.block_until_ready(step(params, batch))


def _descend(params: Params, gradients: Params) -> Params:
    return [each - 0.1 * gradient for each, gradient in zip(params, gradients, strict=True)]


def _weights(*shapes):
    return [jax.random.normal(jax.random.key(0), shape) / 32 for shape in shapes]


def _loss(params, images):
    with jax.named_scope("conv"):
        x = jax.lax.conv_general_dilated(images, params[0], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = jax.nn.relu(x).reshape(len(images), -1)
    for name, weights in zip(("wide", "narrow", "head"), params[1:], strict=True):
        with jax.named_scope(name):
            x = jnp.tanh(x @ weights)
    return jnp.mean(x**2)


@jax.jit
def train_step(params, images):
    gradients = jax.grad(_loss)(params, images)
    with jax.named_scope("sgd"):
        return _descend(params, gradients)


def _model():
    return _weights((3, 3, 8, 16), (32 * 32 * 16, 4096), (4096, 512), (512, 8)), np.ones((512, 32, 32, 8), "float32")


def fed_from_host(out):
    """Each marked step copies its batch to the GPU, and waits for its result."""
    params, images = _model()
    _record_marked_steps(out, train_step, params, images, STEPS)


def queued(out):
    """No markers and no waiting, so that each call queues behind the one before."""
    params, images = _model()
    images = jnp.asarray(images)
    params = jax.block_until_ready(train_step(params, images))
    with _trace(out):
        for _ in range(STEPS):
            params = train_step(params, images)
        jax.block_until_ready(params)


def control_flow(out):
    """A scan of five rounds, a loop that stops on its data after three, and a branch that is never taken."""

    def cell(state, _):
        with jax.named_scope("cell"):
            return jnp.tanh(state @ state), None

    def refine(carried):
        with jax.named_scope("refine"):
            return carried[0] + 1, jnp.sin(carried[1] @ carried[1])

    @jax.jit
    def solve(x, rounds):
        x, _ = jax.lax.scan(cell, x, length=5)
        _, x = jax.lax.while_loop(lambda carried: carried[0] < rounds, refine, (0, x))
        taken, never = jax.named_scope("taken")(lambda x: x @ x.T), jax.named_scope("never")(jnp.sort)
        return jax.lax.cond(rounds > 0, taken, never, x)

    arguments = *_weights((1024, 1024)), jnp.int32(3)
    jax.block_until_ready(solve(*arguments))
    capture.profile(solve, *arguments, logdir=out, steps=STEPS)


def _blocks(params, x):
    """Three equal blocks, whose instructions share kernels, then library calls in a row, a scan and a sort."""
    for number, weights in enumerate(params[:3]):
        with jax.named_scope(f"block{number}"):
            x = x + jax.nn.softmax(x @ weights)
    with jax.named_scope("chain"):
        x = x @ params[3] @ params[4]

    def cell(state, _):
        with jax.named_scope("cell"):
            state = jax.nn.standardize(jnp.tanh(state @ params[0]), axis=0) @ params[1]
            return jax.nn.softmax(state).T, None

    x, _ = jax.lax.scan(cell, x, length=3)
    with jax.named_scope("rank"):
        return jnp.mean(jnp.sort(x)[:, -8:])


def record_twins(out, function, *arguments):
    """One function compiled twice. The kernels of `launched` name their instructions, and so check `replayed`."""

    def replayed(*arguments):
        return function(*arguments)

    def launched(*arguments):
        return function(*arguments)

    both = jax.jit(replayed), jax.jit(launched, compiler_options={"xla_gpu_enable_command_buffer": ""})
    jax.block_until_ready([each(*arguments) for each in both * 4])
    with _trace(out):
        for step in range(3):
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                jax.block_until_ready([each(*arguments) for each in both])


def twins(out):
    *params, x = _weights(*[(2048, 2048)] * 6)
    record_twins(out, jax.value_and_grad(_blocks), params, x)


def keras_callback(out):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    layers = [
        keras.layers.Conv2D(32, 3, activation="relu", name="conv"),
        keras.layers.GlobalAveragePooling2D(name="pool"),
        keras.layers.Dense(4, name="head"),
    ]
    model = keras.Sequential([keras.Input((64, 64, 8)), *layers], name="net")
    model.compile("adam", "mse")
    rng = np.random.default_rng(0)
    inputs, targets = rng.random((640, 64, 64, 8), dtype="float32"), rng.random((640, 4), dtype="float32")
    model.fit(inputs, targets, batch_size=64, callbacks=[capture.GraphTraceCallback(out, steps=(3, 8))], verbose=0)


def cpu_mlp(out: str) -> None:
    """Three layers in scopes of their own. The only graph is the HLO inside the profile."""

    def loss(params: Params, x: jax.Array) -> jax.Array:
        for number, weights in enumerate(params):
            with jax.named_scope(f"layer{number}"):
                x = jnp.tanh(x @ weights)
        return jnp.mean(x**2)

    @jax.jit
    def train_step(params: Params, x: jax.Array) -> Params:
        return _descend(params, jax.grad(loss)(params, x))

    *params, x = _weights((256, 1024), (1024, 128), (128, 8), (256, 256))
    _record_marked_steps(out, train_step, params, x, steps=5)


def cpu_async(out: str) -> None:
    """Like most loops, it does not wait for each step, so a marker closes long before its step's work has run."""

    @jax.jit
    def step(w: jax.Array) -> jax.Array:
        for _ in range(4):
            w = jnp.tanh(w @ w)
        return w

    w = jnp.ones((700, 700)) / 700
    step(w).block_until_ready()
    with jax.profiler.trace(out):  # With the Python tracer, as by default.
        for number in range(8):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                w = step(w)
        w.block_until_ready()
