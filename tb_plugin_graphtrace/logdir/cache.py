"""A cache bounded in bytes, which builds each value once however many threads ask for it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Cache:
    def __init__(self, limit_bytes: int) -> None:
        self._limit = limit_bytes
        self._lock = threading.Lock()
        self._values: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._building: dict[Hashable, Future[Any]] = {}
        self.used_bytes = 0

    def get(self, key: Hashable, build: Callable[[], T], size: Callable[[T], int]) -> T:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                value: T = self._values[key][0]
                return value
            pending = self._building.get(key)
            if pending is None:
                result = self._building[key] = Future()
        if pending is not None:
            value = pending.result()
            return value
        try:
            value = build()
            self._keep(key, value, size(value))
            result.set_result(value)
        except BaseException as error:
            result.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._building[key]
        return value

    def _keep(self, key: Hashable, value: Any, size: int) -> None:
        """The newest value stays even if it alone is over the limit, since someone is looking at it."""
        with self._lock:
            self._values[key] = value, size
            self.used_bytes += size
            while self.used_bytes > self._limit and len(self._values) > 1:
                self.used_bytes -= self._values.popitem(last=False)[1][1]
