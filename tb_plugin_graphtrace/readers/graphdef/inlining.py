"""Reads a GraphDef, inlining the functions that it calls.

A body's ops get the caller's name as a prefix, as in a trace, and an input names the op that really makes the tensor:

    y = call(f, x); z = Sum(y)   with   f(a): square = MatMul(a, a)

becomes `call/square = MatMul(x, x)` and `z = Sum(call/square)`. A loop or branch cannot be seen through in this way,
since its result depends on what ran: its consumers keep it as their input, and it lists its bodies' `results`.
"""

import array
import dataclasses
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from ...formats import annotations
from ...formats.op_outputs import first_port
from ...formats.protos import text
from ...frameworks.tensorflow.names import without_own_task
from ...frameworks.tensorflow.ops import KEY, ROLES, traits_of
from ...model.coded import Coded, coded
from ...model.columns import Ints, ints, where
from ...model.edges import CONTROL_PORT, EdgeKind, Input
from ...model.graph import Graph
from ...model.graph_draft import GraphDraft
from ...model.messages import Note
from ...model.name_index import NameIndex
from ...model.ops import Role
from ...model.texts import some_texts
from .facts import NodeFacts
from .library import Library
from .nodes import Nodes, columns_of, nodes_of, split_graph_def

_SAMPLED_FOR_SHAPES = 200


@dataclass(eq=False)
class _Frame:
    """One function body, or the top level, being inlined."""

    nodes: Nodes
    function: Any = None
    caller: "_Frame | None" = None
    region: int = -1
    prefix: str = ""
    first_op: int = 0
    ops: NameIndex = field(default_factory=lambda: NameIndex([]))
    calls: list[int] = field(default_factory=list)  # its ops that are inlined calls
    # The inputs of all its nodes as they are spelled, and how many each node has.
    inputs: Sequence[str] = ()
    input_counts: Ints = field(default_factory=lambda: ints([]))
    # Argument name -> the caller's spelling of its value, or an op made for it.
    arguments: dict[str, str | int] = field(default_factory=dict)

    @property
    def function_name(self) -> str:
        return "" if self.function is None else str(self.function.signature.name)

    def returns(self) -> list[str]:
        return [self.function.ret.get(output.name, "") for output in self.function.signature.output_arg]


def read_graph_def(graph_def: Any, name: str) -> Graph:
    return _Inliner(graph_def.library).build(_Frame(nodes_of(graph_def)), name)


def read_encoded_graph_def(data: bytes, name: str) -> Graph:
    nodes, library = split_graph_def(data)
    return _Inliner(library).build(_Frame(nodes), name)


def read_function(function: Any, library: Any, name: str, argument_names: Sequence[str | None]) -> Graph:
    """A library function as a graph of its own. The caller may know what some arguments are called."""
    inliner, frame = _Inliner(library), _Frame(function.node_def, function)
    for index in range(len(function.signature.input_arg)):
        inliner.add_argument(frame, index, argument_names[index] if index < len(argument_names) else None)
    return inliner.build(frame, name)


def _role(node: Any) -> Role:
    role = ROLES.get(node.op, "")
    if role == "placeholder":
        dtype = node.attr.get("T" if node.op == "_Arg" else "dtype")
        role = "variable" if dtype is not None and dtype.type == types_pb2.DT_RESOURCE else role
    return role


