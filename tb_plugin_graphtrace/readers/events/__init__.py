"""TensorBoard's event files."""

import re

from ...formats.event_files import EXPORT_SUFFIX
from ...formats.records import starts_with_record
from ..base import EventFormat

FORMAT = EventFormat(
    title="event file",
    named=re.compile(r"(?s).*tfevents.*"),
    starts_like=starts_with_record,
    is_export=lambda name, head: name.endswith(EXPORT_SUFFIX),
)
