"""Finds the Keras layer that an op's name lies in."""

import re
from collections.abc import Iterable

from ..model.keras import KerasModel
from .names import without_outer_scopes

_NUMBERED = re.compile(r"(.*)_\d+")


class LayerFinder:
    def __init__(self, model: KerasModel, names: Iterable[str]) -> None:
        self._paths = {layer.path for layer in model.layers}
        self._root = model.layers[0].path
        # Some Keras versions number every scope, so that the trace's dense_1 is the config's dense.
        scopes = {without_outer_scopes(name).partition("/")[0] for name in names}
        self._all_numbered = self._root not in scopes and f"{self._root}_1" in scopes

    def _child(self, path: str, scope: str) -> str | None:
        numbered = _NUMBERED.fullmatch(scope)
        spellings = [scope, numbered[1]] if numbered else [scope]
        for spelling in spellings[:: -1 if self._all_numbered else 1]:
            if (child := f"{path}/{spelling}" if path else spelling) in self._paths:
                return child
        return None

    def find(self, name: str) -> tuple[str, str] | None:
        """The path of the innermost layer, and the rest of the name."""
        scopes = without_outer_scopes(name).split("/")
        path = self._child("", scopes[0]) if len(scopes) > 1 else None
        if path is None:
            return None
        position = 1
        while position < len(scopes) - 1 and (child := self._child(path, scopes[position])):
            path, position = child, position + 1
        return path, "/".join(scopes[position:])
