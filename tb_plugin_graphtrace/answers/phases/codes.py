"""Phases as the numbers of a column."""

from typing import get_args

import numpy as np

from ...model.columns import Ints, Mask
from ...model.ops import Phase

PHASES: tuple[Phase, ...] = get_args(Phase)
FORWARD, BACKWARD, OPTIMIZER, INPUT, OTHER = range(len(PHASES))
UNKNOWN = -1


def first_that_holds(*rules: tuple[Mask, int]) -> Ints:
    return np.select([mask for mask, _ in rules], [phase for _, phase in rules], UNKNOWN)
