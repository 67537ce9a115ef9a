"""Every number per op. One declaration here puts a number into all tables, pictures and files."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..model.columns import Floats, Ints
from ..model.measures import Measure
from ..model.timing import Stats
from .study import Study
from .tensors import output_bytes


class Declared(NamedTuple):
    measure: Measure
    # Gives one value per row of the report, over the chosen steps; NaN where it is unknown.
    compute: Callable[[Study, Stats], Floats | Ints]


# Tables show them in this order.
MEASURES = [
    Declared(
        Measure("mean_us", "Per step", "Mean time per step", "us", total="sum"),
        lambda study, stats: stats.mean_us,
    ),
    Declared(
        Measure(
            "host_mean_us",
            "Host",
            "Mean host time per step, apart from device time",
            "us",
            total="sum",
            needs_device=True,
        ),
        lambda study, stats: stats.host_us / max(len(stats.steps), 1),
    ),
    Declared(
        Measure("median_us", "Median", "Median time per step", "us", total=None),
        lambda study, stats: stats.median_us,
    ),
    Declared(
        Measure("spread_us", "Spread", "Interquartile range of the time per step", "us", total=None),
        lambda study, stats: stats.spread_us,
    ),
    Declared(
        Measure("count", "Runs", "Runs in the chosen steps", "count", total=None),
        lambda study, stats: stats.count,
    ),
    Declared(
        Measure("output_bytes", "Output", "Measured size of its outputs", "bytes", total="sum", colours=True),
        lambda study, stats: output_bytes(study),
    ),
    Declared(
        Measure("host_us", "Host sum", "Host time in all chosen steps", "us", "sum", column=False, needs_device=True),
        lambda study, stats: stats.host_us,
    ),
    Declared(
        Measure("device_us", "Sum", "Device time in all chosen steps", "us", "sum", column=False, needs_device=True),
        lambda study, stats: stats.device_us,
    ),
]


def measure_values(study: Study, stats: Stats) -> dict[Measure, Floats]:
    return {measure: np.asarray(compute(study, stats), np.float64) for measure, compute in MEASURES}


def telling_values(study: Study, stats: Stats) -> dict[Measure, Floats]:
    """Only the measures that these logs can fill, so that a screen stays calm."""
    timing = study.report.timing
    has_device = timing is not None and timing.side == "device"
    return {
        measure: values
        for measure, values in measure_values(study, stats).items()
        if (has_device or not measure.needs_device) and np.nan_to_num(values).any()
    }
