"""TensorFlow's GraphDef, and the messages that hold one: SavedModel, MetaGraphDef and RunMetadata."""

import re

from ..base import ModelFormat
from .model_file import may_hold_step_stats, model_excerpt, read_model_file

# What TensorFlow and the Profile plugin write beside models and profiles.
_NOT_A_MODEL = (
    r"(fingerprint|keras_metadata|\w*debug_info|projector_config|tfhub_module)\.pb(txt)?"
    r"|.*\.(hlo_proto|op_stats\w*|\w+_stats|overview_page|input_pipeline|memory_profile)\.pb"
)

FORMAT = ModelFormat(
    title="model",
    named=re.compile(rf"(?!({_NOT_A_MODEL})\Z).*\.(?i:pb|pbtxt|meta)"),
    read=read_model_file,
    excerpt=model_excerpt,
    may_hold_trace=may_hold_step_stats,
)
