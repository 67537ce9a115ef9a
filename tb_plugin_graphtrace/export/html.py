"""One page that opens offline with the tab's own frontend, and frozen answers for one trace and choice of steps."""

import base64
import gzip
import html
import json
from pathlib import Path

from ..analysis.derived import stats_of
from ..logdir import listing
from ..logdir.logdir import Logdir
from ..model.report import Report
from ..views import answers
from ..views.details import details
from ..views.structure import structure
from ..views.timeline import timeline
from ..views.times import times

STATIC = Path(__file__).parents[1] / "static"

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<body>
<script type="application/octet-stream" id="graphtrace-frozen">{frozen}</script>
<script type="text/plain" id="graphtrace-licences">{licences}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


def export_html(logdir: Logdir, report: Report, steps: str) -> bytes:
    stats, run = stats_of(report, steps), logdir.run(report.run)
    run_info = listing.run_info(logdir, run)
    run_info["traces"] = [
        each | {"hosts": [report.host]} for each in run_info["traces"] if each["name"] == report.trace
    ]
    only_run = {"runs": [{"name": run.name, "empty": False}], "default_run": run.name, "models": [], "problems": []}
    frozen = {
        "index": {"logdir": "", "has_profile_plugin": False, **only_run},
        "run": run_info,
        "steps": steps,
        "structure": structure(report),
        "stats": times(report, stats),
        "ops": [details(report, stats, index) for index in range(len(report.rows))],
        "timeline": timeline(report, stats) if report.timing else None,
        "layers": answers.layers(report, stats),
        "critical_path": answers.critical_path(report, stats),
        "findings": answers.findings(report, stats),
        "files": listing.files(logdir, run),
        "worker": f"{_static('viz.js')}\n{_static('worker.js')}",
    }
    packed = gzip.compress(json.dumps(frozen, separators=(",", ":")).encode(), compresslevel=6, mtime=0)
    return _PAGE.format(
        title=html.escape(f"GraphTrace: {' '.join(filter(None, (report.run, report.trace)))}"),
        frozen=base64.b64encode(packed).decode(),
        licences=html.escape(_static("THIRD_PARTY_NOTICES.txt"), quote=False),
        script=_static("index.js"),
    ).encode()
