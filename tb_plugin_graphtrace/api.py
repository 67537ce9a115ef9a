"""The Python API. The command line prints what these functions return."""

import dataclasses
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import results
from .analysis.derived import stats_of
from .logdir.opening import open_logdir, open_report
from .logdir.reports import Query
from .model import report as model
from .model.messages import GraphTraceError
from .model.units import microseconds
from .views import answers
from .views.details import details
from .views.ops import chosen_rows, find_row, op_fields
from .views.timeline import chosen_events, rows_of_events
from .views.times import device_totals

if TYPE_CHECKING:
    import pandas

__all__ = ["GraphTraceError", "Report", "diff", "load"]


class Report:
    """A trace joined to its graphs, over a choice of steps. `load` makes one."""

    def __init__(self, joined: model.Report, steps: str) -> None:
        stats, timing = stats_of(joined, steps), joined.timing
        self._joined, self._stats = joined, stats
        self.run: str = joined.run
        self.trace: str | None = joined.trace
        self.host_name: str | None = joined.host
        found, warm_up = (len(timing.steps), timing.steps.warm_up) if timing else (0, 0)
        self.steps = results.Steps(found, len(stats.steps), stats.median_step_us, warm_up, stats.outside_us)
        self.host, self.device = results.Totals(*stats.host), results.Totals(*stats.device)
        self.devices = [results.Device(**each) for each in device_totals(joined, stats)]
        self.notes: list[str] = [note.text for note in joined.notes]
        self.problems: list[str] = [str(problem) for problem in joined.problems]

    def __repr__(self) -> str:
        return (
            f"<Report of run {self.run!r}, trace {self.trace!r}: {len(self._joined.rows)} ops, {self.steps.used} steps>"
        )

    def with_steps(self, steps: str | int) -> "Report":
        """The same join over other steps, without reading anything again."""
        return Report(self._joined, str(steps))

    def ops(self, filter: str | None = None) -> list[results.Op]:
        """Slowest first. `filter` is a regular expression to search for in the names."""
        rows = chosen_rows(self._joined, self._stats, filter)
        return [results.Op(**fields) for fields in op_fields(self._joined, self._stats, rows)]

    def explain(self, op: str) -> results.Explanation:
        """One op, by name or id."""
        index, rows = find_row(self._joined, op), self._joined.rows
        found = details(self._joined, self._stats, index)
        return results.Explanation(
            **next(op_fields(self._joined, self._stats, [index])),
            **{key: found[key] for key in ("reason", "attrs", "step_us", "captured_as")},
            consumers=[rows[each].name for each in found["consumers"]],
            fused=[rows[each].name for each in found["fused"]],
            input_tensors=[results.Tensor(each["dtype"], each["shape"]) for each in found["inputs"] or ()],
            outputs=[results.Tensor(**each) for each in found["outputs"]],
            kernels=[results.Kernel(**each) for each in found["kernels"]],
            variable=found["variable"] and results.Variable(**found["variable"]),
            source=found["source"] and results.Source(**found["source"]),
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
                op=self._joined.rows[row].id if row >= 0 else None,
                device=track.device,
                track=track.name,
                step=int(step) if step >= 0 else None,
                start_us=microseconds(trace.start[event]),
                duration_us=microseconds(trace.duration[event]),
            )

    def to_dataframe(self) -> "pandas.DataFrame":
        """The op table, one column per field of `Op`."""
        try:
            import pandas
        except ImportError as error:
            raise GraphTraceError("A DataFrame needs pandas. Run: pip install pandas") from error
        return pandas.DataFrame(
            list(map(vars, self.ops())), columns=[each.name for each in dataclasses.fields(results.Op)]
        )

    def layers(self) -> results.Layers:
        found = answers.layers(self._joined, self._stats)
        return results.Layers([results.Layer(**_without(each, "ops")) for each in found["layers"]], found["phases"])

    def critical_path(self) -> results.CriticalPath:
        found, rows = answers.critical_path(self._joined, self._stats), self._joined.rows
        return results.CriticalPath(
            **_without(found, "ops", "slack"),
            ops=[results.Link(rows[each["op"]].id, each["name"], each["time_us"]) for each in found["ops"]],
            slack_us={rows[row].id: slack for row, slack in zip(*found["slack"].values(), strict=True)},
        )

    def findings(self) -> list[results.Finding]:
        return [
            results.Finding(**_without(each, "ops"), ops=[self._joined.rows[row].id for row in each["ops"]])
            for each in answers.findings(self._joined, self._stats)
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
) -> Report:
    """Opens a logdir, a run or one file. Raises GraphTraceError if nothing in it can be read."""
    logdir, query = open_logdir(os.fspath(path)), Query(run, trace, host, graph)
    return Report(open_report(logdir, query, None if model is None else os.fspath(model)), str(steps))


def diff(before: Report, after: Report) -> results.Diff:
    """What changed, the largest real change first."""
    found = answers.comparison(before._joined, before._stats, after._joined, after._stats)
    return results.Diff(**_without(found, "ops"), ops=[results.Change(**_without(each, "op")) for each in found["ops"]])


def _without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}
