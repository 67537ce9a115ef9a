"""Measures how long a DataLoader's workers take over a batch. While they keep up, no trace shows that.

A worker that is forked notes its mean in memory that it shares with the script. One that is spawned notes nothing.
"""

import functools
import mmap
import os
import statistics
import struct
import time
from collections.abc import Callable
from typing import Any

from torch.utils.data import get_worker_info
from torch.utils.data._utils import fetch

from ..patches import Patches

# A worker's seed, which is its iterator's plus its number, and its seconds for a batch.
_ENTRY = struct.Struct("Qd")
_ENTRIES = 1024


@functools.cache
def time_workers() -> mmap.mmap:
    """Times those that start from now on."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_in_child)
    return mmap.mmap(-1, _ENTRIES * _ENTRY.size)


def seconds_per_batch(iterator: Any) -> float | None:
    """Gives the mean of one iterator's workers, if any has made two batches."""
    seeds = range(iterator._base_seed, iterator._base_seed + iterator._num_workers)
    entries = (_ENTRY.unpack_from(time_workers(), _place_of(seed)) for seed in seeds)
    means = [seconds for seed, seconds in entries if seed in seeds and seconds]
    return statistics.fmean(means) if means else None


def _place_of(seed: int) -> int:
    return seed % _ENTRIES * _ENTRY.size


def _in_child() -> None:
    count, seconds = 0, 0.0

    def timed(fetch_batch: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        nonlocal count, seconds
        began = time.perf_counter()
        batch = fetch_batch(*arguments, **keywords)
        if count and (worker := get_worker_info()) is not None:  # The first batch also opens files and warms caches.
            seconds += time.perf_counter() - began
            _ENTRY.pack_into(time_workers(), _place_of(worker.seed), worker.seed, seconds / count)
        count += 1
        return batch

    for fetcher in (fetch._MapDatasetFetcher, fetch._IterableDatasetFetcher):
        Patches().wrap(fetcher, "fetch", timed)
