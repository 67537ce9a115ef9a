"""The Python API. The command line prints what these functions return."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np

from . import results
from .answers.diff import compare
from .answers.findings import findings
from .answers.gains import op_gains
from .answers.study import Study
from .logdir.code import viewed_with
from .logdir.opening import open_logdir, open_study, with_model
from .logdir.reports import Query
from .logdir.summaries import anywhere
from .model.columns import ints, where
from .model.cost import Peaks
from .model.messages import GraphTraceError, choose
from .model.units import microseconds
from .views import answers, comparison, predictions, time_spent
from .views.comparison import Grouping
from .views.details import details
from .views.efficiency import efficiency
from .views.groups import explain_group
from .views.hosts import hosts
from .views.layers import layers
from .views.lines import lines
from .views.lookup import find_row
from .views.measurements import device_totals
from .views.memory import memory
from .views.op_table import op_results
from .views.ops import chosen_rows, filtered, name_test
from .views.records import columns, record
from .views.timeline import chosen_events, rows_of_events
from .views.values import TensorList, tensor_list

if TYPE_CHECKING:
    import pandas

__all__ = ["GraphTraceError", "Report", "diff", "load"]


class _Origin(NamedTuple):
    """What a report was loaded with, which leads to the other hosts of its job."""

    path: str
    query: Query
    model: str | None


class Report:
    """A trace joined to its graphs, over a choice of steps. `load` makes one."""

    def __init__(self, study: Study, steps: str, origin: _Origin | None = None) -> None:
        self._choice, self._origin = steps, origin
        joined, stats = study.report, study.stats(steps)
        self._study, self._joined, self._stats = study, joined, stats
        self.run: str = joined.run
        self.trace: str | None = joined.trace
        self.host_name: str | None = joined.host
        self.steps = time_spent.steps(study, stats)
        self.host, self.device = results.Totals(*stats.host), results.Totals(*stats.device)
        self.devices = device_totals(joined, stats)
        self.notes: list[str] = [note.text for note in joined.notes]
        self.problems: list[str] = [str(problem) for problem in joined.problems]

    def __repr__(self) -> str:
        return (
            f"<Report of run {self.run!r}, trace {self.trace!r}: {len(self._joined.rows)} ops, {self.steps.used} steps>"
        )

    def with_steps(self, steps: str | int) -> "Report":
        """The same join over other steps, without reading anything again."""
        return Report(self._study, str(steps), self._origin)

    def ops(self, filter: str | None = None, *, gains: bool = False) -> list[results.Op]:
        """Slowest first. `filter` is a regular expression to search for in the names; `gains` adds `gain_us`."""
        return list(op_results(self._study, self._stats, chosen_rows(self._joined, self._stats, filter), gains))

    def explain(self, op: str) -> results.Explanation | results.Group:
        """One op, by name or id; else a layer or a scope. A name that ends in "/" is always a scope's."""
        try:
            row = find_row(self._joined, op)
        except GraphTraceError:
            if (group := explain_group(self._study, self._stats, op)) is None:
                raise
            return group
        return self._explain_op(row)

    def _explain_op(self, row: int) -> results.Explanation:
        names = self._joined.rows.name
        (listed,) = op_results(self._study, self._stats, ints([row]), costly_too=True)
        found = details(self._study, self._stats, row)
        return results.Explanation(
            **vars(listed),
            reason=found.reason,
            consumers=[names[each] for each in found.consumers],
            attrs=found.attrs,
            input_tensors=[given.tensor for given in found.inputs or ()],
            outputs=found.outputs,
            kernels=found.kernels,
            fused=[names[each] for each in found.fused],
            step_us=found.step_us,
            variable=found.variable,
            captured_as=found.captured_as,
            source=found.source,
            rounds=found.rounds,
            stack=found.stack,
        )

    def events(self) -> Iterator[results.Event]:
        """The events of the chosen steps, in order of start."""
        timing = self._joined.timing
        if timing is None:
            return
        trace, (events, steps) = timing.trace, chosen_events(timing, self._stats)
        for event, step, row in zip(events, steps, rows_of_events(timing, events), strict=True):
            track = trace.tracks[trace.track[event]]
            yield results.Event(
                name=trace.labels[trace.label[event]].text,
                op=self._joined.rows.id[row] if row >= 0 else None,
                device=track.device,
                track=track.name,
                step=int(step) if step >= 0 else None,
                start_us=microseconds(trace.start[event]),
                duration_us=microseconds(trace.duration[event]),
            )

    def to_dataframe(self, *, gains: bool = False) -> "pandas.DataFrame":
        """The op table, one column per field and measure of `Op`."""
        try:
            import pandas
        except ImportError as error:
            raise GraphTraceError("A DataFrame needs pandas. Run: pip install pandas") from error
        return pandas.DataFrame(list(map(record, self.ops(gains=gains))), columns=columns(results.Op, gains))

    def budget(self) -> results.Budget:
        return time_spent.budget(self._study, self._stats)

    def what_if(self, scale: Mapping[str, float] | None = None, *, scale_input: float = 1.0) -> results.WhatIf:
        """An iteration's time if the ops whose names match each regular expression took that factor of theirs."""
        return predictions.what_if(self._study, self._stats, scale or {}, scale_input)

    def layers(self, *, depth: int | None = None, filter: str | None = None) -> results.Layers:
        """A model's own layers are at depth 1. By default, nested models and blocks are open too."""
        return layers(self._study, self._stats, _checked(depth), filtered(self._joined, filter))

    def lines(self, *, filter: str | None = None) -> results.Lines:
        """The user's own lines, the costliest first."""
        return lines(self._study, self._stats, filtered(self._joined, filter))

    def efficiency(self, *, peak_flops: float | None = None, peak_bandwidth: float | None = None) -> results.Efficiency:
        """The peaks are one device's FLOP/s and bytes/s."""
        return efficiency(self._study, self._stats, Peaks(peak_flops, peak_bandwidth))

    def memory(
        self, *, basis: str | None = None, allocator: str | None = None, at_us: float | None = None
    ) -> results.Memory:
        """What is alive at the peak, or at a time from the start of the trace."""
        return memory(self._study, self._stats, basis, allocator, at_us)

    def critical_path(self) -> results.CriticalPath:
        path, ids = answers.critical_path(self._study, self._stats), self._joined.rows.id
        gains = op_gains(self._study, self._stats)
        return results.CriticalPath(
            step=path.step,
            note=path.note,
            step_us=path.step_us,
            length_us=path.length_us,
            input_wait_us=path.input_wait_us,
            rest_us=path.rest_us,
            ops=[self._link(link) for link in path.ops],
            slack_us={ids[row]: slack for row, slack in zip(path.slack.op, path.slack.slack_us, strict=True)},
            gain_us={ids[row]: round(gains.item(row), 3) for row in where(~np.isnan(gains))},
            summary=path.summary,
            step_number=path.step_number,
        )

    def _link(self, link: answers.PathLink) -> results.Link:
        rows, times = self._joined.rows, zip(link.members, link.member_us, strict=True)
        members = tuple(results.Link(rows.id[row], rows.name[row], time) for row, time in times)
        return results.Link(rows.id[link.op], link.name, link.time_us, members)

    def values(self, filter: str | None = None, *, call: int | None = None) -> TensorList:
        """The first NaN, and what the tensors held in one call: by default the one that went bad, else the last."""
        return tensor_list(self._study, filter, call)

    def hosts(self, *, scheduler: str | None = None, workers: int | None = None) -> results.Hosts:
        """Every host of this trace's job, read by local processes, or by the Dask cluster at `scheduler`."""
        if self._origin is None or self.trace is None:
            raise GraphTraceError("Comparing hosts needs a trace that `load` opened.")
        logdir = open_logdir(self._origin.path)
        query = dataclasses.replace(self._origin.query, run=self.run, trace=self.trace)
        return hosts(logdir, with_model(logdir, query, self._origin.model), self._choice, scheduler, workers)

    def findings(self) -> list[results.Finding]:
        ids = self._joined.rows.id
        return [
            results.Finding(
                each.kind, each.text, each.evidence, [ids[row] for row in each.ops], each.gain_us, each.predicted_us
            )
            for each in findings(self._study, self._stats)
        ]


