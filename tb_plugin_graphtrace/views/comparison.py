"""A comparison by op, and the same by layer, type and scope."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from .. import results
from ..answers.diff import Changes, Tally, Verdict, compare
from ..answers.layers import NO_LAYER, layer_tree
from ..answers.lines import NO_LINE, user_lines
from ..answers.study import Study
from ..model.columns import ints
from ..model.timing import Stats
from .lines import code_files
from .pictures import pictures, places

Grouping = Literal["op", "layer", "type", "scope", "line"]
NO_SCOPE = "(in no scope)"

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class ChangeRow:
    op: int
    """In the report that came after; -1 if it was removed."""
    name: str
    type: str
    before_us: float
    after_us: float
    verdict: Verdict


@dataclass(frozen=True)
class RemovedRow:
    """Where an op that only the other report has belongs in this one's groupings."""

    change: int
    """A position in `Comparison.ops`."""
    graph: int
    place: str
    layers: list[str]
    """Outermost first."""
    line: str
    """As "train.py:14"."""


@dataclass(frozen=True)
class Comparison:
    """The report on screen is "after"; the one chosen in "Compare with" is "before".

    Times are for as many batches as a step has in the report on screen.
    """

    before_batches: int
    after_batches: int
    before_iteration_us: float
    after_iteration_us: float
    iterations_count: bool
    """Whether both programs set their own pace, as training does."""
    before_step_us: float
    after_step_us: float
    tested: bool
    """Whether there were enough steps to tell a change from noise."""
    warnings: list[str]
    ops: list[ChangeRow]
    """Largest real change first."""
    removed: list[RemovedRow]
    verdicts: dict[str, Verdict]
    """Of the groups that changed, by the keys "type NAME", "layer NAME", "line FILE:NUMBER" and "scope GRAPH PLACE"."""


class _Entries:
    """What the entries of a comparison are called, and where they lie, in the words of the report that came after."""

    def __init__(self, before: Study, after: Study, changes: Changes) -> None:
        self._before, self._after, self.changes = before, after, changes
        self._rows = list(zip(changes.before_row.tolist(), changes.after_row.tolist(), strict=True))
        self._paired = [rows for rows in self._rows if min(rows) >= 0]
        self.names: list[str] = []
        self.types: list[str] = []
        for old, new in self._rows:
            rows, row = (before.report.rows, old) if new < 0 else (after.report.rows, new)
            self.names.append(rows.name[row])
            self.types.append(rows.type[row])

    def ids(self, entry: int) -> tuple[str | None, str | None]:
        """Before and after."""
        (old, new), before, after = self._rows[entry], self._before.report.rows.id, self._after.report.rows.id
        return before[old] if old >= 0 else None, after[new] if new >= 0 else None

    def layers(self, depth: int | None, whole_chain: bool = False) -> list[list[str]]:
        """By entry, the layer at that depth if it has one; or it and all around it, outermost first."""
        old, new = (_layer_names(study, depth, whole_chain) for study in (self._before, self._after))
        # A model that was built again has other numbers in its names. Its paired ops show which layer is which.
        now = _renamed(pair for before, after in self._paired for pair in zip(old(before), new(after), strict=False))
        return [
            new(after_row) if after_row >= 0 else [now.get(name, name) for name in old(before_row)]
            for before_row, after_row in self._rows
        ]

    def lines(self) -> list[str]:
        """By entry. An edit moves lines, so a removed op goes where the others of its line went."""
        old, new = (_line_names(study) for study in (self._before, self._after))
        now = _renamed((old(before), new(after)) for before, after in self._paired) | {NO_LINE: NO_LINE}
        return [
            new(after_row) if after_row >= 0 else now.get(old(before_row), f"{old(before_row)} (as it was)")
            for before_row, after_row in self._rows
        ]

    def places(self) -> list[tuple[int, str]]:
        """By entry, its picture and its place there."""
        old, new = (_placer(study) for study in (self._before, self._after))
        position = {picture.name: index for index, picture in enumerate(pictures(self._after).values())}
        found = (new(after_row) if after_row >= 0 else old(before_row) for before_row, after_row in self._rows)
        return [(position.get(picture, 0), place) for picture, place in found]

    def tallied(self, keys: Iterable[tuple[int, _Key]]) -> dict[_Key, Tally]:
        """From pairs of an entry and a group that holds it."""
        members: dict[_Key, list[int]] = defaultdict(list)
        for entry, key in keys:
            members[key].append(entry)
        return dict(zip(members, self.changes.tallies([ints(each) for each in members.values()]), strict=True))


