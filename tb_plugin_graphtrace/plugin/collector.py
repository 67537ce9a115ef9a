"""Pauses Python's cycle collector while we build a great many objects that all stay alive.

Left on, it scans them again and again, which doubles the time to read a large graph.
"""

import contextlib
import gc
import threading
from collections.abc import Iterator

_lock = threading.Lock()


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Whoever turned it off turns it back on, so that overlapping work cannot keep it off for good."""
    with _lock:
        was_on = gc.isenabled()
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            if not gc.get_freeze_count():
                # This moves the new objects to the oldest generation, which spares two scans on their way there.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
