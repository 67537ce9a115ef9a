"""What users vary, and the combinations of it that are recorded.

To add an axis, give `Case` a field with a default, act on it in programs/, and add a block to `CROSS`.
"""

import dataclasses
import importlib.util
import itertools
import os
import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    # keras2, keras3, keras_on_jax, tf_loop, jax_loop or torch_loop.
    program: str
    # capture; stock, the TensorBoard callback or a profiler with step markers; or unmarked, a profiler alone.
    writer: str
    # What is slow, besides one op of the model: python, between steps; callback, or first_callback to list it before
    # the writer's; or a stage of the input, which is map, parallel_map or generator.
    slow: str | None = None
    prefetch: bool = False
    # Where a custom loop takes its batch, if not between steps: in_step, or in_graph for inside the tf.function.
    fetch: str | None = None
    # validation, checkpoint, two_functions, four_batches (in a step) or mirrored.
    twist: str | None = None

    @property
    def id(self):
        fetch = self.fetch and f"fetch_{self.fetch}"
        words = self.program, self.writer, self.slow, self.prefetch and "prefetch", fetch, self.twist
        return "-".join(filter(None, words))

    @property
    def has_slow_input(self):
        return self.slow in SLOW_INPUTS


def cross(**axes):
    return [Case(**dict(zip(axes, values, strict=True))) for values in itertools.product(*axes.values())]


SLOW_INPUTS = ["map", "parallel_map", "generator"]
KERAS = ["keras2", "keras3"]
TENSORFLOW = [*KERAS, "tf_loop"]
MARKED = ["capture", "stock"]
EVERY_WRITER = [*MARKED, "unmarked"]
# Before Python 3.12, the TensorBoard callback refuses to profile JAX.
KERAS_ON_JAX_WRITERS = ["capture", "unmarked"]

CROSS = [
    # The model is all that is slow.
    *cross(program=TENSORFLOW, writer=MARKED, twist=[None, "validation", "checkpoint", "four_batches", "mirrored"]),
    *cross(program=["tf_loop"], writer=["unmarked"], twist=[None, "validation", "checkpoint", "four_batches"]),
    *cross(program=["tf_loop"], writer=EVERY_WRITER, twist=["two_functions"]),
    *cross(program=["jax_loop"], writer=EVERY_WRITER, twist=[None, "validation", "two_functions"]),
    *cross(program=["keras_on_jax"], writer=KERAS_ON_JAX_WRITERS, twist=[None, "validation", "four_batches"]),
    # Time passes between steps.
    *cross(program=KERAS, writer=MARKED, slow=["callback"]),
    *cross(program=["keras3"], writer=["stock"], slow=["first_callback"]),
    *cross(program=["keras_on_jax"], writer=KERAS_ON_JAX_WRITERS, slow=["callback"]),
    *cross(program=["tf_loop", "jax_loop"], writer=EVERY_WRITER, slow=["python"]),
    # The input is slow. JAX's profiler does not see tf.data.
    *cross(program=TENSORFLOW, writer=["capture"], slow=SLOW_INPUTS, prefetch=[False, True]),
    *cross(program=KERAS, writer=["stock"], slow=["map", "generator"], prefetch=[True]),
    *cross(program=["tf_loop"], writer=["stock", "unmarked"], slow=["map"], fetch=[None, "in_graph"]),
    *cross(
        program=["tf_loop"], writer=["capture"], slow=["map"], prefetch=[False, True], fetch=["in_step", "in_graph"]
    ),
    *cross(
        program=TENSORFLOW,
        writer=["capture"],
        slow=["map"],
        prefetch=[True],
        twist=["validation", "four_batches", "mirrored"],
    ),
]

# A stock marker lasts until the next step, so nothing is between two. test_pytorch.py has the slow inputs.
PYTORCH = [
    *cross(program=["torch_loop"], writer=EVERY_WRITER, twist=[None, "validation"]),
    *cross(program=["torch_loop"], writer=["capture", "unmarked"], slow=["python"]),
]


def sample(cases, seed):
    """Some of the cases, among which every value of every axis appears."""
    chosen, seen = [], set()
    for case in random.Random(seed).sample(cases, len(cases)):
        values = set(dataclasses.asdict(case).items())
        if not values <= seen:
            chosen.append(case)
            seen |= values
    return sorted(chosen, key=cases.index)


def chosen(cases):
    return cases if os.environ.get("PLANTED_CROSS") == "whole" else sample(cases, os.environ.get("PLANTED_SEED", "0"))


CHOSEN = chosen(CROSS) + (chosen(PYTORCH) if importlib.util.find_spec("torch") else [])
