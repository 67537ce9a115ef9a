"""TensorFlow's GraphDef, and the messages that hold one: SavedModel, MetaGraphDef and RunMetadata."""

import re

from ..base import ModelFormat, on_first_use

SAVED_MODEL_DEBUG_INFO = "debug/saved_model_debug_info.pb"
# What TensorFlow and the Profile plugin write beside models and profiles.
_NOT_A_MODEL = (
    r"(fingerprint|keras_metadata|\w*debug_info|projector_config|tfhub_module)\.pb(txt)?"
    r"|.*\.(hlo_proto|op_stats\w*|\w+_stats|overview_page|input_pipeline|memory_profile)\.pb"
)

FORMAT = ModelFormat(
    title="model",
    named=re.compile(rf"(?!({_NOT_A_MODEL})\Z).*\.(?i:pb|pbtxt|meta)"),
    read=on_first_use(__name__, "model_file", "read_model_file"),
    excerpt=on_first_use(__name__, "model_file", "model_excerpt"),
    may_hold_trace=on_first_use(__name__, "model_file", "may_hold_step_stats"),
)
