"""Writes a recording as a standard event file and profile directory."""

import json
import os
import posixpath
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import fsspec
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.types_pb2 import DT_STRING

from ..formats import annotations
from ..formats.event_files import event_file_bytes, event_file_name
from .problems import Problems


class Files(Protocol):
    """The part of tf.io.gfile that we use."""

    def exists(self, path: str) -> bool: ...

    def makedirs(self, path: str) -> None: ...

    def copy(self, source: str, destination: str) -> None: ...


class FsspecFiles:
    def exists(self, path: str) -> bool:
        system, place = fsspec.core.url_to_fs(path)
        return bool(system.exists(place))

    def makedirs(self, path: str) -> None:
        system, place = fsspec.core.url_to_fs(path)
        system.makedirs(place, exist_ok=True)

    def copy(self, source: str, destination: str) -> None:
        system, place = fsspec.core.url_to_fs(destination)
        system.put_file(source, place)


def graph_events(graphs: Mapping[str, RunMetadata], step: int) -> list[Event]:
    """Tagged summaries, as tf.summary.trace_export writes. A run has room for only one untagged graph."""
    return [
        _summary("graph_run_metadata_graph", function.removeprefix("__inference_"), graph.SerializeToString(), step)
        for function, graph in graphs.items()
    ]


def keras_events(model: Any, problems: Problems) -> list[Event]:
    """The layer config, for the models that the TensorBoard callback writes it for."""
    if type(model).__name__ in ("Functional", "Sequential") and hasattr(model, "to_json"):
        with problems.attempt("record the Keras layer config"):
            return [_summary("graph_keras_model", "keras", model.to_json().encode(), 0)]
    return []


def pipeline_events(pipelines: list[list[dict[str, object]]], step: int) -> list[Event]:
    content = json.dumps({"pipelines": pipelines}).encode()
    return [_summary(annotations.PIPELINES_PLUGIN, "input_functions", content, step)] if pipelines else []


def code_event(record: bytes, step: int, profile: str = "") -> Event:
    """The tag names the profile that it belongs to, since a run may hold several."""
    return _summary(annotations.CODE_PLUGIN, f"source_lines/{profile}".removesuffix("/"), record, step)


def stage_events(events: list[Event], staging: str) -> Path:
    """Also with no events: older Profile plugins look for profiles only beside an event file."""
    staged = Path(staging, event_file_name(f"{uuid.uuid4().hex[:8]}.graphtrace"))
    staged.write_bytes(event_file_bytes(events))
    return staged


def write_events(files: Files, logdir: str, staged: Path) -> None:
    files.makedirs(logdir)
    files.copy(os.fspath(staged), posixpath.join(logdir, staged.name))


def _loose_files(staging: str) -> list[Path]:
    """PyTorch's, which go beside the event file under names of their own. The profile comes last."""
    return sorted(Path(staging).glob("*.json.gz"))


def _staged_profile(staging: str) -> list[Path]:
    staged = [file for file in Path(staging).glob("plugins/profile/*/*") if file.is_file()] or _loose_files(staging)
    if not staged:
        raise FileNotFoundError("the profiler wrote nothing")
    return staged


def profile_name(files: Files, logdir: str, staging: str) -> str:
    """The profiler names its folder by the second, so it would overwrite a profile that ended in the same one."""
    if loose := _loose_files(staging):
        return loose[-1].name
    name = first_choice = f"{_staged_profile(staging)[0].parent.name}_graphtrace"
    count = 1
    while files.exists(posixpath.join(logdir, "plugins", "profile", name)):
        count += 1
        name = f"{first_choice}_{count}"
    return name


def write_profile(files: Files, logdir: str, staging: str) -> None:
    folder = posixpath.join(logdir, "plugins", "profile", profile_name(files, logdir, staging))
    folder = logdir if _loose_files(staging) else folder
    files.makedirs(folder)
    for file in _staged_profile(staging):
        files.copy(os.fspath(file), posixpath.join(folder, file.name))


def _summary(plugin: str, tag: str, content: bytes, step: int) -> Event:
    event = Event(wall_time=time.time(), step=step)
    value = event.summary.value.add(tag=tag)
    value.metadata.plugin_data.plugin_name = plugin
    value.metadata.plugin_data.content = b"1"  # The only version that the Graphs tab reads.
    value.tensor.dtype = DT_STRING
    value.tensor.string_val.append(content)
    return event
