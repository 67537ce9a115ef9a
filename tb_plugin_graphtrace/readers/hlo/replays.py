"""Finds the HLO instruction of each kernel that XLA replayed in a CUDA graph, where the event names only the graph.

A graph is one stretch of the program's schedule, and its nodes are numbered in that order. A kernel that XLA generated
is named after its instruction or an equal one, so the sequence of those names picks the stretch and lines the two up.
A library's kernel lies in the gap between two of them, as its instruction does. Whatever is in doubt stays unplaced.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...frameworks.gpu import are_one_call, is_copy
from ...model.columns import group_rows
from ...model.trace import Kind, Label, Trace
from .schedule import Command, Schedule, read_schedule


class _Node(NamedTuple):
    number: int
    labels: tuple[int, ...]  # A copy or a memset may change its name between replays.
    kernel: str
    # In one replay of its graph; -1 if that one did not run it.
    start: int
    track: int


class _Graph(NamedTuple):
    buffer: str  # XLA's name, which the graphs of several devices share
    nodes: list[_Node]


def labels_with_instructions(trace: Trace, programs: Mapping[int, bytes]) -> list[Label]:
    """The labels of `trace`, with the instruction's name in those that lacked it. `programs` holds encoded HLO."""
    labels = list(trace.labels)
    for program in {label.program for label in trace.labels if label.buffer}:
        if program is None or program not in programs:
            continue
        own = {
            i: each for i, each in enumerate(trace.labels) if each.kind == Kind.INSTRUCTION and each.program == program
        }
        schedule = read_schedule(programs[program], {each.name for each in own.values() if not each.buffer})
        replayed = {index: each.text for index, each in own.items() if each.buffer}
        for index, command in _place(replayed, _graphs(trace, replayed), schedule).items():
            labels[index] = own[index]._replace(name=command.name)
    return labels


def _graphs(trace: Trace, replayed: Mapping[int, str]) -> list[_Graph]:
    members: dict[tuple[str, int], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in replayed:
        if (node := trace.labels[index].node) is not None:  # The upper half of a node's id is its graph's.
            members[trace.labels[index].buffer, node >> 32][node].append(index)
    graph_of = np.full(len(trace.labels), -1, np.int32)
    for position, labels in enumerate(members.values()):
        graph_of[[index for each in labels.values() for index in each]] = position
    graph = graph_of[trace.label]
    events = np.flatnonzero(graph >= 0)
    events = events[np.argsort(graph[events], kind="stable")]
    parts = np.split(events, np.searchsorted(graph[events], np.arange(len(members))))[1:]
    graphs = []
    for ((buffer, _), labels), own in zip(members.items(), parts, strict=True):
        _, replay = group_rows(trace.link[own])
        fullest = own[replay == np.bincount(replay, minlength=1).argmax()]
        ran = {trace.labels[trace.label[i]].node: (int(trace.start[i]), int(trace.track[i])) for i in fullest}
        nodes = [_Node(n, tuple(each), replayed[each[0]], *ran.get(n, (-1, -1))) for n, each in labels.items()]
        graphs.append(_Graph(buffer, sorted(nodes)))
    return graphs


def _place(replayed: Mapping[int, str], graphs: list[_Graph], schedule: Schedule) -> dict[int, Command]:
    families: dict[str, list[Command]] = defaultdict(list)
    for command in (each for stretch in schedule.stretches for each in stretch):
        families[command.family].append(command)
    family_of = {kernel: schedule.family_of[kernel] for kernel in replayed.values() if kernel in schedule.family_of}
    # A kernel that only one instruction can have needs no order.
    placed = {
        index: families[family_of[kernel]][0]
        for index, kernel in replayed.items()
        if kernel in family_of and len(families[family_of[kernel]]) == 1
    }
    for graph, stretch in _pair(graphs, schedule.stretches, family_of):
        for node, command in _line_up(graph.nodes, stretch, family_of):
            placed.update(dict.fromkeys(node.labels, command))
    return placed


def _pair(
    graphs: list[_Graph], stretches: list[list[Command]], family_of: dict[str, str]
) -> Iterator[tuple[_Graph, list[Command]]]:
    generated = set(family_of.values())
    expected = [[each.family for each in stretch if each.family in generated] for stretch in stretches]
    # The kernels of a branch are numbered after all the others.
    branches = [any(each.opcode == "conditional" for each in stretch) for stretch in stretches]
    rivals: dict[tuple[int, ...], list[_Graph]] = defaultdict(list)
    for graph in graphs:
        ran = [family_of[node.kernel] for node in graph.nodes if node.kernel in family_of]
        fits = (i for i, each in enumerate(expected) if each == (ran[: len(each)] if each and branches[i] else ran))
        rivals[tuple(fits)].append(graph)
    # Stretches that look alike, such as the bodies of two equal loops, are numbered in the order of the program.
    for fitting, alike in rivals.items():
        buffers = sorted({graph.buffer for graph in alike}, key=lambda name: (len(name), name))
        if len(buffers) == len(fitting):
            yield from ((graph, stretches[fitting[buffers.index(graph.buffer)]]) for graph in alike)


def _line_up(nodes: list[_Node], stretch: list[Command], family_of: dict[str, str]) -> Iterator[tuple[_Node, Command]]:
    generated = set(family_of.values())
    anchors: list[_Node] = []
    gaps: list[list[Command]] = [[]]
    named = (node for node in nodes if node.kernel in family_of)
    for command in stretch:
        if command.family in generated:
            anchors.append(next(named))
            gaps.append([])
            yield anchors[-1], command
        elif command.opcode != "async-start":
            gaps[-1].append(command)

    # A library's kernels are numbered after the stretch's own, so only their time tells their gap.
    numbers, starts = [node.number for node in anchors], [node.start for node in anchors]
    others = [node for node in nodes if node.kernel not in family_of]
    late = {node for node in others if not anchors or node.number > numbers[-1]}
    copies = sorted(node for node in late if is_copy(node.kernel))
    tracks = {node.track for node in (*anchors, *late.difference(copies))}
    in_turn = len(tracks) == 1 and starts == sorted(starts)
    kernels: list[list[_Node]] = [[] for _ in gaps]
    for node in others:
        if node not in late:
            kernels[bisect.bisect(numbers, node.number)].append(node)
        elif in_turn and not is_copy(node.kernel):
            kernels[bisect.bisect(starts, node.start)].append(node)

    # Asynchronous copies run beside the rest, so only their numbers tell them apart.
    copying = [each for each in gaps[-1] if each.opcode == "copy"]
    gaps[-1] = [each for each in gaps[-1] if each.opcode != "copy"]
    copying += [each for each in stretch if each.opcode == "async-start" and each.family not in generated]
    if len(copies) == len(copying):
        yield from zip(copies, copying, strict=True)
    for gap, commands in zip(kernels, gaps, strict=True):
        yield from _share(sorted(gap, key=lambda node: node.start if in_turn else node.number), commands)


def _share(nodes: list[_Node], commands: list[Command]) -> Iterator[tuple[_Node, Command]]:
    """One instruction takes all the kernels of a gap; several take one each, with its helpers."""
    calls: list[list[_Node]] = []
    for node in nodes:
        if calls and (len(commands) == 1 or are_one_call(calls[-1][-1].kernel, node.kernel)):
            calls[-1].append(node)
        else:
            calls.append([node])
    if len(calls) == len(commands) and all(each.opcode != "conditional" for each in commands):
        yield from ((node, command) for call, command in zip(calls, commands, strict=True) for node in call)
