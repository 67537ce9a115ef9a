"""How the names of ops relate to the layers of a Keras config."""

import re
from collections.abc import Iterable

from ..model.layers import LayerConfig
from .base import Framework, InLayer, LayerFinder, Wording
from .tensorflow.names import without_outer_scopes

KEY = "keras"

_NUMBERED = re.compile(r"(.*)_\d+")


class KerasLayerFinder(LayerFinder):
    def __init__(self, config: LayerConfig, op_names: Iterable[str]) -> None:
        self._paths = {layer.path for layer in config.layers}
        root = config.layers[0].path
        # Some Keras versions number every scope, so that the trace's dense_1 is the config's dense.
        scopes = {without_outer_scopes(name).partition("/")[0] for name in op_names}
        self._all_numbered = root not in scopes and f"{root}_1" in scopes

    def _child(self, path: str, scope: str) -> str | None:
        spellings = [scope]
        if numbered := _NUMBERED.fullmatch(scope):
            spellings = [numbered[1], scope] if self._all_numbered else [scope, numbered[1]]
        for spelling in spellings:
            if (child := f"{path}/{spelling}" if path else spelling) in self._paths:
                return child
        return None

    def find(self, name: str) -> InLayer | None:
        scopes = without_outer_scopes(name).split("/")
        path = self._child("", scopes[0]) if len(scopes) > 1 else None
        if path is None:
            return None
        position = 1
        while position < len(scopes) - 1 and (child := self._child(path, scopes[position])):
            path, position = child, position + 1
        rest = "/".join(scopes[position:])
        return InLayer(path, rest, gradient="gradient" in name.removesuffix(rest))


class Keras(Framework):
    wording = Wording(layers="Keras layers")

    def layer_finder(self, config: LayerConfig, op_names: Iterable[str]) -> LayerFinder:
        return KerasLayerFinder(config, op_names)


FRAMEWORK = Keras()
