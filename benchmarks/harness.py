"""Runs commands and TensorBoards, and measures them. It reads /proc, so it needs Linux."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from tb_plugin_graphtrace.logdir.cache.disk import SIZE_VARIABLE


@dataclass(frozen=True)
class Setup:
    peer: str  # a Python with TensorBoard and the Profile plugin, and without GraphTrace
    tensorflow: str
    earlier: str  # a Python with GraphTrace as of commit 8dec1e6
    repeats: int

    def median(self, measure: Callable[[], dict[str, float]]) -> dict[str, float]:
        runs = [measure() for _ in range(self.repeats)]
        return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


class Result(NamedTuple):
    work: str
    ours: float
    unit: str
    against: str = ""
    theirs: float | None = None
    target: float | None = None  # the most that ours / theirs may be; with no `theirs`, that ours may be


# A child's peak memory starts at its parent's, so a small process stands between this one and the command.
_MEASURE_COMMAND = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def command_cost(*command: object) -> dict[str, float]:
    seconds, megabytes = subprocess.check_output([sys.executable, "-c", _MEASURE_COMMAND, *map(str, command)]).split()
    return {"s": float(seconds), "MB": float(megabytes)}


def megabytes_with_forks(*command: object) -> float:
    """The most that a command and its forks hold together, from cold. Looking slows it, so this run is not timed."""

    def held(process: int) -> int:
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text(), re.MULTILINE)
        return (int(own[1]) if own else 0) + sum(held(int(child)) for child in children)

    most, quiet = 0, subprocess.DEVNULL
    with disk_cache(), subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            with suppress(OSError):  # One has just ended.
                most = max(most, held(process.pid))
            time.sleep(0.02)
    return most * 1024 / 1e6


def ops_cost(logdir: Path, format: str = "json", python: str = sys.executable) -> dict[str, float]:
    """From cold files with default settings, so that it also fills an empty cache."""
    with disk_cache():
        cost = command_cost(*ops_command(logdir, format, python))
    if python == sys.executable and format == "json":  # Its rows are made on two cores.
        cost["MB"] = max(cost["MB"], megabytes_with_forks(*ops_command(logdir, format)))
    return cost


def ops_command(logdir: Path, format: str, python: str = sys.executable) -> list[object]:
    return [Path(python).with_name("graphtrace"), "ops", logdir, "--format", format]


@contextmanager
def disk_cache() -> Iterator[None]:
    """An empty cache, for all that is started within. Elsewhere there is none, so that no run profits from the last."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, XDG_CACHE_HOME=folder):
        del os.environ[SIZE_VARIABLE]
        yield


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@contextmanager
def linked_copies(logdir: Path, count: int = 1) -> Iterator[Path]:
    """The Profile plugin writes beside a profile, so it gets folders of its own, with hard links to the files."""
    with tempfile.TemporaryDirectory(dir=logdir.parent) as folder:
        for number in range(count):
            target = Path(folder, f"run{number:02}" if count > 1 else "")
            shutil.copytree(logdir, target, copy_function=os.link, dirs_exist_ok=True)
        yield Path(folder)


@dataclass(frozen=True)
class Server:
    url: str
    pid: int

    def get(self, path: str) -> Any:
        while True:
            with urllib.request.urlopen(self.url + path) as response:
                if response.status != 202:
                    return json.load(response)

    def ask(self, route: str, **query: str) -> Any:
        answer = self.get(f"data/plugin/graphtrace/internal/{route}?{urllib.parse.urlencode(query)}")
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


@contextmanager
def tensorboard(logdir: Path, python: str = sys.executable) -> Iterator[Server]:
    """TensorBoard's own loader is a separate process by default, so the server's figures are the plugins'."""
    command = [python, "-m", "tensorboard.main", "--logdir", str(logdir), "--host=127.0.0.1", "--port=0"]
    with (
        tempfile.NamedTemporaryFile("r") as log,
        open(log.name, "w") as output,
        subprocess.Popen(command, stderr=output, cwd=Path(log.name).parent) as process,
    ):
        try:
            while not (started := re.search(r"TensorBoard \S+ at (http://\S+) ", Path(log.name).read_text())):
                if process.poll() is not None:
                    raise RuntimeError(f"TensorBoard did not start: {log.read()}")
                time.sleep(0.005)
            yield Server(started[1], process.pid)
        finally:
            process.terminate()
