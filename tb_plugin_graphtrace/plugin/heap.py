"""Hands freed memory back to the system.

glibc gives each thread its own heap and keeps what is freed there, so reports that left the cache would still count.
"""

import contextlib
import ctypes
import sys


def release_freed_memory() -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError, AttributeError):  # Other C libraries have no such call.
            ctypes.CDLL(None).malloc_trim(0)
