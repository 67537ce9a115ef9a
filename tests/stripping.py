"""The oracle for shapes: hide those that TensorFlow wrote into a graph, infer them, and compare."""

import dataclasses

from tb_plugin_graphtrace.frameworks.base import framework_named
from tb_plugin_graphtrace.model.columns import where
from tb_plugin_graphtrace.model.cost import Feed
from tb_plugin_graphtrace.model.ops import OpFacts
from tb_plugin_graphtrace.model.tensors import Shape, Tensor


class Stripped(OpFacts):
    """Like the graph that Keras 3 logs: only constants, the data and the variables have shapes."""

    def __init__(self, graph):
        self.graph, self.constant = graph, graph.facts.constant
        self.whole = framework_named(graph.framework).cost_model(graph, Feed())

    def attribute(self, op, name):
        if name == "_handle_shapes":
            dims = self.whole.stored(op).dims if self.graph.ops.role[op] == "variable" else None
            return None if dims is None else [Shape(dims)]
        is_hint = name == "output_shapes" and not self.graph.ops.type[op].startswith("Iterator")
        return None if is_hint else self.graph.facts.attribute(op, name)

    def outputs(self, op):
        declared = self.graph.facts.outputs(op)
        if self.graph.ops.role[op] in ("constant", "placeholder", "variable"):
            return declared
        return [Tensor(each.dtype) for each in declared]


def compare(graph):
    """The ops with a wrong shape, and those that lack something which TensorFlow knew."""
    stripped = dataclasses.replace(graph, facts=Stripped(graph))
    model = framework_named(graph.framework).cost_model(stripped, Feed())
    wrong, lacking = [], []
    # The consumers of an inlined call take their inputs from its body.
    for op in where(~graph.ops.role.among("noop")):
        for ours, theirs in zip(model.outputs(op), graph.facts.outputs(op), strict=True):
            if theirs.dims is None or ours.dims == theirs.dims:
                continue
            pairs = list(zip(ours.dims or (), theirs.dims, strict=False))
            if ours.dims is not None and (
                len(ours.dims) != len(theirs.dims) or any(None not in pair and pair[0] != pair[1] for pair in pairs)
            ):
                wrong.append((graph.ops.name[op], ours.dims, theirs.dims))
            elif ours.dims is None or any(one is None and other is not None for one, other in pairs):
                lacking.append(op)
    return wrong, lacking
