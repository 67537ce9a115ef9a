"""Gathers the calls whose values were recorded, and writes them as `formats/values.py` describes."""

import json
import posixpath
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...formats import annotations
from ...formats.records import frame
from ...formats.values import file_name
from .. import backend, code, logs
from ..files import Files
from ..problems import Problems
from ..sources import Place, Stack, innermost_of_user, running_stack
from .op_list import OpList
from .options import Options
from .readings import Readings, tensor_name


class ValueLog:
    """The log of a run's values. `model` is a Keras model, or anything else."""

    def __init__(self, options: Options, framework: str, model: Any = None) -> None:
        self.calls: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self.obstacle = ""  # why the call could not run again, and what to do
        self.whole: dict[str, NDArray[Any]] = {}  # what the user asked to keep
        self.kept_in: str | None = None  # where that was written
        self._options, self._framework, self._model = options, framework, model
        self._graphs: list[bytes] = []
        self._places: set[Place] = set()

    def add(
        self,
        graph: bytes,
        stacks: Iterable[Stack],
        readings: Readings,
        names: Mapping[Any, str],
        call: dict[str, Any],
    ) -> None:
        """`names` holds those of the ops that the readings know by something else."""
        if graph not in self._graphs:
            self._graphs.append(graph)
        self._places.update(filter(None, map(innermost_of_user, stacks)))
        self.calls.append({"graph": self._graphs.index(graph), **call, "readings": readings.finish()})
        if not call["well"]:
            self.whole = readings.inputs | self.whole
            for (op, port), array in readings.whole.items():
                self.whole[f"tensors/{tensor_name(names.get(op, str(op)), port)}"] = array

    def add_ops(self, ops: OpList, number: int | None, well: bool = False) -> None:
        harmed = [[each.op, each.port] for each in ops.harmed]
        call = {"returned": ops.returned, "harmed": harmed, "number": number, "well": well}
        self.add(
            ops.encoded(), ops.stacks.all, ops.readings, {op: each["name"] for op, each in enumerate(ops.ops)}, call
        )

    def stage(self, folder: str, problems: Problems) -> Path:
        header = {"format": annotations.FORMAT_VERSION, "notes": list(dict.fromkeys(self.notes)), "calls": self.calls}
        with problems.attempt("record the source lines"):
            record = code.code_record(self._model, self._places, self._options.store_source, running_stack())
            header["code"] = json.loads(record)
        records = (json.dumps(header, separators=(",", ":"), allow_nan=False).encode(), *self._graphs)
        staged = Path(folder, file_name())
        staged.write_bytes(b"".join(map(frame, records)))
        return staged

    def write(self, problems: Problems, staged: Path | None = None) -> bool:
        """Whether it could. `staged` is what `stage` gave, if it has been called."""
        logdir, staging = self._options.logdir, tempfile.mkdtemp(prefix="graphtrace-")
        with problems.attempt(f"write the values, so they stay in {staging}"):
            staged = Path(shutil.copy(staged, staging)) if staged else self.stage(staging, problems)
            files = backend.load("tensorflow").files_for(logdir) if self._framework == "tensorflow" else Files()
            logs.write_events(files, logdir, staged)
            if events := logs.keras_events(self._model, problems):
                logs.write_events(files, logdir, logs.stage_events(events, staging))
            if self.whole:
                kept = staged.with_suffix(".npz")
                np.savez(kept, **{name: _loadable(array) for name, array in self.whole.items()})
                logs.write_events(files, logdir, kept)
                self.kept_in = posixpath.join(logdir, kept.name)
            shutil.rmtree(staging)
            return True
        return False


def _loadable(array: NDArray[Any]) -> Any:
    """NumPy cannot load bfloat16 and its like. Each of their values is exactly a float32."""
    return array if array.dtype.isbuiltin == 1 else array.astype(np.float32)
