"""Chrome's trace JSON."""

import re

from ..base import TraceFormat
from .trace import read_trace_json, starts_like_trace

FORMAT = TraceFormat(
    title="trace JSON",
    kind="timeline",
    named=re.compile(r"(?i)(.*?)\.trace\.json(\.gz)?"),
    may_be_named=re.compile(r"(?i)(.*?)\.json(\.gz)?"),
    starts_like=starts_like_trace,
    read=read_trace_json,
)
