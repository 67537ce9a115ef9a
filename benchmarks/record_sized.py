"""Records a residual network of any depth, with a stall now and then: record_sized.py LOGDIR FRAMEWORK LAYERS STEPS

With no steps, it records the values of one call instead.
"""

import sys
import time

from tb_plugin_graphtrace import capture

logdir, framework, layers, steps = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
WIDTH = 8


def pytorch_step():
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.dense, self.norm = nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH)

        def forward(self, x):
            return x + self.norm(self.dense(x)).relu()

    torch.set_num_threads(1)
    model = nn.Sequential(*(Block() for _ in range(layers // 2)))
    optimizer = torch.optim.AdamW(model.parameters())

    def step():
        optimizer.zero_grad()
        model(torch.ones(2, WIDTH)).square().mean().backward()
        optimizer.step()

    return step


def tensorflow_step():
    import tensorflow as tf
    import tf_keras as keras

    x = given = keras.Input([WIDTH])
    for _ in range(layers // 2):
        x = keras.layers.Add()([x, keras.layers.Dense(WIDTH, "relu")(x)])
    model, optimizer = keras.Model(given, x), keras.optimizers.legacy.Adam()
    batches = iter(tf.data.Dataset.from_tensors(tf.ones([2, WIDTH])).repeat().map(tf.tanh).prefetch(2))

    @tf.function
    def train(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model(batch) ** 2)
        optimizer.minimize(loss, model.trainable_variables, tape=tape)

    return lambda: train(next(batches))


def jax_step():
    import jax
    import jax.numpy as jnp

    def loss(weights, x):
        for number, weight in enumerate(weights):
            with jax.named_scope(f"block{number}"):
                x = x + jnp.tanh(x @ weight)
        return jnp.mean(x**2)

    @jax.jit
    def train(weights):
        gradients = jax.grad(loss)(weights, jnp.ones((2, WIDTH)))
        return [weight - 0.01 * gradient for weight, gradient in zip(weights, gradients, strict=True)]

    weights = [jnp.eye(WIDTH) / 100 for _ in range(layers)]
    return lambda: jax.block_until_ready(train(weights))


step = {"pytorch": pytorch_step, "tensorflow": tensorflow_step, "jax": jax_step}[framework]()
if not steps:
    step()
    capture.values(step, logdir=logdir)
    sys.exit()
with capture.trace(logdir, steps=(2, steps + 1)) as trace:
    for number in range(steps + 3):
        with trace.step():
            step()
            time.sleep(0.05 if number * number % 41 == 2 else 0)
