"""The first allocation that failed."""

from typing import NamedTuple

import numpy as np

from ...model.tensors import known_sum, size_in_bytes
from ...model.units import microseconds
from ..study import Study, remembered
from ..tensors import outputs_of
from .measured import allocators


class Failure(NamedTuple):
    time: int
    waited_us: float
    row: int  # -1 if it was in no op
    output_bytes: int | None  # of that op
    in_use: int | None
    reserved: int | None
    requested: int | None


@remembered
def first_failure(study: Study) -> Failure | None:
    timing = study.report.timing
    if timing is None or not len(events := timing.trace.facts.failed_allocations(timing.trace)):
        return None
    trace = timing.trace
    event = around = int(events[trace.start[events].argmin()])
    row, time = -1, int(trace.start[event])
    while row < 0 and (around := int(timing.parent[around])) >= 0:
        kernels = np.flatnonzero(timing.kernels.event == around)
        row = int(timing.rows_of(kernels[0])) if kernels.size else -1
    sizes = [size_in_bytes(each.dtype, each.dims) for each in outputs_of(study, row)] if row >= 0 else []
    allocator = next(iter(allocators(study)), None)
    last = -1 if allocator is None else int(np.searchsorted(allocator.time, time, "right")) - 1
    reserved = None if allocator is None else allocator.reserved
    return Failure(
        time=time,
        waited_us=microseconds(trace.duration[event]),
        row=row,
        output_bytes=known_sum(sizes) or None,
        in_use=int(allocator.in_use[last]) if allocator and last >= 0 else None,
        reserved=int(reserved[last]) if reserved is not None and last >= 0 else None,
        requested=trace.facts.failed_request(),
    )
