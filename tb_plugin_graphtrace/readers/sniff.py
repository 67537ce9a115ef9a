"""What every reader needs to make sense of a file's first bytes, and the formats that none of them reads."""

import codecs
import re

from ..model.messages import UnreadableError

HEAD_BYTES = 1 << 14

# By the name of the file.
UNSUPPORTED_TRACES = {
    "local.trace": "is a profile of TensorFlow 2.0 or 2.1, which is not supported. Record it with 2.2 or later",
}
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


def refuse_other_formats(head: bytes) -> None:
    for pattern, message in _OTHER_FORMATS:
        if re.match(pattern, head):
            raise UnreadableError(message)
