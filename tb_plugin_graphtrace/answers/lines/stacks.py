"""The calls that made each row, with the place where its layer was built in the stead of a library's loop."""

import re
from collections import defaultdict

from ...frameworks.stacks import is_loss, runs_listed_layers, traced_frames
from ...model.code import Code, Stack, is_nobodys
from ...model.coded import Codebook, Coded
from ...model.columns import ints
from ...model.names import leaf_of
from ..layers import LayerTree, layer_tree
from ..phases import row_phases
from ..study import Study, remembered
from .gradients import forward_partners

_CALL_NUMBER = re.compile(r"_\d+$")


@remembered
def row_stacks(study: Study) -> Coded[Stack]:
    report, code = study.report, study.report.code
    book: Codebook[Stack] = Codebook()
    own = [book.code(())] * len(report.rows)
    traced: dict[Stack, int] = {}
    for shown in (each for each in report.graphs if each.graph.facts.has_stacks()):
        for op in range(len(shown.graph.ops)):
            stack = tuple(shown.graph.facts.stack(op))
            if stack not in traced:
                traced[stack] = book.code(tuple(f for f in traced_frames(stack) if not is_nobodys(f.file)))
            own[shown.first_row + op] = traced[stack]
    if not traced and not code.is_recorded:
        return Coded(ints(own), book.values)
    stacks = _with_places(study, Coded(ints(own), book.values), book)
    for row, partner in forward_partners(study, stacks).items():
        stacks.codes[row] = stacks.codes[partner]
    return stacks


def _with_places(study: Study, stacks: Coded[Stack], book: Codebook[Stack]) -> Coded[Stack]:
    code, tree = study.report.code, layer_tree(study)
    if not code.is_recorded:
        return stacks
    places, phases = _places_of_layers(code, tree), row_phases(study)

    def placed(stack: Stack, layer: int, phase: str) -> Stack:
        mine = max((at for at, frame in enumerate(stack) if code.is_users(frame.file)), default=-1)
        if phase == "optimizer":
            return stack if mine >= 0 else code.optimizer + stack
        if phase not in ("forward", "backward"):
            return stack
        listed = [at for at, frame in enumerate(stack) if runs_listed_layers(frame)]
        if layer >= 0 and places[layer] and listed:
            return places[layer] + stack[listed[-1] + 1 :]
        if mine >= 0:
            return stack
        return (places[layer] if layer >= 0 else code.loss if any(map(is_loss, stack)) else ()) + stack

    keys = list(zip(stacks.codes.tolist(), tree.of_row.tolist(), phases.tolist(), strict=True))
    known = {key: book.code(placed(stacks.values[key[0]], *key[1:])) for key in dict.fromkeys(keys)}
    return Coded(ints(known[key] for key in keys), book.values)


def _places_of_layers(code: Code, tree: LayerTree) -> list[Stack]:
    """A layer that no model lists, such as the cell of a recurrent one, is where the layer around it is."""
    by_name: dict[str, set[Stack]] = defaultdict(set)
    for (_, name), stack in code.layers.items():
        by_name[name].add(stack)
    places: list[Stack] = []
    for layer in tree.layers:
        model = leaf_of(tree.layers[layer.parent].name) if layer.parent >= 0 else ""
        # A second call of a layer or a model has a number after its name.
        models, names = ((name, _CALL_NUMBER.sub("", name)) for name in (model, leaf_of(layer.name)))
        place = next(
            (code.layers[key] for name in names for each in models if (key := (each, name)) in code.layers), ()
        )
        if not place and layer.parent >= 0:
            place = places[layer.parent]
        if not place and len(alike := by_name[names[0]]) == 1:
            (place,) = alike
        places.append(code.loss if layer.is_loss else place)
    return places
