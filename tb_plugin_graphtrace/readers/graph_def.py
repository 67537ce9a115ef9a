"""Reads a GraphDef, inlining the functions that it calls.

A body's ops get the caller's name as a prefix, as in a trace, and an input names the op that really makes the tensor:

    y = call(f, x); z = Sum(y)   with   f(a): square = MatMul(a, a)

becomes `call/square = MatMul(x, x)` and `z = Sum(call/square)`. A loop or branch cannot be seen through in this way,
since its result depends on what ran: its consumers keep it as their input, and it lists its bodies' `results`.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from ..formats import annotations
from ..formats.op_outputs import first_port
from ..formats.protos import text
from ..model.graph import CONTROL_PORT, Graph, Input, Op, Region, RegionKind, Role
from ..model.messages import Note
from .node_facts import NodeFacts

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("Const", "HostConst", "prim::Constant"), "constant"),
    **dict.fromkeys(("VarHandleOp", "VariableV2", "Variable", "prim::GetAttr"), "variable"),
    **dict.fromkeys(("Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "_Arg"), "placeholder"),
    **dict.fromkeys(("Identity", "_Retval"), "identity"),
    "ReadVariableOp": "read",
    "NoOp": "noop",
}
CALLS = ("PartitionedCall", "StatefulPartitionedCall", "TPUPartitionedCall")
# A function called twice at each of 30 levels would otherwise fill any memory.
_MAX_OPS = 2_000_000
_SAMPLED_FOR_SHAPES = 200


@dataclass(eq=False)
class _Frame:
    """One function body, or the top level, being inlined."""

    nodes: Sequence[Any]
    function: Any = None
    caller: "_Frame | None" = None
    region: int = -1
    prefix: str = ""
    first_op: int = 0
    ops: dict[str, int] = field(default_factory=dict)
    # Argument name -> the caller's spelling of its value, or an op made for it.
    arguments: dict[str, str | int] = field(default_factory=dict)

    def returns(self) -> list[str]:
        return [self.function.ret.get(output.name, "") for output in self.function.signature.output_arg]

    def is_inside(self, function: Any) -> bool:
        frame: _Frame | None = self
        while frame is not None and frame.function is not function:
            frame = frame.caller
        return frame is not None


def read_graph_def(graph_def: Any, name: str) -> Graph:
    return _Inliner(graph_def.library, name).build(_Frame(graph_def.node))


def read_function(function: Any, library: Any, name: str, argument_names: Sequence[str | None]) -> Graph:
    """A library function as a graph of its own. The caller may know what some arguments are called."""
    inliner, frame = _Inliner(library, name), _Frame(function.node_def, function)
    for index in range(len(function.signature.input_arg)):
        inliner.add_argument(frame, index, argument_names[index] if index < len(argument_names) else None)
    return inliner.build(frame)


class _Inliner:
    def __init__(self, library: Any, name: str) -> None:
        self._functions = {function.signature.name: function for function in library.function}
        self._graph = Graph(name, [])
        self._nodes: list[Any] = []
        self._callees: dict[int, _Frame] = {}
        self._loop_variables: list[tuple[int, _Frame, str, str]] = []
        self._guessed_outputs: dict[str, list[str]] = {}

    def build(self, top: _Frame) -> Graph:
        graph, frames = self._graph, [top]
        for frame in frames:
            frame.first_op = len(graph.ops)
            for node in frame.nodes:
                frame.ops[node.name] = self._add(node, frame)
            for index in range(frame.first_op, len(graph.ops)) if self._functions else ():
                frames.extend(self._frames_of(index, frame))
        for frame in frames:
            self._connect(frame)
        for index, body, initial, following in self._loop_variables:
            assert body.caller is not None
            graph.ops[index].inputs = [self._resolve(body.caller, initial)]
            graph.ops[index].results = [self._resolve(body, following)]
        if top.function is None:
            graph.outputs = [index for index, op in enumerate(graph.ops) if op.type == "_Retval"]
        else:
            graph.outputs = [given.op for given in self._results(top) if given.op >= 0]
        self._describe(top)
        return graph

    def add_argument(self, frame: _Frame, position: int, known_name: str | None = None) -> int:
        argument = frame.function.signature.input_arg[position]
        node = NodeDef(name=argument.name, op="_Arg")
        if position in frame.function.arg_attr:
            for key, value in frame.function.arg_attr[position].attr.items():
                node.attr[key].CopyFrom(value)
        node.attr["T"].type = argument.type
        if known_name:
            node.attr[annotations.CAPTURED_NAME].s = known_name.encode()
        index = frame.arguments[argument.name] = self._add(node, frame)
        return index

    def _add(self, node: Any, frame: _Frame) -> int:
        op_type = node.op
        role = _ROLES.get(op_type, "")
        if role == "placeholder":
            dtype = node.attr.get("T" if op_type == "_Arg" else "dtype")
            role = "variable" if dtype is not None and dtype.type == types_pb2.DT_RESOURCE else role
        op = Op(frame.prefix + node.name, op_type, role, region=frame.region, device=node.device, facts=NodeFacts(node))
        self._graph.ops.append(op)
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _held_functions(self, node: Any) -> Iterator[tuple[RegionKind, str, str, int]]:
        """Each function of a node: its kind, scope and name, and the first of the node's inputs that it receives."""
        op_type, attrs = node.op, node.attr
        if op_type in self._functions:
            yield "call", "", op_type, 0
        elif op_type in CALLS:
            yield "call", "", attrs["f"].func.name, 0
        elif op_type in ("While", "StatelessWhile"):
            yield "body", "body/", attrs["body"].func.name, 0
            yield "condition", "cond/", attrs["cond"].func.name, 0
        elif op_type in ("If", "StatelessIf"):
            yield "branch", "then/", attrs["then_branch"].func.name, 1
            yield "branch", "else/", attrs["else_branch"].func.name, 1
        elif op_type in ("Case", "StatelessCase"):
            for position, branch in enumerate(attrs["branches"].list.func):
                yield "branch", f"branch{position}/", branch.name, 1
        elif "Dataset" in op_type or op_type in ("BatchFunction", "RemoteCall"):
            for key in sorted(key for key in attrs if attrs[key].HasField("func")):
                yield "function", f"{key}/", attrs[key].func.name, len(node.input)

    def _frames_of(self, owner: int, caller: _Frame) -> Iterator[_Frame]:
        graph, node = self._graph, self._nodes[owner]
        carried: dict[int, int] = {}
        for kind, scope, function_name, skipped in self._held_functions(node):
            if not function_name:
                continue
            function = self._functions.get(function_name)
            if function is None or caller.is_inside(function) or len(graph.ops) > _MAX_OPS:
                cause = "is not in the file" if function is None else "calls itself, or makes the graph too large"
                self._note(f"The function {function_name} {cause}, so its ops are not drawn at every call.")
                continue
            frame = _Frame(function.node_def, function, caller, len(graph.regions), f"{graph.ops[owner].name}/{scope}")
            graph.regions.append(Region(kind, owner, frame.prefix))
            given = [spelled for spelled in node.input if not spelled.startswith("^")][skipped:]
            returns = frame.returns() if kind == "body" else []
            for position, argument in enumerate(function.signature.input_arg):
                if position >= len(given):
                    self.add_argument(frame, position)
                elif position < len(returns) and returns[position] != argument.name:
                    carried[position] = self.add_argument(frame, position)
                    graph.ops[-1].role = ""
                    self._loop_variables.append((carried[position], frame, given[position], returns[position]))
                else:
                    frame.arguments[argument.name] = carried.get(position, given[position])
            if kind == "call":
                self._callees[owner] = frame
                graph.ops[owner].role = "noop"
            yield frame

    def _connect(self, frame: _Frame) -> None:
        ops = self._graph.ops
        for index in range(frame.first_op, frame.first_op + len(frame.nodes)):
            inputs: list[Input] = []
            controls: list[int] = []
            for spelled in self._nodes[index].input:
                if not spelled.startswith("^"):
                    inputs.append(self._resolve(frame, spelled))
                else:
                    producer = frame.ops.get(spelled[1:])
                    controls.append(self._resolve(frame, spelled[1:]).op if producer is None else producer)
            controls = [producer for producer in controls if producer >= 0]
            ops[index].inputs, ops[index].control_inputs = inputs or (), controls or ()
        if frame.caller is not None:
            region = self._graph.regions[frame.region]
            # A call's consumers already point into its body, and a value passed straight through is no result.
            results = [
                given
                for given in self._results(frame)
                if given.op >= frame.first_op and (region.kind != "call" or given.port == CONTROL_PORT)
            ]
            ops[region.owner].results = [*ops[region.owner].results, *results]

    def _results(self, frame: _Frame) -> list[Input]:
        effects = sorted(frame.ops[name] for name in frame.function.control_ret.values() if name in frame.ops)
        return [self._resolve(frame, spelled) for spelled in frame.returns()] + [
            Input(i, CONTROL_PORT) for i in effects
        ]

    def _resolve(self, frame: _Frame, spelled: str) -> Input:
        # Each turn crosses one function border; only a damaged graph could go round for ever.
        for _ in range(2 * len(self._graph.regions) + 1):
            bound = frame.arguments.get(spelled)
            if isinstance(bound, int):
                return Input(bound, 0)
            if bound is not None and frame.caller is not None:
                frame, spelled = frame.caller, bound
                continue
            index, port = frame.ops.get(spelled), 0
            if index is None:
                name, _, number = spelled.rpartition(":")
                if not name or not number.isdecimal():
                    break
                index, port = frame.ops.get(name), int(number)
                if index is None and frame.function is not None:
                    name, _, output = name.rpartition(":")
                    index = frame.ops.get(name)
                    port += 0 if index is None else self._first_port(self._nodes[index], output)
                if index is None:
                    return self._missing(frame.prefix + name, port)
            callee = self._callees.get(index)
            if callee is None or port >= len(callee.function.signature.output_arg):
                return Input(index, port)
            frame, spelled = callee, callee.function.ret.get(callee.function.signature.output_arg[port].name, "")
        return self._missing(frame.prefix + spelled, 0)

    def _missing(self, name: str, port: int) -> Input:
        self._note("Some inputs name ops that are not in the file; they are listed, but have no edge.")
        return Input(-1, port, name)

    def _first_port(self, node: Any, output: str) -> int:
        if node.op in self._functions:
            names = [each.name for each in self._functions[node.op].signature.output_arg]
            return names.index(output) if output in names else 0
        port = first_port(node, output)
        if port is not None:
            return port
        seen = self._guessed_outputs.setdefault(node.op, [])
        if output not in seen:
            seen.append(output)
            if len(seen) > 1:
                self._note(f"{node.op} is not one of TensorFlow's own ops, so the order of its outputs is a guess.")
        return seen.index(output)

    def _describe(self, top: _Frame) -> None:
        graph = self._graph
        # Not every nth node: a graph repeats itself, and some ops have no output.
        sample = random.Random(0).sample(self._nodes, min(len(self._nodes), _SAMPLED_FOR_SHAPES))
        graph.has_shapes = 2 * sum("_output_shapes" in node.attr for node in sample) >= len(sample)
        first = top.nodes[0].attr if top.nodes else {}
        if annotations.VERSION in first:
            graph.captured = True
            if first[annotations.VERSION].i > annotations.FORMAT_VERSION:
                self._note("A newer GraphTrace recorded this graph. Upgrade to see all that it added.")
        if annotations.FUNCTION in first:
            graph.function = text(first[annotations.FUNCTION].s)
        elif top.function is not None:
            graph.function = top.function.signature.name

    def _note(self, message: str) -> None:
        if Note(message) not in self._graph.notes:
            self._graph.notes.append(Note(message))
