"""Replays an allocator's events."""

from collections.abc import Container, Sequence

import numpy as np

from ...model.coded import Coded, repeated
from ...model.columns import Ints, ints
from ...model.memory import Allocations
from ...model.text import listed
from ...model.timing import Stats
from ...model.units import bytes_text
from ..study import Study, remembered
from .blocks import EVER, FOREVER, Account, Block, Blocks, as_columns, joined
from .growth import Growth, bytes_per_step, growth, left_behind
from .kinds import kinds_by_time, variables, written_variables

BEFORE_THE_TRACE = "(allocated before the trace)"
_NO_OP = "(no op named)"
_TOLERANCE = 0.02
_LISTED_ALLOCATORS = 4


@remembered
def allocators(study: Study) -> Sequence[Allocations]:
    """Lists the allocators. Those that hold tensors come first, and among them the fullest."""
    recorded = study.timing.trace.facts.allocations()
    return sorted(recorded, key=lambda each: (each.stages_copies, -int(each.in_use.max())))


def growth_in(study: Study, events: Allocations) -> Growth | None:
    size = bytes_per_step(study, events)
    return None if size is None else growth(study, events, size, _replayed(study, events) if size else None)


def measured(study: Study, stats: Stats, events: Allocations, until: int | None) -> Account:
    """Accounts for memory by an allocator's events. With `until`, a failure's time, the peak is the highest so far."""
    steps, length = study.timing.steps, max(study.timing.trace.length, int(events.time[-1]))
    searched = (0, length if until is None else until)
    if until is None and stats.steps and not stats.whole:
        searched = int(steps.opened[stats.steps].min()), int(steps.end[stats.steps].max())
    blocks, before = _replayed(study, events), int(events.in_use[0] - events.change[0])
    lasting = max(before - int(blocks.bytes[blocks.start == EVER].sum()), 0)
    older = _older_blocks(
        study, lasting, set(written_variables(study, blocks.row).values()), is_whole=events.gap is None
    )
    first, last = np.searchsorted(events.time, searched, "right")
    own_peak = int(np.append(before, events.in_use)[first : last + 1].max())

    notes = []
    if events.gap:
        notes.append(f"{events.gap} {study.timing.trace.facts.how_to_record_allocations}".strip())
    if len(older) > 1:
        notes.append("The variables are older than the trace, so their sizes are taken from the graph.")
    if events.peak_ever > own_peak * (1 + _TOLERANCE):
        notes.append(f"At another time since the process began, this allocator held {bytes_text(events.peak_ever)}.")
    if others := [each.allocator for each in allocators(study) if each is not events]:
        notes.append(f"Other allocators, for --allocator: {listed(others, _LISTED_ALLOCATORS)}.")
    return Account(
        basis="measured",
        blocks=joined(blocks, as_columns(older)),
        known=(0, length),
        searched=searched,
        source=f"Measured, from the events of the allocator {events.allocator}.",
        notes=notes,
        partial=events.gap is not None,
        allocator=events.allocator,
        own_peak=own_peak,
        reserved=None if events.reserved is None else (events.time, events.reserved),
    )


def _replayed(study: Study, events: Allocations) -> Blocks:
    """A block ends with the next event at its address. A free that follows no allocation is of an older block."""
    order = np.argsort(events.address, kind="stable")
    continues = np.append(events.address[order[1:]] == events.address[order[:-1]], False)
    end, is_first = np.empty(len(order), np.int64), np.empty(len(order), np.bool_)
    end[order], is_first[order] = np.where(continues, np.roll(events.time[order], -1), FOREVER), ~np.roll(continues, 1)
    taken, freed = np.flatnonzero(events.change > 0), np.flatnonzero((events.change < 0) & is_first)

    row = _rows_named(study, events.op.values)[events.op.codes[taken]]
    made = Blocks(
        row=row,
        bytes=events.change[taken],
        kind=kinds_by_time(study, row, events.time[taken], end[taken]),
        start=events.time[taken],
        end=end[taken],
        shape=events.shape.take(taken),
        name=Coded(events.op.codes[taken], [name or _NO_OP for name in events.op.values]),
    )
    if bytes_per_step(study, events):
        made = made.with_kind(left_behind(study, made), "left_behind")
    older = Blocks(
        row=np.full(len(freed), -1),
        bytes=-events.change[freed],
        kind=repeated("unknown", len(freed)),
        start=np.full(len(freed), EVER),
        end=events.time[freed],
        shape=repeated("", len(freed)),
        name=repeated(BEFORE_THE_TRACE, len(freed)),
    )
    return joined(made, older)


def _rows_named(study: Study, names: Sequence[str]) -> Ints:
    """The row that has the time of the kernel with each name, else that of the op with it; or -1."""
    timing = study.timing
    rows = {name: row for row, name in enumerate(study.report.rows.name)}
    if len(timing.groups):
        slowest_last = np.argsort(timing.groups.time)
        labels, owners = (column[slowest_last].tolist() for column in (timing.groups.label, timing.groups.row))
        rows |= {timing.trace.labels[label].name: row for label, row in zip(labels, owners, strict=True)}
    return ints(rows.get(name, -1) if name else -1 for name in names)


def _older_blocks(study: Study, size: int, moved: Container[int], is_whole: bool) -> list[Block]:
    """Lists the blocks that were there throughout.

    The variables that were not `moved` to new blocks are among it, if they fit.
    """
    graphs = study.report.paired_graphs if is_whole else []
    main = max(graphs, key=lambda shown: len(shown.graph.ops), default=None)
    stored = [] if main is None else [each for each in variables(study, main) if each.row not in moved]
    blocks: list[Block] = []
    for kind in ("weights", "optimizer_state"):
        own = [each for each in stored if each.kind == kind]
        if (needed := sum(each.bytes for each in own)) <= size:
            blocks, size = blocks + own, size - needed
    return [*blocks, Block(-1, size, "unknown", name=BEFORE_THE_TRACE)]
