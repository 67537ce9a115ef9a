"""Tensor values: the dumps of Debugger V2 and of TensorFlow 1's tfdbg, and what `capture` records."""

import re

from ...formats.values import FILE_PATTERN
from ..base import ValuesFormat, on_first_use

CAPTURED_FORMAT = ValuesFormat(
    title="recorded values", named=re.compile(FILE_PATTERN), read=on_first_use(__name__, "captured", "read_captured")
)
V2_FORMAT = ValuesFormat(
    title="Debugger V2 dump",
    named=re.compile(r"tfdbg_events\..*\.(metadata|source_files|stack_frames|graphs|execution|graph_execution_traces)"),
    read=on_first_use(__name__, "v2", "read_v2"),
    is_one_of_a_set=True,
)
TFDBG_FORMAT = ValuesFormat(
    title="tfdbg dump",
    named=re.compile(r"_tfdbg_(core_metadata|graph)_.*|.*_\d+_Debug(Identity|NumericSummary)_\d+(-\d+)?"),
    # One for each call of Session.run, named for its time in microseconds, and in it one for each device.
    folders=re.compile(r"run_\d{15,}_\d+|_tfdbg_device_.*"),
    read=on_first_use(__name__, "tfdbg", "read_tfdbg"),
)
