"""Flax models whose layers are known from their code, under JAX's own profiler."""

import flax.linen as nn
import jax
import numpy as np
import optax
from flax import nnx

BATCH = np.ones((256, 128), np.float32)
STEPS = 5


def profile(logs, step):
    jax.block_until_ready(step())
    with jax.profiler.trace(logs):
        for _ in range(STEPS):
            jax.block_until_ready(step())


class Block(nn.Module):
    @nn.compact
    def __call__(self, batch, _=None):
        return batch + nn.Dense(128, name="down")(nn.gelu(nn.Dense(512, name="up")(batch))), None


class Net(nn.Module):
    recomputes: bool

    @nn.compact
    def __call__(self, batch):
        block = nn.remat(Block) if self.recomputes else Block
        blocks = nn.scan(block, variable_axes={"params": 0}, split_rngs={"params": True}, length=3)
        return nn.Dense(64, name="head")(blocks(name="blocks")(batch, None)[0])


def scanned(logs, recomputes):
    net, optimizer = Net(recomputes), optax.adam(1e-3)
    weights = net.init(jax.random.key(0), BATCH)

    @jax.jit
    def step(weights, state, batch):
        updates, state = optimizer.update(jax.grad(lambda own: (net.apply(own, batch) ** 2).mean())(weights), state)
        return optax.apply_updates(weights, updates), state

    state = optimizer.init(weights)
    profile(logs, lambda: step(weights, state, BATCH))
    return {"layers": ["Net/blocks", "Net/head"], "inner": {"Net/blocks": ["up", "down"]}}


class Mlp(nnx.Module):
    def __init__(self, rngs):
        self.up, self.down = nnx.Linear(128, 512, rngs=rngs), nnx.Linear(512, 128, rngs=rngs)

    def __call__(self, batch):
        wide = nnx.gelu(self.up(batch))
        return batch + self.down(wide)


class Stack(nnx.Module):
    def __init__(self, rngs):
        self.embed, self.head = nnx.Linear(128, 128, rngs=rngs), nnx.Linear(128, 64, rngs=rngs)
        self.blocks = nnx.List([Mlp(rngs), Mlp(rngs)])

    def __call__(self, batch):
        batch = self.embed(batch)
        for block in self.blocks:
            batch = block(batch)
        return self.head(batch)


def without_scopes(logs):
    """NNX gives its modules no scopes."""
    model = Stack(nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.adam(1e-3), wrt=nnx.Param)

    @nnx.jit
    def step(model, optimizer, batch):
        loss, gradients = nnx.value_and_grad(lambda own: (own(batch) ** 2).mean())(model)
        optimizer.update(model, gradients)
        return loss

    profile(logs, lambda: step(model, optimizer, BATCH))
    return {}
