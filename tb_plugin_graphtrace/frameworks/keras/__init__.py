"""How the scopes of ops relate to the layers of a Keras config."""

import re
from collections.abc import Collection

from ...model.layers import LayerConfig
from ..base import Framework, LayerFinder, Wording

KEY = "keras"

_NUMBERED = re.compile(r"(.*)_\d+")


class Keras(Framework):
    wording = Wording(
        layers="Keras layers",
        layer_source="the Keras config",
        recording_code=(
            "from tb_plugin_graphtrace import capture\n"
            'model.fit(data, callbacks=[capture.GraphTraceCallback("logs/run1", steps=(10, 20))])'
        ),
    )

    def layer_finder(self, config: LayerConfig, outermost: Collection[str]) -> LayerFinder:
        paths, root = {layer.path for layer in config.layers}, config.layers[0].path
        # Some Keras versions number every scope, so that the trace's dense_1 is the config's dense.
        all_numbered = root not in outermost and f"{root}_1" in outermost

        def child(path: str, scope: str) -> str | None:
            spellings = [scope]
            if numbered := _NUMBERED.fullmatch(scope):
                spellings = [numbered[1], scope] if all_numbered else [scope, numbered[1]]
            children = (f"{path}/{spelling}" if path else spelling for spelling in spellings)
            return next((each for each in children if each in paths), None)

        # On JAX, and in the graph of TensorFlow 2.2 and 2.3, the model has no scope of its own.
        return lambda path, scope: child(path, scope) or (None if path else child(root, scope))


FRAMEWORK = Keras()
