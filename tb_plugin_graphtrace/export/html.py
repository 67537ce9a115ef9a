"""One page that opens offline with the tab's own frontend, and frozen answers for one trace and choice of steps."""

import base64
import gzip
import html
from pathlib import Path

from ..answers.study import Study
from ..logdir.logdir import Logdir
from ..views.encoding import encoded
from ..views.frozen import frozen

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


def export_html(logdir: Logdir, study: Study, steps: str) -> bytes:
    report, worker = study.report, f"{_static('viz.js')}\n{_static('worker.js')}"
    packed = gzip.compress(encoded(frozen(logdir, study, steps, worker)), compresslevel=6, mtime=0)
    return _PAGE.format(
        title=html.escape(f"GraphTrace: {' '.join(filter(None, (report.run, report.trace)))}"),
        frozen=base64.b64encode(packed).decode(),
        licences=html.escape(_static("THIRD_PARTY_NOTICES.txt"), quote=False),
        script=_static("index.js"),
    ).encode()
