"""The profiles of TensorFlow and JAX."""

import re

from ..base import TraceFormat, on_first_use

# A plane, an optional id, then a name such as "/host:CPU".
_FIRST_PLANE = re.compile(
    rb"\n[\x80-\xff]*[\x00-\x7f](\x08[\x80-\xff]*[\x00-\x7f])?\x12[\x01-\x7f](/[a-z]+:|Task Env|Host )"
)

FORMAT = TraceFormat(
    title="profile",
    kind="profile",
    named=re.compile(r"(?i)(.*)\.xplane\.pb"),
    starts_like=lambda head: _FIRST_PLANE.match(head) is not None,
    read=on_first_use(__name__, "space", "read_xplane"),
    check_end=on_first_use(__name__, "space", "check_end"),
)
