"""Finds the op of one graph that a name in a trace stands for."""

import functools
import re
from collections.abc import Container, Iterable

from ...model.graph import Graph
from ...model.names import without_scope_numbers
from ...model.ops import Trait
from ..base import Fusion, Matched, Matcher, RanOp
from .fusion import find_fusion
from .names import earlier_names, without_call_wrappers, without_counters
from .ops import traits_of

# What a loop, branch or call becomes when it is lowered.
_PLUMBING = re.compile(
    r"(Ref)?(Enter|Exit|Merge|Switch|NextIteration)|_SwitchN|LoopCond|IdentityN?|NoOp|Const|_(Host)?(Send|Recv)"
)


def same_work(kernel_type: str, op_type: str) -> bool:
    """Whether a kernel is its op unchanged, or merely oneDNN's version of it."""
    return kernel_type in ("", op_type, f"_Mkl{op_type}", f"_MklNative{op_type}")


def _index(keys: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for key, op in keys:
        index.setdefault(key, []).append(op)
    return index


class TensorFlowMatcher(Matcher):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._types = graph.ops.type.tolist()

    def may_fuse(self, kernel_type: str) -> bool:
        return kernel_type.startswith("_")

    def fusion(self, kernel_type: str, op: int, named: Container[int], optimized: Container[str]) -> Fusion | None:
        return find_fusion(self.graph, kernel_type, op, named, optimized)

    def find_by_name(self, ran: RanOp, base: str) -> Matched | None:
        graph, prefixes = self.graph, [base]
        for call in ran.path:
            owners = (self._find_call(prefix, call) for prefix in prefixes)
            prefixes = [graph.regions[at].prefix for owner in owners for at in graph.regions_of.get(owner, ())]
        name = without_counters(ran.name)
        for prefix in prefixes:
            if (op := self.by_name.get(prefix + name)) is not None:
                return Matched(op, "exact" if same_work(ran.type, self._types[op]) else "rewritten")
        names = [name, *earlier_names(name)]
        for earlier in names[1:]:
            for prefix in prefixes:
                if (op := self.by_name.get(prefix + earlier)) is not None:
                    return Matched(op, "rewritten")
        # Where the trace says which function ran the kernel, a name in another function is no match.
        at_top = not ran.path and not base
        across_calls = self._find_across_calls(names, ran.type) if at_top else None
        if across_calls is None and _PLUMBING.fullmatch(ran.type):
            across_calls = self._find_lowered(prefix + each for each in names for prefix in prefixes)
        if across_calls is None and at_top:
            is_copy = Trait.TRANSFERS in traits_of(ran.type) and len(names) > 1
            across_calls = self._guess(names[1], "") if is_copy else self._guess(name, ran.type)
        return across_calls

    def _find_call(self, prefix: str, name: str) -> int:
        call = self.find_by_name(RanOp(name, ""), prefix)
        return -1 if call is None else call.op

    def _find_lowered(self, names: Iterable[str]) -> Matched | None:
        """The innermost loop, branch or call that a name lies under."""
        for name in names:
            while name := name.rpartition("/")[0]:
                if (op := self.by_name.get(name)) in self.graph.regions_of:
                    return Matched(op, "rewritten")
        return None

    def _find_across_calls(self, names: list[str], kernel_type: str) -> Matched | None:
        """Saving and loading adds call wrappers, and XLA and old executors leave a call's prefix out."""
        for name in names:
            candidates = self._by_bare_name.get(without_call_wrappers(name)) or self._by_name_in_function.get(name)
            if candidates:
                fitting = [op for op in candidates if same_work(kernel_type, self._types[op])] or candidates
                return Matched(fitting[0], "rewritten" if len(fitting) == 1 else "guess")
        return None

    def _guess(self, name: str, kernel_type: str) -> Matched | None:
        """Finds the one op that differs only by Keras's numbers, or by the model's name in front."""
        loose = without_scope_numbers(without_call_wrappers(name))
        inner = without_call_wrappers(name).partition("/")[2]
        for candidates in (self._by_loose_name.get(loose), self._by_bare_name.get(inner) if "/" in inner else None):
            fitting = [
                op for op in candidates or () if "Fused" in kernel_type or same_work(kernel_type, self._types[op])
            ]
            if len(fitting) == 1:
                return Matched(fitting[0], "guess")
        return None

    @functools.cached_property
    def _by_bare_name(self) -> dict[str, list[int]]:
        return _index((without_call_wrappers(name), op) for op, name in enumerate(self.graph.ops.name))

    @functools.cached_property
    def _by_loose_name(self) -> dict[str, list[int]]:
        names = enumerate(self.graph.ops.name)
        return _index((without_scope_numbers(without_call_wrappers(name)), op) for op, name in names)

    @functools.cached_property
    def _by_name_in_function(self) -> dict[str, list[int]]:
        graph = self.graph
        return _index(
            (graph.ops.name[op][len(graph.regions[around].prefix) :], op)
            for op, region in enumerate(graph.ops.region.tolist())
            for around in graph.regions_around(region)
        )
