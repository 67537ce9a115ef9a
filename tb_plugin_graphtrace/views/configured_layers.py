"""The layers of a model file that holds only their config, with the FLOPs and parameters that it implies."""

from collections import defaultdict

from .. import results
from ..answers.measures import MEASURES
from ..model.layers import ConfiguredLayer, LayerConfig
from ..model.text import listed

_LISTED_TYPES = 4


def configured_layers(config: LayerConfig, depth: int | None, batch_size: int | None) -> results.Layers:
    """The most FLOPs first."""
    holders = {layer.path.rpartition("/")[0] for layer in config.layers}
    leaves = [layer for layer in config.layers[1:] if layer.path not in holders]
    members: dict[str, list[ConfiguredLayer]] = defaultdict(list)
    for layer in leaves:
        if layer.parameters != 0:
            members["/".join(layer.path.split("/")[: None if depth is None else depth + 1])].append(layer)
    types = {layer.path: layer.type for layer in config.layers}
    unknown = dict.fromkeys(each.measure.name for each in MEASURES if each.measure.total is not None)

    def listed_layer(name: str, own: list[ConfiguredLayer]) -> results.Layer:
        flops = _total([each.flops for each in own])
        counts = {"flops": flops and flops * (batch_size or 1), "parameters": _total([each.parameters for each in own])}
        return results.Layer(name, 0.0, 0.0, 0.0, name.count("/"), types.get(name), measures=unknown | counts)

    examples = "one example" if batch_size is None else f"a batch of {batch_size:,}"
    notes = [f"With no ops to count, FLOPs are only those of the layers' products and convolutions, for {examples}."]
    if lacking := list(dict.fromkeys(layer.type for layer in leaves if layer.parameters is None)):
        notes.append(
            f"The config does not tell the weights of some layers ({listed(lacking, _LISTED_TYPES)}), "
            "which totals leave out. A SavedModel of it would."
        )
    layers = sorted((listed_layer(name, own) for name, own in members.items()), key=lambda each: -(each.flops or 0))
    return results.Layers(layers, phases={}, notes=notes)


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
