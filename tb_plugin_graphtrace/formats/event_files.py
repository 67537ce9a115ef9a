"""Names and contents of the event files that we write."""

import time
from collections.abc import Iterable
from typing import Any

from .records import frame

# Profile plugins up to 2.18 look for profiles only beside an event file.
PROFILE_MARKER_SUFFIX = "profile-empty"
# Tells what `graphtrace export` wrote from what a training script did.
EXPORT_SUFFIX = "graphtrace-export"


def event_file_name(suffix: str) -> str:
    import socket  # Reading needs none of it.

    return f"events.out.tfevents.{int(time.time())}.{socket.gethostname()}.{suffix}"


def event_file_bytes(events: Iterable[Any] = ()) -> bytes:
    from tensorboard.compat.proto.event_pb2 import Event  # Telling files apart by their names needs no protobuf.

    first = Event(wall_time=time.time(), file_version="brain.Event:2")
    return b"".join(frame(event.SerializeToString()) for event in (first, *events))
