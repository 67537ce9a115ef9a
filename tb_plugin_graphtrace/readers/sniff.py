"""Tells from a file's first bytes which reader it needs."""

import codecs
import re
import zlib
from typing import Literal

from ..formats.records import starts_with_record
from ..model.messages import UnreadableError

HEAD_BYTES = 1 << 14
GZIP_MAGIC = b"\x1f\x8b"

FileKind = Literal["events", "xplane", "trace_json", "model"]

# A plane, an optional id, then a name such as "/host:CPU".
_XPLANE = re.compile(
    rb"\n[\x80-\xff]*[\x00-\x7f](\x08[\x80-\xff]*[\x00-\x7f])?\x12[\x01-\x7f](/[a-z]+:|Task Env|Host )"
)
_STEP_STATS = re.compile(rb"(?s)(\n[\x80-\xff]*[\x00-\x7f]){2}\n./")
_OTHER_FORMATS = [
    (rb"\s*\Z", "is empty"),
    (rb"version https://git-lfs", "is a Git LFS pointer, not the file itself. Run `git lfs pull`"),
    (rb"(?i)\s*<(!doctype|html|\?xml|head)", "is a web page, not a model or a log. Download the raw file"),
    (rb"\x89HDF", "is a Keras HDF5 file, which holds no op graph. Load the model and export a SavedModel"),
    (rb"PK\x03\x04", "is a zip archive. Unpack it; if it is a .keras or PyTorch file, export a SavedModel or a log"),
    (rb"(?s).{4}TFL3", "is a TensorFlow Lite model, which is not supported"),
    (rb"\x08[\x01-\x0f]\x12.(pytorch|tf2onnx|onnx|skl2onnx)", "is an ONNX model, which is not supported"),
]


def decode_text(data: bytes) -> str:
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", "replace")


def _gunzipped(head: bytes) -> bytes:
    try:
        return zlib.decompressobj(31).decompress(head, HEAD_BYTES) if head.startswith(GZIP_MAGIC) else head
    except zlib.error:
        return head


def is_trace_json(head: bytes) -> bool:
    start = decode_text(_gunzipped(head)).lstrip()
    return start[:1] in ("{", "[") and ('"traceEvents"' in start or '"ph"' in start)


def may_hold_step_stats(head: bytes) -> bool:
    """Whether a model file is worth parsing to look for times. Binary step stats open with a device's name."""
    return _STEP_STATS.match(head) is not None or re.search(r"\bdev_stats\s*[:{<]", decode_text(head)) is not None


def refuse_other_formats(head: bytes) -> None:
    for pattern, message in _OTHER_FORMATS:
        if re.match(pattern, head):
            raise UnreadableError(message)


def file_kind(head: bytes) -> FileKind:
    """Whatever is not recognised is left to the model reader, which has to parse a file to know it."""
    if starts_with_record(head):
        return "events"
    if _XPLANE.match(head):
        return "xplane"
    return "trace_json" if is_trace_json(head) else "model"