def _renamed(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each old name, the new one that it most often goes with."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for old, new in pairs:
        votes[old][new] += 1
    return {name: counts.most_common(1)[0][0] for name, counts in votes.items()}


def _layer_names(study: Study, depth: int | None, whole_chain: bool) -> Callable[[int], list[str]]:
    tree = layer_tree(study)
    if whole_chain:
        chains = [[tree.layers[each] for each in tree.around(index)[::-1]] for index in range(len(tree.layers))]
        names, layer_of = [[layer.name for layer in chain if layer.depth] for chain in chains], tree.of_row
    else:
        names, layer_of = [[layer.name] for layer in tree.layers], tree.rows_at(depth)
    names.append([])
    return lambda row: names[layer_of.item(row)]


def _line_names(study: Study) -> Callable[[int], str]:
    found, titles = user_lines(study), {file.path: file.title for file in code_files(study)}
    names = [*(f"{titles[each.file]}:{each.line}" for each in found.lines), NO_LINE]
    return lambda row: names[found.of_row.item(row)]


def _placer(study: Study) -> Callable[[int], tuple[str, str]]:
    rows, drawn, placed = study.report.rows, pictures(study), places(study)
    return lambda row: (drawn[rows.graph.item(row)].name, placed.get(row, rows.name[row]))


def comparison(before: Study, before_stats: Stats, after: Study, after_stats: Stats) -> Comparison:
    found = compare(before, before_stats, after, after_stats)
    entries, tallies, rows = _Entries(before, after, found), found.tallies(), found.after_row.tolist()
    order = sorted(range(len(tallies)), key=lambda entry: tallies[entry].rank)
    layers, placed, lines = entries.layers(None, whole_chain=True), entries.places(), entries.lines()
    scopes = {f"{graph} {scope}" for graph, place in placed for scope in _scopes_around(place)}

    def groups(entry: int) -> list[str]:
        graph, place = placed[entry]
        own = (f"{graph} {scope}" for scope in (*_scopes_around(place), place))
        in_layers = (f"layer {name}" for name in layers[entry] or [""])
        in_scopes = (f"scope {each}" for each in own if each in scopes)
        return [f"type {entries.types[entry]}", f"line {lines[entry]}", *in_layers, *in_scopes]

    grouped = entries.tallied((entry, key) for entry in order for key in groups(entry))
    return Comparison(
        before_batches=found.before_batches,
        after_batches=found.after_batches,
        before_iteration_us=round(found.before_iteration_us, 3),
        after_iteration_us=found.after_iteration_us,
        iterations_count=found.iterations_count,
        before_step_us=round(found.before_step_us, 3),
        after_step_us=found.after_step_us,
        tested=found.tested,
        warnings=found.warnings,
        ops=[
            ChangeRow(rows[at], entries.names[at], entries.types[at], each.before_us, each.after_us, each.verdict)
            for at, each in ((at, tallies[at]) for at in order)
        ],
        removed=[
            RemovedRow(change, *placed[at], layers[at], lines[at]) for change, at in enumerate(order) if rows[at] < 0
        ],
        verdicts={key: tally.verdict for key, tally in grouped.items() if tally.verdict != "same"},
    )


def _scopes_around(place: str) -> list[str]:
    parts = place.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts))]


def diff(
    found: Changes, studies: tuple[Study, Study], by: Grouping, depth: int | None, passes: Callable[[str], object]
) -> results.Diff:
    """`passes` says by an op's name whether it counts."""
    entries, tallies = _Entries(*studies, found), found.tallies()
    counted = [entry for entry, name in enumerate(entries.names) if passes(name)]
    batches = 1 if found.before_batches == found.after_batches else found.after_batches

    def each(time: float) -> float:
        return round(time / batches, 3)

    def amount(work: float) -> int | None:
        return None if math.isnan(work) else round(work / batches)

    def changes(rows: Iterable[tuple[str, str, Tally, tuple[str | None, str | None]]]) -> list[results.Change]:
        return [
            results.Change(
                name=name,
                type=kind,
                before_us=each(tally.before_us),
                after_us=each(tally.after_us),
                verdict=tally.verdict,
                before_median_us=each(tally.before_median_us),
                after_median_us=each(tally.after_median_us),
                before_flops=amount(tally.work[0]),
                after_flops=amount(tally.work[1]),
                before_bytes=amount(tally.work[2]),
                after_bytes=amount(tally.work[3]),
                before_id=ids[0],
                after_id=ids[1],
            )
            for name, kind, tally, ids in sorted(rows, key=lambda row: row[2].rank)
        ]

    def grouped(wanted: Grouping) -> list[results.Change] | None:
        if by != wanted:
            return None
        names = _group_names(entries, by, depth)
        tallied = entries.tallied((entry, names[entry]) for entry in counted)
        return changes((name, name if by == "type" else "", tally, (None, None)) for name, tally in tallied.items())

    return results.Diff(
        before_step_us=each(found.before_step_us),
        after_step_us=each(found.after_step_us),
        warnings=found.warnings,
        ops=changes((entries.names[at], entries.types[at], tallies[at], entries.ids(at)) for at in counted),
        per="step" if found.before_batches == found.after_batches else "batch",
        before_iteration_us=each(found.before_iteration_us),
        after_iteration_us=each(found.after_iteration_us),
        iterations_count=found.iterations_count,
        tested=found.tested,
        layers=grouped("layer"),
        types=grouped("type"),
        scopes=grouped("scope"),
        lines=grouped("line"),
    )


def _group_names(entries: _Entries, by: Grouping, depth: int | None) -> list[str]:
    if by == "layer":
        return [names[0] if names else NO_LAYER for names in entries.layers(depth)]
    if by == "line":
        return entries.lines()
    if by == "type":
        return entries.types
    scopes = {scope for name in entries.names for scope in _scopes_around(name)}
    whole = (name if name in scopes else _scopes_around(name)[-1] for name in entries.names)
    return ["/".join(scope.split("/")[: depth or 1]) or NO_SCOPE for scope in whole]
