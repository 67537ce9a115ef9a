"""Finds the op of one graph that a name in a trace stands for."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..model.graph import Graph, Op
from ..model.report import Match
from .names import earlier_names, without_call_wrappers, without_counters, without_scope_suffixes

# What a loop, branch or call becomes when it is lowered.
_PLUMBING = re.compile(
    r"(Ref)?(Enter|Exit|Merge|Switch|NextIteration)|_SwitchN|LoopCond|IdentityN?|NoOp|Const|_(Host)?(Send|Recv)"
)


class Found(NamedTuple):
    op: int
    match: Match


def same_work(kernel_type: str, op_type: str) -> bool:
    """Whether a kernel is its op unchanged, or merely oneDNN's version of it."""
    return kernel_type in ("", op_type, f"_Mkl{op_type}", f"_MklNative{op_type}")


class Matcher:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._by_name = {op.name: index for index, op in enumerate(graph.ops)}
        self._prefixes: dict[int, list[str]] = defaultdict(list)
        for region in graph.regions:
            self._prefixes[region.owner].append(region.prefix)

    def find(self, name: str, kernel_type: str, path: Sequence[str] = (), base: str = "") -> Found | None:
        """`path` names the calls around the kernel that were not inlined; `base` is the prefix of its function."""
        prefixes = [base]
        for call in path:
            owners = (self._find_call(prefix, call) for prefix in prefixes)
            prefixes = [prefix for owner in owners for prefix in self._prefixes.get(owner, ())]
        name = without_counters(name)
        for prefix in prefixes:
            if (index := self._by_name.get(prefix + name)) is not None:
                return Found(index, "exact" if same_work(kernel_type, self.graph.ops[index].type) else "rewritten")
        names = [name, *earlier_names(name)]
        for earlier in names[1:]:
            for prefix in prefixes:
                if (index := self._by_name.get(prefix + earlier)) is not None:
                    return Found(index, "rewritten")
        found = None if path or base else self._find_across_calls(names, kernel_type)
        if found is None and _PLUMBING.fullmatch(kernel_type):
            found = self._find_lowered(prefix + each for each in names for prefix in prefixes)
        return found or (None if path or base else self._guess(name, kernel_type))

    def _find_call(self, prefix: str, name: str) -> int:
        found = self.find(name, "", base=prefix)
        return -1 if found is None else found.op

    def _find_lowered(self, names: Iterable[str]) -> Found | None:
        """The innermost loop, branch or call that a name lies under."""
        for name in names:
            while name := name.rpartition("/")[0]:
                if (index := self._by_name.get(name)) in self._prefixes:
                    return Found(index, "rewritten")
        return None

    def _find_across_calls(self, names: list[str], kernel_type: str) -> Found | None:
        """Saving and loading adds call wrappers, and XLA and old executors leave a call's prefix out."""
        for name in names:
            candidates = self._by_bare_name.get(without_call_wrappers(name)) or self._by_name_in_function.get(name)
            if candidates:
                fitting = [i for i in candidates if same_work(kernel_type, self.graph.ops[i].type)] or candidates
                return Found(fitting[0], "rewritten" if len(fitting) == 1 else "guess")
        return None

    def _guess(self, name: str, kernel_type: str) -> Found | None:
        """The one op that differs only by Keras's numbers, or by the model's name in front."""
        loose = without_scope_suffixes(without_call_wrappers(name))
        inner = without_call_wrappers(name).partition("/")[2]
        for candidates in (self._by_loose_name.get(loose), self._by_bare_name.get(inner) if "/" in inner else None):
            fitting = [
                i for i in candidates or () if "Fused" in kernel_type or same_work(kernel_type, self.graph.ops[i].type)
            ]
            if len(fitting) == 1:
                return Found(fitting[0], "guess")
        return None

    def _index(self, keys: Callable[[Op], Iterable[str]]) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for position, op in enumerate(self.graph.ops):
            for key in keys(op):
                index.setdefault(key, []).append(position)
        return index

    @functools.cached_property
    def _by_bare_name(self) -> dict[str, list[int]]:
        return self._index(lambda op: [without_call_wrappers(op.name)])

    @functools.cached_property
    def _by_loose_name(self) -> dict[str, list[int]]:
        return self._index(lambda op: [without_scope_suffixes(without_call_wrappers(op.name))])

    @functools.cached_property
    def _by_name_in_function(self) -> dict[str, list[int]]:
        regions = self.graph.regions
        return self._index(lambda op: (op.name[len(regions[i].prefix) :] for i in self.graph.enclosing_regions(op)))
