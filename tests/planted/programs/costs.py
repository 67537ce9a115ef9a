"""Programs whose work and memory are known from their code, or from XLA itself."""

import contextlib
import os

WIDTH = 2048


def allocator(logs, limit_mb=None):
    """A hidden layer of 16 MiB that the backward pass needs, under an allocator that records everything."""
    os.environ.update(TF_CPU_ALLOCATOR_USE_BFC="true", TF_ENABLE_ONEDNN_OPTS="0")
    if limit_mb:
        os.environ["TF_CPU_BFC_MEM_LIMIT_IN_MB"] = str(limit_mb)
    import tensorflow as tf

    from tb_plugin_graphtrace import capture

    weights = [tf.Variable(tf.ones(shape) / 99, name=name) for name, shape in (("a", (64, WIDTH)), ("b", (WIDTH, 8)))]
    moments = [tf.Variable(tf.zeros_like(each)) for each in weights]

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            with tf.name_scope("hidden"):
                hidden = tf.tanh(x @ weights[0])
            with tf.name_scope("head"):
                loss = tf.reduce_mean((hidden @ weights[1]) ** 2)
        for weight, moment, gradient in zip(weights, moments, tape.gradient(loss, weights), strict=True):
            weight.assign_sub(1e-6 * moment.assign_add(gradient))
        return loss

    x = tf.ones((WIDTH, 64))
    step(x)
    if limit_mb:
        tf.profiler.experimental.start(logs)
        step(x)
        with contextlib.suppress(tf.errors.ResourceExhaustedError):
            step(tf.ones((8 * WIDTH, 64)))
        tf.profiler.experimental.stop()
    else:
        capture.profile(step, x, logdir=logs, steps=4)
    return {"hidden_bytes": WIDTH * WIDTH * 4, "weight_bytes": (64 + 8) * WIDTH * 4}


def _profiled(logs, function, *arguments):
    import jax

    step = jax.jit(function)
    jax.block_until_ready(step(*arguments))
    with jax.profiler.trace(logs):
        for _ in range(4):
            jax.block_until_ready(step(*arguments))
    compiled = step.lower(*arguments).compile()
    cost, plan = compiled.cost_analysis(), compiled.memory_analysis()
    return {
        "flops": cost["flops"] + cost.get("transcendentals", 0),
        "bytes": cost["bytes accessed"],
        "temporary_bytes": plan.temp_size_in_bytes,
        "all_bytes": plan.temp_size_in_bytes + plan.argument_size_in_bytes + plan.output_size_in_bytes,
    }


def xla_convolutions(logs):
    import flax.linen as nn
    import jax

    def pool(x):
        return nn.max_pool(x, (2, 2), (2, 2))

    net = nn.Sequential([nn.Conv(16, (3, 3)), nn.relu, pool, nn.Conv(32, (5, 3), 2), nn.gelu, nn.Dense(10)])
    x = jax.numpy.ones((8, 24, 24, 4))
    return _profiled(
        logs, jax.grad(lambda p, x: (net.apply(p, x) ** 2).mean()), jax.jit(net.init)(jax.random.key(0), x), x
    )


def xla_attention(logs):
    import flax.linen as nn
    import jax

    net = nn.Sequential([nn.SelfAttention(4), nn.LayerNorm(), nn.Dense(256), nn.gelu])
    x = jax.numpy.ones((8, 48, 64))
    return _profiled(
        logs, jax.grad(lambda p, x: (net.apply(p, x) ** 2).mean()), jax.jit(net.init)(jax.random.key(0), x), x
    )


def xla_loop(logs):
    import jax
    import jax.numpy as jnp

    def loss(weights, x):
        def block(x, weight):
            with jax.named_scope("up"):
                return jnp.tanh(x @ weight), None

        return jax.lax.scan(block, x, weights)[0].sum()

    truth = _profiled(logs, jax.grad(loss), jnp.ones((3, 256, 256)), jnp.ones((512, 256)))
    return truth | {"up_forward_flops": 3 * 2 * 512 * 256 * 256}
