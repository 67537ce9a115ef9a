"""The layers of a Keras config."""

from dataclasses import dataclass, field


@dataclass
class KerasLayer:
    path: str  # the names of the enclosing models and of the layer, joined by "/"
    type: str
    shape: str | None = None
    inputs: list[int] = field(default_factory=list)


@dataclass
class KerasModel:
    """`layers[0]` is the model itself, and a nested model comes before its own layers."""

    layers: list[KerasLayer]
