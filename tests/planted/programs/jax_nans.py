"""Training runs of JAX in which a NaN is born at a known line."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from marks import marked_lines
from watching import CALLS, gates, keras_fit, watched_and_alone  # noqa: F401

from tb_plugin_graphtrace import capture


class Gate(nn.Module):
    plant: str

    def __call__(self, x, gate):
        match self.plant:
            case "backward":
                return x + jnp.linalg.norm(x * gate, axis=-1, keepdims=True)  # line: backward
            case "masked_row":
                return jax.nn.softmax(x + jnp.log((gate > 0) * jnp.array([1.0, 0.0])))  # line: masked_row
            case "loop":
                less = lambda carry, _: (carry - 1, jnp.sqrt(carry + 2.5))  # noqa: E731  # line: loop
                return x * jax.lax.scan(less, gate, length=4)[1].sum(0)
        harmless = jnp.sqrt(-jnp.abs(gate))
        logs = jnp.log(gate)  # line: forward
        return x * jnp.where(gate > 9, harmless, logs)


class Net(nn.Module):
    plant: str

    @nn.compact
    def __call__(self, x, gate):
        hidden = jax.nn.softmax(jnp.where(jnp.arange(2) < 2, nn.Dense(2, name="first")(x), -jnp.inf))
        return Gate(self.plant, name="gate")(hidden, gate)


_BREAKING = {"backward": 0, "masked_row": 0, "data": float("nan")}


def train(logs, plant, style="jit"):
    def run(wrap):
        model, optimizer, traces = Net(plant), optax.sgd(0.1), []
        params = {"params": {"first": {"kernel": jnp.ones((2, 2)), "bias": jnp.zeros(2)}}}

        def update(params, x, gate):
            traces.append(len(traces))
            loss, grads = jax.value_and_grad(lambda params: jnp.square(model.apply(params, x, gate)).mean())(params)
            return optax.apply_updates(params, optimizer.update(grads, optimizer.init(params))[0]), loss

        update = update if style == "eager" else jax.jit(update, donate_argnums=() if style == "jit" else 0)
        batches = ((jnp.ones((8, 2)), gates(call, _BREAKING.get(plant, -1))) for call in range(1, CALLS + 1))

        def keeps_state():
            nonlocal params
            params, loss = update(params, *next(batches))
            return float(loss)

        if style == "keeps_state":
            step = wrap(keeps_state)
            return [step() for _ in range(CALLS)], traces
        step, losses = wrap(update), []
        for batch in batches:
            params, loss = step(params, *batch)
            losses.append(float(loss))
        return losses, traces

    return watched_and_alone(run, logs, __file__, keep=True)


class Scale(nnx.Module):
    def __init__(self):
        self.scale = nnx.Param(jnp.ones(1))

    def __call__(self, gate):
        return self.scale * jnp.log(gate)  # line: nnx


def with_nnx(logs):
    def run(wrap):
        model = Scale()
        optimizer = nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param)

        @wrap
        @nnx.jit
        def step(model, optimizer, gate):
            loss, grads = nnx.value_and_grad(lambda model: model(gate).mean())(model)
            optimizer.update(model, grads)
            return loss

        return [float(step(model, optimizer, gates(call, -1))) for call in range(1, CALLS + 1)], int(
            optimizer.step[...]
        )

    return watched_and_alone(run, logs, __file__)


def one_call(logs):
    @functools.partial(jax.jit, static_argnums=2)
    def walk(x, labels, rounds):
        picked = jnp.array([10.0, 20.0, 30.0])[labels]  # noqa: F841  # line: picked
        halve_or_add = lambda at, x: jax.lax.cond(at % 2 == 0, lambda: x / 2, lambda: x + 1)  # noqa: E731
        return jax.lax.while_loop(lambda x: x < 10, lambda x: x * 2, jax.lax.fori_loop(0, rounds, halve_or_add, x))

    return {
        "result": float(capture.values(walk, 8.0, jnp.array([2, 0]), 4, logdir=logs)),
        "lines": marked_lines(__file__),
    }


def large_state(logs, bad_call):
    """Its 4 MB are donated, and too many to copy in each call. So are its gradients, and its batch is refilled."""

    def run(wrap):
        loss_of = lambda weights, gate: (jnp.sin(weights) * jnp.log(gate).mean()).mean()  # noqa: E731  # line: large
        differentiate = jax.jit(jax.value_and_grad(loss_of))
        descend = jax.jit(lambda weights, gradients: weights - 1e5 * gradients, donate_argnums=(0, 1))

        @functools.partial(jax.jit, donate_argnums=0)
        def whole(weights, gate):
            loss, gradients = differentiate(weights, gate)
            return descend(weights, gradients), loss

        def in_parts(weights, gate):
            loss, gradients = differentiate(weights, gate)
            return descend(weights, gradients), loss

        step, weights, gate = wrap(whole if bad_call > CALLS else in_parts), jnp.zeros(1 << 20), np.zeros(8, "f")
        for call in range(1, bad_call + 1):
            gate[:] = -1 if call == bad_call else 1 + call
            before = float(weights[0])
            weights, _ = jax.block_until_ready(step(weights, gate))
        return before

    return watched_and_alone(run, logs, __file__, keep=True)


def large_moments(logs):
    """Adam's moments are seldom looked at, and the step gives no loss."""

    def run(wrap):
        optimizer, weights = optax.adam(0.01), jnp.zeros(1 << 14)

        @wrap
        @jax.jit
        def step(weights, state, gate):
            gradients = jnp.cos(weights) * jnp.log(gate).mean()  # line: moments
            updates, state = optimizer.update(gradients, state)
            return weights + updates, state

        state = optimizer.init(weights)
        for call in range(1, CALLS + 1):
            weights, state = step(weights, state, gates(call, -1))
        return float(weights[0])

    return watched_and_alone(run, logs, __file__)
