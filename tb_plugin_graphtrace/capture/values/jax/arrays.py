"""JAX's arrays: what they hold, whether they are finite, and copies of them."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..history import SMALL_VARIABLE
from ..readings import Contents


def contents_of(array: Any) -> Contents | None:
    if not getattr(array, "is_fully_addressable", True):
        return None
    if jnp.issubdtype(getattr(array, "dtype", float), jax.dtypes.prng_key):
        array = jax.random.key_data(array)
    numbers = np.asarray(array)
    if numbers.dtype == object or numbers.dtype == jax.dtypes.float0:  # a token, or the gradient of whole numbers
        return None
    return Contents(numbers.dtype.name, numbers.shape, numbers)


@functools.cache
def is_float(dtype: Any) -> bool:
    return bool(jnp.issubdtype(dtype, jnp.floating))


def is_live(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and not isinstance(leaf, jax.core.Tracer) and not leaf.is_deleted()


def is_deleted(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array) and not isinstance(leaf, jax.core.Tracer) and leaf.is_deleted()


def large_moments(tree: Any) -> set[int]:
    """The positions, among a tree's leaves, of the large arrays in the state of an optimizer of Optax's."""

    def is_state(node: Any) -> bool:
        return type(node).__module__.startswith("optax") and type(node).__name__.endswith("State")

    moments = jax.tree.leaves([each for each in jax.tree.leaves(tree, is_leaf=is_state) if is_state(each)])
    large = {id(each) for each in moments if is_live(each) and is_float(each.dtype) and each.nbytes > SMALL_VARIABLE}
    return {at for at, leaf in enumerate(jax.tree.leaves(tree)) if id(leaf) in large}


def _by_devices(arrays: Iterable[tuple[int, Any]]) -> Iterable[dict[int, Any]]:
    groups: dict[frozenset[Any], dict[int, Any]] = defaultdict(dict)
    for position, array in arrays:
        groups[frozenset(array.sharding.device_set)][position] = array
    return groups.values()


@jax.jit  # type: ignore[untyped-decorator]
def graphtrace_check(arrays: list[Any]) -> Any:
    return jnp.stack([jnp.tensordot(each, each, each.ndim, preferred_element_type=jnp.float32) for each in arrays])


@jax.jit  # type: ignore[untyped-decorator]
def graphtrace_copy(arrays: list[Any]) -> Any:
    return [jnp.copy(each) for each in arrays]


def not_finite(leaves: Sequence[Any]) -> dict[int, bool]:
    """Says, by the position of each leaf that holds a NaN or an infinity, whether it holds a NaN."""
    doubtful = [at for at, leaf in enumerate(leaves) if isinstance(leaf, float | np.floating | np.ndarray)]
    doubtful = [at for at in doubtful if is_float(np.asarray(leaves[at]).dtype)]
    # A sum of squares is much the cheapest test, but it may overflow where no value did.
    for group in _by_devices((at, leaf) for at, leaf in enumerate(leaves) if is_live(leaf) and is_float(leaf.dtype)):
        is_finite = np.isfinite(np.asarray(graphtrace_check(list(group.values()))))
        doubtful += [at for at, finite in zip(group, is_finite, strict=True) if not finite]
    library = {at: jnp if isinstance(leaves[at], jax.Array) else np for at in doubtful}
    return {at: bool(own.isnan(leaves[at]).any()) for at, own in library.items() if not own.isfinite(leaves[at]).all()}


def copies_of(arrays: Sequence[Any]) -> list[Any]:
    """Copies arrays, in one call for each set of devices."""
    copies: dict[int, Any] = {}
    for group in _by_devices(enumerate(arrays)):
        copies.update(zip(group, graphtrace_copy(list(group.values())), strict=True))
    return [copies[at] for at in range(len(arrays))]
