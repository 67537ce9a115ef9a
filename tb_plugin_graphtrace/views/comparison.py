"""A comparison by op, with the verdicts on the groups that the tab shows."""

from collections.abc import Callable
from dataclasses import dataclass

from ..answers.diff import Changes, Verdict, compare
from ..answers.study import Study
from ..model.timing import Stats
from ..questions.diff.besides import memory_change, remarks
from ..questions.diff.entries import Entries, scopes_around
from .pictures import pictures, places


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
    before_step_us: float
    after_step_us: float
    tested: bool
    """Whether there were enough steps to tell a change from noise."""
    warnings: list[str]
    remarks: list[str]
    """Lines on the whole runs, slow steps and memory."""
    ops: list[ChangeRow]
    """Largest real change first."""
    removed: list[RemovedRow]
    verdicts: dict[str, Verdict]
    """Of the groups that changed, by the keys "type NAME", "layer NAME", "line FILE:NUMBER" and "scope GRAPH PLACE"."""


def _places(before: Study, after: Study, changes: Changes) -> list[tuple[int, str]]:
    """Gives each entry its picture and its place there."""
    old, new = _placer(before), _placer(after)
    position = {picture.name: index for index, picture in enumerate(pictures(after).values())}
    rows = zip(changes.before_row.tolist(), changes.after_row.tolist(), strict=True)
    drawn = (new(after_row) if after_row >= 0 else old(before_row) for before_row, after_row in rows)
    return [(position.get(picture, 0), place) for picture, place in drawn]


def _placer(study: Study) -> Callable[[int], tuple[str, str]]:
    rows, drawn, placed = study.report.rows, pictures(study), places(study)
    return lambda row: (drawn[rows.graph.item(row)].name, placed.get(row, rows.name[row]))


def comparison(before: Study, after: Study, after_stats: Stats) -> Comparison:
    # Step numbers mean nothing in another trace.
    before_stats = before.stats("all" if after_stats.whole else "steady")
    changes = compare(before, before_stats, after, after_stats)
    entries, tallies, rows = Entries(before, after, changes), changes.tallies(), changes.after_row.tolist()
    order = sorted(range(len(tallies)), key=lambda entry: tallies[entry].rank)
    layers, placed, lines = entries.layers(None, whole_chain=True), _places(before, after, changes), entries.lines()
    scopes = {f"{graph} {scope}" for graph, place in placed for scope in scopes_around(place)}

    def groups(entry: int) -> list[str]:
        graph, place = placed[entry]
        own = (f"{graph} {scope}" for scope in (*scopes_around(place), place))
        in_layers = (f"layer {name}" for name in layers[entry] or [""])
        in_scopes = (f"scope {each}" for each in own if each in scopes)
        return [f"type {entries.types[entry]}", f"line {lines[entry]}", *in_layers, *in_scopes]

    sides = (before, before_stats), (after, after_stats)
    grouped = entries.tallied((entry, key) for entry in order for key in groups(entry))
    return Comparison(
        before_batches=changes.before_batches,
        after_batches=changes.after_batches,
        before_iteration_us=round(changes.before_iteration_us, 3),
        after_iteration_us=changes.after_iteration_us,
        before_step_us=round(changes.before_step_us, 3),
        after_step_us=changes.after_step_us,
        tested=changes.tested,
        warnings=changes.warnings,
        remarks=list(remarks(*sides, memory_change(*sides))),
        ops=[
            ChangeRow(rows[at], entries.names[at], entries.types[at], each.before_us, each.after_us, each.verdict)
            for at, each in ((at, tallies[at]) for at in order)
        ],
        removed=[
            RemovedRow(change, *placed[at], layers[at], lines[at]) for change, at in enumerate(order) if rows[at] < 0
        ],
        verdicts={key: tally.verdict for key, tally in grouped.items() if tally.verdict != "same"},
    )
