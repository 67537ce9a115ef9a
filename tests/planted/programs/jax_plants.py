"""Sleeps as JAX ops."""

import jax


def delayed_with_gradient(array, sleep, name):
    fixed = jax.lax.stop_gradient(array)
    with jax.named_scope(name):
        late = jax.pure_callback(sleep, jax.ShapeDtypeStruct(array.shape, array.dtype), fixed)
    return array + (late - fixed)
