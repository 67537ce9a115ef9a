"""Stands in for a copy of the weights in every step: one copy now and then, and the calls that were made since.

It is for calls on a CPU that have no side effect. There a copy is slow, and a call gives the same numbers each time.
"""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

# Less than this is copied in every step, which is then no slower.
SMALL_STATE = 1 << 22
# An optimizer's moments are twice the weights, which follow them within a call if they turn NaN. So those over this
# many bytes are looked at only in one call of so many.
SMALL_VARIABLE, RARELY = 1 << 14, 32
_MOST_CALLS, _MOST_SECONDS = 128, 5
_DRIFTED = (
    "The weights before this call were computed again from an earlier copy, and the losses on the way came out "
    "otherwise. So these values may differ from the call's own."
)
_numbers = itertools.count()


class Deferred(NamedTuple):
    """Stands for a tensor that making a call again would give."""

    call: "PastCall"
    position: int


class PastCall:
    """A call that `run` makes again, given `inputs` with a tensor in place of each `Deferred`.

    `size` is the bytes that only this call keeps alive.
    """

    def __init__(self, run: Callable[[list[Any]], Sequence[Any]], inputs: Sequence[Any], size: int) -> None:
        self.run, self.inputs, self.number = run, inputs, next(_numbers)
        self.scalars: dict[int, Any] = {}  # its real losses and the like, by position, to check a second run by
        self.earlier = {each.call for each in inputs if type(each) is Deferred}
        self._calls: int = 1 + max((each._calls for each in self.earlier), default=0)
        self._size: int = size + max((each._size for each in self.earlier), default=0)
        self._since: float = min((each._since for each in self.earlier), default=time.monotonic())

    def is_better_than_copy(self, state_size: int) -> bool:
        """Whether going back over the calls is still brief, and their batches take less room than the state."""
        is_brief = self._calls < _MOST_CALLS and time.monotonic() - self._since < _MOST_SECONDS
        return is_brief and max(self._size, SMALL_STATE) <= state_size


def computed(groups: Sequence[Sequence[Any]], notes: list[str]) -> list[list[Any]]:
    """Gives the same lists, with its tensor in place of each `Deferred`. Each past call is made once."""
    wanted = [each for group in groups for each in group if type(each) is Deferred]
    calls = list({each.call for each in wanted})
    for call in calls:
        calls += call.earlier.difference(calls)
    uses = Counter([*wanted, *(each for call in calls for each in call.inputs if type(each) is Deferred)])
    tensors: dict[Deferred, Any] = {}

    def tensor_for(each: Any) -> Any:
        if type(each) is not Deferred:
            return each
        uses[each] -= 1
        return tensors[each] if uses[each] else tensors.pop(each)

    for call in sorted(calls, key=lambda each: each.number):
        outputs = call.run([tensor_for(each) for each in call.inputs])
        tensors |= {key: each for at, each in enumerate(outputs) if uses[key := Deferred(call, at)]}
        if not all(_are_close(real, outputs[at]) for at, real in call.scalars.items()):
            notes.append(_DRIFTED)
    return [[tensor_for(each) for each in group] for group in groups]


def _are_close(real: Any, again: Any) -> bool:
    return bool(np.allclose(np.asarray(real).astype(float), np.asarray(again).astype(float), 1e-4, equal_nan=True))
