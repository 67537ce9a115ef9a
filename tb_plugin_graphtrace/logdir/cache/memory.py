"""A cache bounded in bytes, which builds each value once however many threads ask for it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Abandoned(BaseException):
    """Stops a build that its caller no longer wants. It is no Exception, so that nothing takes it for a bad file."""


class Cache:
    def __init__(self, limit_bytes: int) -> None:
        self._limit = limit_bytes
        self._lock = threading.Lock()
        self._values: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._building: dict[Hashable, Future[Any]] = {}
        self.used_bytes = 0

    def get(self, key: Hashable, build: Callable[[], T], size: Callable[[T], int | None]) -> T:
        """Gives the value of a key, built if need be. One whose `size` is None is not kept."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                value: T = self._values[key][0]
                return value
            pending = self._building.get(key)
            if pending is None:
                self._building[key] = Future()
        if pending is not None:
            if isinstance(pending.exception(), Abandoned):
                return self.get(key, build, size)
            value = pending.result()
            return value
        try:
            value = build()
            if (room := size(value)) is not None:
                self._keep(key, value, room)
        except BaseException as error:
            # A new one, since a traceback would keep all that was read in memory.
            self._finish(key).set_exception(Abandoned() if isinstance(error, Abandoned) else error)
            raise
        self._finish(key).set_result(value)
        return value

    def kept(self, key: Hashable) -> Any:
        """The value of a key, or None if it would have to be built."""
        with self._lock:
            if key not in self._values:
                return None
            self._values.move_to_end(key)
            return self._values[key][0]

    def _finish(self, key: Hashable) -> Future[Any]:
        with self._lock:
            return self._building.pop(key)

    def _keep(self, key: Hashable, value: Any, size: int) -> None:
        """Adds a value, which stays even if it alone is over the limit, since someone is looking at it."""
        with self._lock:
            self._values[key] = value, size
            self.used_bytes += size
            while self.used_bytes > self._limit and len(self._values) > 1:
                self.used_bytes -= self._values.popitem(last=False)[1][1]
