"""The answers that an exported page carries: one trace, one choice of steps, and one step's timeline."""

import dataclasses
from dataclasses import dataclass

from ..answers.findings import Finding, findings
from ..answers.study import Study
from ..logdir.logdir import Logdir
from . import answers
from .details import OpDetails, details
from .listing import Index, ListedRun, RunFiles, RunInfo, run_files, run_info
from .measurements import Measurements, measurements
from .structure import Structure, structure
from .timeline import Timeline, timeline


@dataclass(frozen=True)
class Frozen:
    index: Index
    run: RunInfo
    steps: str
    structure: Structure
    stats: Measurements
    ops: list[OpDetails]
    """By op index."""
    timeline: Timeline | None
    """null when there is no trace."""
    layers: answers.LayerTable
    critical_path: answers.PathTable
    findings: list[Finding]
    files: RunFiles
    worker: str
    """The layout worker's script."""


def frozen(logdir: Logdir, study: Study, steps: str, worker: str) -> Frozen:
    report, stats, run = study.report, study.stats(steps), logdir.run(study.report.run)
    whole_run = run_info(logdir, run)
    hosts = [] if report.host is None else [report.host]
    traces = [dataclasses.replace(each, hosts=hosts) for each in whole_run.traces if each.name == report.trace]
    return Frozen(
        index=Index("", [ListedRun(run.name, empty=False)], run.name, models=[], has_profile_plugin=False, problems=[]),
        run=dataclasses.replace(whole_run, traces=traces),
        steps=steps,
        structure=structure(study),
        stats=measurements(study, stats),
        ops=[details(study, stats, row) for row in range(len(report.rows))],
        timeline=timeline(report, stats) if report.timing else None,
        layers=answers.layers(study, stats),
        critical_path=answers.critical_path(study, stats),
        findings=findings(study, stats),
        files=run_files(logdir, run),
        worker=worker,
    )
