"""Names the slow work that is under way, for whoever waits at a terminal or in the tab."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]  # is told a stage, and the fraction that is done if that is known
_listener: ContextVar[Listener] = ContextVar("listener", default=lambda _text, _fraction: None)
_stage = ContextVar("stage", default="")


@contextlib.contextmanager
def hearing_stages(listener: Listener) -> Iterator[None]:
    """Tells a listener of each stage that this thread enters or returns to. The empty one means none."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def advance(text: str, fraction: float | None = None) -> None:
    """Says what this thread is doing. Where a fraction is given, the listener may raise to stop the work."""
    _listener.get()(text, fraction)


@contextlib.contextmanager
def stage(text: str) -> Iterator[None]:
    """Marks a block, or as a decorator a function, that takes seconds on large logs."""
    token = _stage.set(text)
    advance(text)
    try:
        yield
    finally:
        _stage.reset(token)
        advance(_stage.get())
