"""An event file for TensorBoard's own Graphs tab.

Calls are written inlined. As stored, a TensorFlow 2 SavedModel would show there as one opaque call beside its saver.
"""

import time

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from ..formats.event_files import event_file_bytes
from ..model.edges import CONTROL_PORT
from ..model.graph import Graph
from ..readers.graphdef.facts import NodeFacts


def export_tfevents(graph: Graph) -> bytes:
    graph_def = GraphDef()
    inlined = {region.owner for region in graph.regions}
    for op in map(graph.op, range(len(graph.ops))):
        node = graph_def.node.add(name=op.name, op=op.type)
        data = (given for given in (*op.inputs, *op.results) if given.op >= 0 and given.port != CONTROL_PORT)
        controls = [*op.control_inputs, *(given.op for given in op.results if given.port == CONTROL_PORT)]
        node.input.extend(map(graph.input_name, data))
        node.input.extend(f"^{graph.ops.name[producer]}" for producer in controls)
        if isinstance(graph.facts, NodeFacts):
            logged = graph.facts.node(op.index)
            node.device = logged.device
            for key, value in logged.attr.items():
                if op.index not in inlined or not (value.HasField("func") or value.list.func):
                    node.attr[key].CopyFrom(value)
    return event_file_bytes([Event(wall_time=time.time(), graph_def=graph_def.SerializeToString())])
