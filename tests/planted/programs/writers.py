"""The ways to record a custom loop. Each yields a function from a step's number to a context for that step."""

from contextlib import contextmanager, nullcontext

from plants import FIRST

from tb_plugin_graphtrace import capture


@contextmanager
def captured(logs, last):
    with capture.trace(logs, (FIRST, last)) as trace:
        yield lambda number: trace.step()


@contextmanager
def profiled(start, stop, last, marker=lambda number: nullcontext()):
    @contextmanager
    def step(number):
        if number == FIRST:
            start()
        with marker(number):
            yield
        if number == last:
            stop()

    yield step
