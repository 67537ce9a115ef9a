"""Our cut-down descriptors against TensorFlow's own."""

from google.protobuf.descriptor import FieldDescriptor
from tensorflow.compiler.xla.service import hlo_pb2
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.tsl.profiler.protobuf import xplane_pb2

from tb_plugin_graphtrace.formats import protos

# A field may be declared as another type that has the same encoding.
ALSO_READS = {
    FieldDescriptor.TYPE_BYTES: {FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_MESSAGE},
    FieldDescriptor.TYPE_INT32: {FieldDescriptor.TYPE_ENUM},
}
ROOTS = [
    (protos.XSpace, xplane_pb2.XSpace),
    (protos.SavedModel, saved_model_pb2.SavedModel),
    (protos.HloProto, hlo_pb2.HloProto),
]


def is_repeated(field):
    return field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED


def test_every_field_agrees():
    pending = [(ours.DESCRIPTOR, theirs.DESCRIPTOR) for ours, theirs in ROOTS]
    checked = set()
    while pending:
        ours, theirs = pending.pop()
        checked.add(ours.name)
        for field in ours.fields:
            original = theirs.fields_by_name[field.name]
            assert (field.number, is_repeated(field)) == (original.number, is_repeated(original)), field.full_name
            assert original.type in {field.type, *ALSO_READS.get(field.type, ())}, field.full_name
            if field.message_type and field.message_type.name not in checked:
                pending.append((field.message_type, original.message_type))
    assert checked == set(protos.SCHEMA)
