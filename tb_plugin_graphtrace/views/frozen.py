"""The answers that an exported page carries: one trace, one choice of steps, and one iteration's timeline."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from ..answers.study import Study
from ..logdir.logdir import Logdir
from ..questions.efficiency import Roofline, roofline
from ..questions.explain.details import OpDetails, details
from .comparison import Comparison, comparison
from .critical_path import PathTable, critical_path
from .efficiency import given_peaks
from .findings import ShownFinding, shown_findings
from .kernels import KernelRow, kernel_rows
from .layers import LayerTable, layer_table
from .listing import Index, ListedRun, RunFiles, RunInfo, run_files, run_info
from .measurements import MeasureColumn, Measurements, measurements, replay_measures
from .memory import MemoryCurve, MemoryMoment, curve, moment
from .python_lane import PythonStretch, python_lane
from .shapes import shapes
from .steps import StepBars, step_bars
from .structure import Structure, structure
from .texts import all_texts
from .time_spent import BudgetPart, PartSpans, budget_bar, spans_of_parts
from .timeline import Timeline, timeline, window_of
from .values import CallValues, exported_values


@dataclass(frozen=True)
class Frozen:
    index: Index
    run: RunInfo
    steps: str
    structure: Structure
    stats: Measurements
    replay_measures: list[MeasureColumn]
    budget: list[BudgetPart]
    step_bars: StepBars | None
    part_spans: list[PartSpans]
    ops: list[OpDetails]
    """By op index."""
    timeline: Timeline | None
    """null when there is no trace."""
    python_lane: list[PythonStretch] | None
    kernels: list[KernelRow]
    layers: LayerTable
    critical_path: PathTable
    findings: list[ShownFinding]
    values: list[CallValues]
    roofline: Roofline | None
    memory_curve: MemoryCurve | None
    memory: MemoryMoment | None
    """At the peak."""
    files: RunFiles
    comparison: Comparison | None
    before: RunInfo | None
    """The run that it is compared with."""
    view: dict[str, str]
    """The tab's address when the page was exported."""


def _run_with_one_trace(logdir: Logdir, study: Study) -> RunInfo:
    report = study.report
    whole, hosts = run_info(logdir, logdir.run(report.run)), [] if report.host is None else [report.host]
    traces = [dataclasses.replace(each, hosts=hosts) for each in whole.traces if each.name == report.trace]
    return dataclasses.replace(whole, traces=traces)


def frozen(
    logdir: Logdir, study: Study, steps: str, before: Study | None, view: Mapping[str, str], raw_values: bool = False
) -> Frozen:
    report, stats, run = study.report, study.stats(steps), logdir.run(study.report.run)
    drawn, window = structure(study), window_of(study, stats, None) if report.timing else None
    return Frozen(
        index=Index(
            logdir.shown, [ListedRun(run.name, empty=False)], run.name, models=[], has_profile_plugin=False, problems=[]
        ),
        run=_run_with_one_trace(logdir, study),
        steps=steps,
        structure=dataclasses.replace(drawn, texts=drawn.texts or all_texts(study), shapes=shapes(study)),
        stats=measurements(study, stats, whole=True),
        replay_measures=replay_measures(study, stats, whole=True),
        budget=budget_bar(study, stats),
        step_bars=step_bars(study),
        part_spans=spans_of_parts(study, stats, window) if window else [],
        ops=[details(study, stats, row) for row in range(len(report.rows))],
        timeline=timeline(study, stats) if report.timing else None,
        python_lane=python_lane(study, stats, window) if window else None,
        kernels=kernel_rows(study, stats),
        layers=layer_table(study, stats),
        critical_path=critical_path(study, stats),
        findings=shown_findings(study, stats),
        values=exported_values(study, raw_values),
        roofline=roofline(study, stats, given_peaks(view)),
        memory_curve=curve(study, stats, window) if window else None,
        memory=moment(study, stats),
        files=run_files(logdir, run),
        comparison=None if before is None else comparison(before, study, stats),
        before=None if before is None else _run_with_one_trace(logdir, before),
        view=dict(view),
    )
