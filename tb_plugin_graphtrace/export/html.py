"""One page that opens offline with the tab's own frontend, and frozen answers for one trace and choice of steps."""

import base64
import gzip
import html
from collections.abc import Mapping
from pathlib import Path

from ..answers.study import Study
from ..logdir.logdir import Logdir
from ..model.messages import GraphTraceError
from ..render.page import printable
from ..views.frozen import frozen
from .paths import PathHider
from .strings import without_strings

STATIC = Path(__file__).parents[1] / "static"
# An op takes up to 1.6 kB of the page's JSON, and Chrome opens no text of over 536 million characters.
MOST_OPS = 300_000

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<body>
<script type="application/octet-stream" id="graphtrace-frozen">{frozen}</script>
<script type="application/octet-stream" id="graphtrace-worker">{worker}</script>
<script type="text/plain" id="graphtrace-licences">{licences}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def export_html(
    logdir: Logdir,
    study: Study,
    steps: str,
    before: Study | None = None,
    view: Mapping[str, str] | None = None,
    raw_values: bool = False,
) -> bytes:
    """`before` is what the study is compared with, and `view` the tab's address, on which the page opens."""
    report, paths = study.report, PathHider(logdir.paths.values())
    if len(report.rows) > MOST_OPS:
        raise GraphTraceError(
            f"The run {report.run!r} has {len(report.rows):,} ops, and a page can hold {MOST_OPS:,}. "
            "Open it in TensorBoard, or write its op table with `graphtrace ops --format csv`."
        )
    whole = frozen(logdir, study, steps, before, view or {}, raw_values)
    answers = paths.encode(whole if raw_values else without_strings(whole, study))
    names = filter(None, (report.run, report.trace, report.host if report.is_of_job else None))
    return _PAGE.format(
        title=html.escape(printable(paths.hide(f"GraphTrace: {' '.join(names)}"))),
        frozen=_packed(answers),
        worker=_packed(f"{_static('viz.js')}\n{_static('worker.js')}"),
        licences=html.escape(_static("THIRD_PARTY_NOTICES.txt"), quote=False),
        script=_static("index.js"),
    ).encode()