def load(
    path: str | os.PathLike[str],
    *,
    run: str | None = None,
    trace: str | None = None,
    host: str | None = None,
    graph: str | None = None,
    model: str | os.PathLike[str] | None = None,
    steps: str | int = "steady",
    kind: str | None = None,
    source_root: str | os.PathLike[str] | None = None,
    own_packages: Sequence[str] | None = None,
    batch_size: int | None = None,
) -> Report:
    """Opens a logdir, a run or one file. Raises GraphTraceError if nothing in it can be read."""
    logdir, query = open_logdir(os.fspath(path)), Query(run, trace, host, graph, kind=kind)
    paired = None if model is None else os.fspath(model)
    study = open_study(logdir, query, paired, batch_size=batch_size)
    root = None if source_root is None else os.fspath(source_root)
    study = viewed_with(study, root, [own_packages] if isinstance(own_packages, str) else own_packages)
    return Report(study, str(steps), _Origin(anywhere(os.fspath(path)), query, paired))


def diff(
    before: Report, after: Report, *, by: Grouping = "op", depth: int | None = None, filter: str | None = None
) -> results.Diff:
    """What changed, the largest real change first. `by` adds the same by "layer", "line", "type" or "scope"."""
    choose(by, get_args(Grouping), "grouping")
    found = compare(before._study, before._stats, after._study, after._stats)
    return comparison.diff(found, (before._study, after._study), by, _checked(depth), name_test(filter))


def _checked(depth: int | None) -> int | None:
    if depth is not None and depth < 1:
        raise GraphTraceError(f"A depth is 1 or more, not {depth}.")
    return depth
