"""Every command and every route of the tab, at a usual size and at ten times that.

Each runs in a fork of this process, with an empty cache on disk but for the report, and counts its own CPU time and the
memory that it adds. So neither the imports nor the reading of the files can hide what grows too fast.
"""

import contextlib
import functools
import os
import pickle
import re
import resource
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import workloads
from harness import Result, Setup, disk_cache
from werkzeug import Request

from tb_plugin_graphtrace import cli, load, results  # noqa: F401  Importing the results imports every question.
from tb_plugin_graphtrace.plugin.routes import Routes
from tb_plugin_graphtrace.questions import QUESTIONS
from tb_plugin_graphtrace.views.encoding import PACKED_TYPE

Cost = dict[str, float]
# Less than this is noise, and counts as this much.
_LEAST = {"s": 0.05, "MB": 10}
# Ten times the work, sorted, on a machine whose speed varies by twice. What is quadratic gives a hundred.
_MOST_GROWTH = 25
_ROUTE_ARGUMENTS = {"step": "1", "file": "0", "op": "1", "of": "op", "name": "1,2,3", "names": "flops,gain_us"}


def families(python: str) -> dict[str, Callable[[int], Path]]:
    """By what grows, the logs for a factor of 1 or 10."""
    recorded = functools.partial(workloads.recorded, python)
    return {
        "ops": lambda factor: workloads.nested(15_000 * factor, 3),
        "steps": lambda factor: workloads.nested(50, 2000 * factor),
        "threads": lambda factor: workloads.nested(900 * factor, 20, threads=30 * factor),
        "hosts": lambda factor: workloads.many_hosts(4 * factor),
        "runs": lambda factor: workloads.many_runs(30 * factor),
        "GPU streams": lambda factor: workloads.gpu_trace(500 * factor, 10, streams=4 * factor),
        "GPU steps": lambda factor: workloads.gpu_trace(100, 100 * factor, streams=2),
        "PyTorch's layers": lambda factor: recorded("pytorch", 30 * factor, 5),
        "PyTorch's steps": lambda factor: recorded("pytorch", 4, 200 * factor),
        "PyTorch's values": lambda factor: recorded("pytorch", 30 * factor, 0),
        "TensorFlow's layers": lambda factor: recorded("tensorflow", 100 * factor, 5),
        "TensorFlow's steps": lambda factor: recorded("tensorflow", 4, 500 * factor),
        "JAX's layers": lambda factor: recorded("jax", 50 * factor, 5),
        "JAX's steps": lambda factor: recorded("jax", 4, 500 * factor),
    }


def _in_fork(work: Callable[[], object]) -> tuple[Cost, object]:
    """Gives what some work costs, and its result."""

    def used() -> Cost:
        peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
        seconds = (resource.getrusage(whose).ru_utime for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return {"s": sum(seconds), "MB": peak}

    with tempfile.TemporaryFile() as answer:
        if not (process := os.fork()):
            try:
                before, result = used(), work()
                pickle.dump(({unit: value - before[unit] for unit, value in used().items()}, result), answer)
                answer.flush()
            except Exception:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(0)
        os.waitpid(process, 0)
        answer.seek(0)
        return pickle.load(answer)


def _run(*arguments: object) -> bool:
    """Gives whether it answered. Some logs lack what a command needs."""
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
        sys.argv[1:] = map(str, arguments)
        return cli.main() != 2


def _commands(logs: Path, op: str, folder: str) -> Iterator[list[object]]:
    needs = {"explain": [op], "what_if": ["--scale", f"{re.escape(op)}=0.5"], "diff": [logs]}
    for question in QUESTIONS:
        for format in ("table", "json"):
            yield [question.replace("_", "-"), logs, *needs.get(question, ()), "--format", format]
    yield ["ops", logs, "--format", "csv"]
    yield ["ops", logs, "--by", "kernel"]
    for to in ("html", "perfetto", "tfevents"):
        yield ["export", logs, "-o", Path(folder, to), "--to", to]


def _ask(routes: Routes, route: str, arguments: dict[str, str]) -> bool:
    request = Request.from_values(query_string=arguments, headers={"Accept": PACKED_TYPE})
    while (response := routes.answer(request, route)).status_code == 202:
        pass
    return not response.get_data().startswith(b'{"error"')


@contextlib.contextmanager
def _cache_restored() -> Iterator[None]:
    cache = Path(os.environ["XDG_CACHE_HOME"])
    kept = set(cache.rglob("*.entry"))
    yield
    for entry in set(cache.rglob("*.entry")) - kept:
        entry.unlink()


def costs_on(logs: Path) -> dict[str, Cost]:
    def read() -> tuple[str, str]:
        report = load(logs)
        return report.run, report._subject.study.report.rows.name[1]

    def costs_of(works: Iterable[tuple[str, Callable[[], bool]]]) -> Iterator[tuple[str, Cost]]:
        for name, work in works:
            with _cache_restored():
                cost, has_answered = _in_fork(work)
            if has_answered:
                yield name, cost

    def of_routes() -> dict[str, Cost]:
        routes = Routes({"": str(logs)}, has_profile_plugin=False)
        ask = functools.partial(_ask, routes, arguments=_ROUTE_ARGUMENTS | {"run": run, "before_run": run})
        with _cache_restored():
            ask("step_bars")
        names = routes._handlers.keys() - {"export"}  # The command exports the same.
        return dict(costs_of((f"route {name}", functools.partial(ask, name)) for name in names))

    with disk_cache(), tempfile.TemporaryDirectory() as folder:
        reading, (run, op) = _in_fork(read)
        commands = (
            (f"{each[0]} {each[-2]} {each[-1]}", functools.partial(_run, *each)) for each in _commands(logs, op, folder)
        )
        return {"reading": reading, **dict(costs_of(commands)), **_in_fork(of_routes)[1]}


def cliffs(setup: Setup) -> Iterator[Result]:
    """Gives, for each thing that grows, the work whose time grew most and the work whose memory did."""
    for family, logs in families(setup.tensorflow).items():
        small, large = costs_on(logs(1)), costs_on(logs(10))
        for unit, least in _LEAST.items():
            before = {work: max(small[work][unit], least) for work in small.keys() & large.keys()}
            _, work = max((large[work][unit] / before[work], work) for work in before)
            title = f"Ten times {family}, the steepest of the {len(before)} that answer: {work}"
            yield Result(title, large[work][unit], unit, "a tenth", before[work], _MOST_GROWTH)
