"""Chrome's trace JSON."""

import re

from ...formats.exported_trace import is_exported
from ..base import TraceFormat, on_first_use
from ..sniff import decode_text


def _starts_like_trace(head: bytes) -> bool:
    start = decode_text(head).lstrip()
    return start[:1] in ("{", "[") and ('"traceEvents"' in start or '"ph"' in start)


FORMAT = TraceFormat(
    title="trace JSON",
    kind="timeline",
    named=re.compile(r"(?i)(.*?)\.trace\.json"),
    may_be_named=re.compile(r"(?i)(.*?)\.json"),
    starts_like=_starts_like_trace,
    is_export=lambda name, head: is_exported(decode_text(head())),
    common=True,
    copy_name="perfetto_trace",  # from JAX's `create_perfetto_trace`
    read=on_first_use(__name__, "trace", "read_trace_json"),
)
