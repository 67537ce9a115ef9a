"""Recording under TensorFlow."""

from collections.abc import Callable, Iterator, Mapping

import tensorflow as tf
from tensorboard.compat.proto.config_pb2 import RunMetadata

from ...formats import annotations
from ..backend import Backend
from ..call_sites import Script
from ..code import places_in_graphs
from ..files import Files
from ..patches import Patches
from ..problems import Problems
from ..profiler_lock import watch_lock
from ..recompiles import Recompiles
from ..settings import Setting
from ..sources import Place
from . import graphs, pipelines, settings, tf_internals


class TensorFlowBackend(Backend):
    def __init__(self) -> None:
        self.recompiles = recompiles = Recompiles()
        self._watcher = tf_internals.Watcher(on_first_call=lambda: settings.note_call(recompiles))
        self._patches = Patches()

    def files_for(self, logdir: str) -> Files:
        scheme, is_url, _ = logdir.partition("://")
        files: Files = tf.io.gfile if not is_url or scheme in tf.io.gfile.get_registered_schemes() else Files()
        return files

    def watch_compilation(self) -> None:
        self._watcher.collect_optimized_graphs()

    def pause(self) -> None:
        self._watcher.pause()

    def mark_pause(self) -> None:
        with tf.profiler.experimental.Trace(annotations.PAUSE_MARK):
            pass

    def watch_calls(self) -> None:
        self._watcher.collect_optimized_graphs()
        self._watcher.collect_calls()

    def stop_watching(self) -> None:
        self._watcher.stop()

    def graphs(self, problems: Problems) -> dict[str, RunMetadata]:
        return graphs.described_for_log(self._watcher.called_functions(), self._watcher.run_metadata, problems)

    def places(self, graphs: Mapping[str, RunMetadata], staging: str) -> Iterator[Place]:
        return places_in_graphs(graphs)

    def input_pipelines(self) -> list[list[dict[str, object]]]:
        return pipelines.live_pipelines()

    def settings(self, script: Script, pipelines: list[list[dict[str, object]]]) -> Iterator[Setting]:
        return settings.settings_of(script, pipelines)

    def start_profiler(self, folder: str) -> None:
        tf.profiler.experimental.start(folder)
        watch_lock(self._patches, tf_internals.profiler_module(), "_profiler_lock", self.give_way)

    def stop_profiler(self) -> None:
        self._patches.restore()
        tf.profiler.experimental.stop()

    def wait_for_devices(self) -> None:
        # The wait is an op, which would show in the profile. A CPU has finished when the call returns.
        on_cpu = all(device.device_type == "CPU" for device in tf.config.list_logical_devices())
        if not (on_cpu and tf.config.experimental.get_synchronous_execution()):
            tf.test.experimental.sync_devices()

    def begin_step(self, name: str, number: int) -> Callable[[bool], None]:
        marker = tf.profiler.experimental.Trace(name)

        def end(took_place: bool) -> None:
            if took_place:
                marker.set_metadata(step_num=number, _r=1)
            marker.__exit__(None, None, None)

        return end
