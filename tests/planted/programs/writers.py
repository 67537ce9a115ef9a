"""The ways to record a custom loop. Each yields a function from a step's number to a context for that step."""

from contextlib import contextmanager, nullcontext

from plants import FIRST, LAST

from tb_plugin_graphtrace import capture


@contextmanager
def captured(logs):
    with capture.trace(logs, (FIRST, LAST)) as trace:
        yield lambda number: trace.step()


@contextmanager
def profiled(start, stop, marker=lambda number: nullcontext()):
    @contextmanager
    def step(number):
        if number == FIRST:
            start()
        with marker(number):
            yield
        if number == LAST:
            stop()

    yield step
