"""Finds each op's counterpart in another report."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from ..frameworks.base import framework_named
from ..model.columns import where
from ..model.names import without_scope_numbers
from ..model.timing import Stats
from .study import Study

_LAST_NUMBER = re.compile(r"_\d+(?=/)")


class _Side:
    """One report's rows under ever looser names, and those that have no partner yet."""

    def __init__(self, study: Study, stats: Stats) -> None:
        rows = self.rows = study.report.rows
        self.categories, self.timed = rows.category.tolist(), set(where(stats.mean_us > 0))
        frameworks = [framework_named(key) for key in rows.framework.tolist()]
        self.portable = [framework.portable_name(name) for framework, name in zip(frameworks, rows.name, strict=True)]
        self.unnumbered = [without_scope_numbers(name) for name in self.portable]
        self.less_one_number = [_LAST_NUMBER.sub("", name) for name in self.portable]
        self.unpaired = set(range(len(rows)))

    def names_in_batch(self) -> list[str]:
        """A step of several batches has the same ops within a loop."""
        frameworks = map(framework_named, self.rows.framework.tolist())
        return [each.name_in_batch(name) for each, name in zip(frameworks, self.portable, strict=True)]

    def groups(self, names: Sequence[str], timed_only: bool) -> dict[Hashable, list[int]]:
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for row in sorted(self.unpaired & self.timed if timed_only else self.unpaired):
            groups[self.categories[row], names[row]].append(row)
        return dict(groups)

    def take(self, rows: list[int]) -> list[int]:
        """Marks some rows as paired, and gives them in the order of the numbers in their scopes."""
        self.unpaired.difference_update(rows)
        return rows if len(rows) == 1 else sorted(rows, key=self._numbers)

    def _numbers(self, row: int) -> tuple[list[int], str]:
        return [int(number) for number in re.findall(r"_(\d+)/", self.portable[row])], self.rows.id[row]


def pair_rows(before: Study, before_stats: Stats, after: Study, after_stats: Stats) -> list[tuple[int, int]]:
    """Tries ever looser names. Rows that share one pair in order, if both sides have as many. -1 is no row."""
    old, new = _Side(before, before_stats), _Side(after, after_stats)
    stages: list[tuple[Sequence[str], Sequence[str], bool]] = [
        (old.rows.id, new.rows.id, False),
        (old.rows.name, new.rows.name, False),
        (old.portable, new.portable, False),
        (old.unnumbered, new.unnumbered, False),
        (old.portable, new.less_one_number, False),
        (old.less_one_number, new.portable, False),
    ]
    if before.timing.steps.batches != after.timing.steps.batches:
        # The graph may also hold the step outside its loop, or in a branch that is never taken.
        plain = old.names_in_batch(), new.names_in_batch()
        in_batch = [plain, (list(map(without_scope_numbers, plain[0])), list(map(without_scope_numbers, plain[1])))]
        stages = [(*names, timed_only) for timed_only in (True, False) for names in in_batch] + stages
    pairs: list[tuple[int, int]] = []
    for old_names, new_names, timed_only in stages:
        new_groups = new.groups(new_names, timed_only)
        for key, old_rows in old.groups(old_names, timed_only).items():
            if len(old_rows) == len(new_groups.get(key, ())):
                pairs += zip(old.take(old_rows), new.take(new_groups[key]), strict=True)
    return [*pairs, *((row, -1) for row in sorted(old.unpaired)), *((-1, row) for row in sorted(new.unpaired))]