class _Inliner:
    def __init__(self, library: Any) -> None:
        self._library = Library(library)
        self._functions = self._library.functions
        self._draft = GraphDraft()
        self._facts = NodeFacts()
        self._notes: dict[Note, None] = {}
        self._callees: dict[int, _Frame] = {}
        self._loop_variables: list[tuple[int, _Frame, str, str]] = []
        self._guessed_outputs: dict[str, list[str]] = {}

    def build(self, top: _Frame, name: str) -> Graph:
        self._library.measure(top.nodes, top.function_name)
        draft, frames = self._draft, [top]
        for frame in frames:
            frame.first_op = len(draft.names)
            self._facts.add_nodes(frame.first_op, frame.nodes, frame.function_name)
            types = self._add_nodes(frame)
            for position in self._library.holders(types):
                frames.extend(self._frames_of(frame.first_op + position, frame.nodes[position], frame))
        for frame in frames:
            self._connect(frame)
        for op, body, initial, following in self._loop_variables:
            assert body.caller is not None
            draft.add_edge(op, self._resolve(body.caller, initial))
            draft.add_edge(op, self._resolve(body, following), EdgeKind.RESULT)
        return self._described(draft.finish(name, KEY, "GraphDef", traits_of, self._facts), top)

    def add_argument(self, frame: _Frame, position: int, known_name: str | None = None) -> int:
        argument = frame.function.signature.input_arg[position]
        node = NodeDef(name=argument.name, op="_Arg")
        if position in frame.function.arg_attr:
            for key, value in frame.function.arg_attr[position].attr.items():
                node.attr[key].CopyFrom(value)
        node.attr["T"].type, node.attr["index"].i = argument.type, position
        for held in argument.handle_data:
            node.attr["_handle_shapes"].list.shape.append(held.shape)
        if known_name:
            node.attr[annotations.CAPTURED_NAME].s = known_name.encode()
        op = frame.arguments[argument.name] = self._draft.add_op(
            frame.prefix + node.name, node.op, _role(node), frame.region
        )
        self._facts.add_nodes(op, [node])
        return op

    def _add_nodes(self, frame: _Frame) -> Coded[str]:
        """Gives their types."""
        names, types, devices, frame.inputs, frame.input_counts = columns_of(frame.nodes)
        frame.ops = NameIndex(names, frame.first_op)
        roles = Coded(types.codes, [ROLES.get(each, "") for each in types.values])
        devices = Coded(devices.codes, list(map(without_own_task, devices.values)))
        self._draft.add_ops(
            [frame.prefix + name for name in names] if frame.prefix else names, types, roles, frame.region, devices
        )
        for position in where(roles.among("placeholder")):
            self._draft.roles[frame.first_op + position] = _role(frame.nodes[position])
        return types

    def _frames_of(self, owner: int, node: Any, caller: _Frame) -> Iterator[_Frame]:
        draft = self._draft
        carried: dict[int, int] = {}
        for kind, scope, function_name, skipped in self._library.held_by(node):
            if not function_name:
                continue
            function = self._functions.get(function_name)
            if function is None or (caller.function_name, function_name) in self._library.recursive_calls:
                cause = "is not in the file" if function is None else "calls itself"
                self._note(f"The function {function_name} {cause}, so its ops are not drawn at every call.")
                continue
            prefix = f"{draft.names[owner]}/{scope}"
            frame = _Frame(function.node_def, function, caller, draft.add_region(kind, owner, prefix), prefix)
            given = [spelled for spelled in node.input if not spelled.startswith("^")][skipped:]
            returns = frame.returns() if kind == "body" else []
            for position, argument in enumerate(function.signature.input_arg):
                if position >= len(given):
                    self.add_argument(frame, position)
                elif position < len(returns) and returns[position] != argument.name:
                    carried[position] = self.add_argument(frame, position)
                    draft.roles[carried[position]] = ""
                    self._loop_variables.append((carried[position], frame, given[position], returns[position]))
                else:
                    frame.arguments[argument.name] = carried.get(position, given[position])
            if kind == "call":
                self._callees[owner] = frame
                caller.calls.append(owner)
                draft.roles[owner] = "noop"
            yield frame

    def _connect(self, frame: _Frame) -> None:
        draft = self._draft
        self._add_inputs(frame)
        if frame.caller is None:
            return
        region = draft.regions[frame.region]
        for given in self._results(frame):
            # A call's consumers already point into its body, and a value passed straight through is no result.
            if given.op >= frame.first_op and (region.kind != "call" or given.port == CONTROL_PORT):
                draft.add_edge(region.owner, given, EdgeKind.RESULT)

    def _add_inputs(self, frame: _Frame) -> None:
        consumers = np.repeat(frame.first_op + np.arange(len(frame.nodes)), frame.input_counts)
        producers, ports = frame.ops.positions(frame.inputs), np.zeros(len(consumers), np.intc)
        # Most inputs are plainly an op's name. Any other spelling is resolved once.
        odd = np.flatnonzero((producers < 0) | np.isin(producers, self._unplain_ops(frame)))
        spellings, frame.inputs = coded(some_texts(frame.inputs, odd)), ()
        resolved = Coded(spellings.codes, [self._input(frame, spelled) for spelled in spellings.values])
        producers[odd] = ints(each.op for each in resolved.values)[resolved.codes]
        ports[odd] = np.array(array.array("i", (each.port for each in resolved.values)))[resolved.codes]
        kept = np.flatnonzero((producers >= 0) | (ports != CONTROL_PORT))
        missing = {at: resolved[odd.searchsorted(kept[at])].missing for at in where(producers[kept] < 0)}
        self._draft.add_inputs(consumers[kept], producers[kept], ports[kept], missing)

    def _unplain_ops(self, frame: _Frame) -> list[int]:
        """Finds the ops whose name stands for another op: a call, or the namesake of an argument."""
        return [*frame.calls, *(op for op in map(frame.ops.get, frame.arguments) if op is not None)]

    def _input(self, frame: _Frame, spelled: str) -> Input:
        if not spelled.startswith("^"):
            return self._resolve(frame, spelled)
        # A control edge waits for a call itself, and not for what makes its first result.
        op = frame.ops.get(spelled[1:])
        return Input(self._resolve(frame, spelled[1:]).op if op is None else op, CONTROL_PORT)

    def _results(self, frame: _Frame) -> list[Input]:
        returned = [self._resolve(frame, spelled) for spelled in frame.returns()]
        effects = sorted(op for op in map(frame.ops.get, frame.function.control_ret.values()) if op is not None)
        return returned + [Input(op, CONTROL_PORT) for op in effects]

    def _resolve(self, frame: _Frame, spelled: str) -> Input:
        # Each turn crosses one function border; only a damaged graph could go round for ever.
        for _ in range(2 * len(self._draft.regions) + 1):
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
                    port += 0 if index is None else self._first_port(self._facts.node(index), output)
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

    def _described(self, graph: Graph, top: _Frame) -> Graph:
        if top.function is None:
            outputs, function = where(graph.ops.type.among("_Retval")), None
        else:
            outputs, function = [given.op for given in self._results(top) if given.op >= 0], top.function.signature.name
        first = top.nodes[0].attr if top.nodes else {}
        if annotations.FUNCTION in first:
            function = text(first[annotations.FUNCTION].s)
        captured = annotations.VERSION in first
        if captured and first[annotations.VERSION].i > annotations.FORMAT_VERSION:
            self._note("A newer GraphTrace recorded this graph. Upgrade to see all that it added.")
        # Not every nth node: a graph repeats itself, and some ops have no output.
        sample = random.Random(0).sample(range(len(graph.ops)), min(len(graph.ops), _SAMPLED_FOR_SHAPES))
        has_shapes = 2 * sum("_output_shapes" in self._facts.node(op).attr for op in sample) >= len(sample)
        return dataclasses.replace(
            graph, outputs=outputs, function=function, captured=captured, has_shapes=has_shapes, notes=list(self._notes)
        )

    def _note(self, message: str) -> None:
        self._notes[Note(message)] = None
