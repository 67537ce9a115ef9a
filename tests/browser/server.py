"""A real TensorBoard, started as a user would start it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

_START_SECONDS = 120


def copy_logs(logdir: Path, *cases: Path) -> Path:
    """The Profile plugin writes beside a profile, so only copies are ever served."""
    logdir.mkdir(parents=True, exist_ok=True)
    for case in cases:
        shutil.copytree(case, logdir / case.name)
    return logdir


def _pass_on(lines: Iterable[str]) -> None:
    """Unread, the pipe would fill and stall TensorBoard. Passed on, its tracebacks show beside a failure."""
    for line in lines:
        os.write(2, line.encode())


@contextmanager
def tensorboard(*flags: str | Path, env: dict[str, str] | None = None) -> Iterator[str]:
    """Yields its URL. It runs in an empty folder, so that it finds the installed package and not the checkout."""
    command = [sys.executable, "-m", "tensorboard.main", "--host=127.0.0.1", "--port=0", *map(str, flags)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.PIPE, text=True) as process,
    ):
        assert process.stderr
        watchdog = threading.Timer(_START_SECONDS, process.kill)
        watchdog.start()
        drain = threading.Thread(target=_pass_on, args=(process.stderr,), daemon=True)
        try:
            said = ""
            while not (started := re.search(r"TensorBoard \S+ at (http://\S+)", said)):
                line = process.stderr.readline()
                assert line, f"TensorBoard did not start:\n{said}"
                said += line
            watchdog.cancel()
            drain.start()
            yield started[1]
        finally:
            watchdog.cancel()
            process.terminate()
            if drain.is_alive():
                drain.join()
