"""PyTorch. It logs no graph of a step, so the join makes one from what ran, and `scopes` says how ops are named."""

import re
from collections.abc import Collection, Sequence

from ...model.calls import CallFacts
from ...model.cost import CostModel, Feed
from ...model.graph import Graph
from ...model.layers import LayerConfig
from ...model.ops import Trait
from ..base import Framework, LayerFinder, Stage, Wording
from . import scopes
from .cost_model import PyTorchCostModel
from .logged_graph import with_logged_edges

_IN_PLACE = re.compile(r"aten::[a-z]\w*_")
_LIKE = re.compile(r"aten::(\w+_like|new_(zeros|ones|empty|full))")
_PINS = re.compile(r"aten::(_?pin_memory|is_pinned)")
_WITH_WORKERS = "Give the DataLoader more num_workers, or make the dataset's __getitem__ cheaper."


class PyTorch(Framework):
    wording = Wording(
        pipeline="DataLoader",
        layers="Modules",
        in_pipeline="It is the DataLoader's work on this thread, or the wait for its workers.",
        for_slow_input=_WITH_WORKERS,
        for_idle_device=(
            "Use a larger batch, or launch less: torch.compile fuses ops, and its mode 'reduce-overhead' replays them "
            "as a CUDA graph. Calls such as .item() also make the host wait."
        ),
        for_overhead="Use a larger batch, or let torch.compile remove the Python between the ops.",
        for_tiny_ops="Let torch.compile fuse them.",
        fusing_code="model = torch.compile(model)",
    )
    libraries = ("keras",)

    read_scope = staticmethod(scopes.read_scope)
    scope_kind = staticmethod(scopes.scope_kind)

    def traits(self, op_type: str) -> Trait:
        if _PINS.fullmatch(op_type):
            return Trait.FETCHES_INPUT
        if _LIKE.fullmatch(op_type):
            return Trait.READS_SHAPE
        return Trait.WRITES_VARIABLE | Trait.PASSES_HANDLE if _IN_PLACE.fullmatch(op_type) else Trait.NONE

    def function_name(self, runtime_name: str) -> str:
        return runtime_name.partition("#")[0]

    def read_stage(self, event_name: str) -> Stage:
        if "MultiProcessing" in event_name:
            return Stage(("workers",), "DataLoader", only_waits=True, advice=_WITH_WORKERS)
        return Stage(("DataLoader",), "DataLoader", advice="Make the dataset's __getitem__ or the collate_fn cheaper.")

    def cost_model(self, graph: Graph, feed: Feed) -> CostModel:
        return PyTorchCostModel(graph, graph.facts) if isinstance(graph.facts, CallFacts) else CostModel(graph)

    def layer_finder(self, config: LayerConfig, outermost: Collection[str]) -> LayerFinder:
        paths = {layer.path for layer in config.layers}
        return lambda path, scope: child if (child := f"{path}/{scope}" if path else scope) in paths else None

    def connected_layers(self, config: LayerConfig, graphs: Sequence[Graph]) -> LayerConfig:
        return next(filter(None, (with_logged_edges(config, graph) for graph in graphs)), config)


FRAMEWORK = PyTorch()
