"""Writes formats/op_outputs.json from TensorFlow's op registry. Run it with a current tensorflow-cpu."""

import json
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.client import pywrap_tf_session

TABLE = Path(__file__).parents[1] / "tb_plugin_graphtrace/formats/op_outputs.json"


def outputs(op) -> list:
    defaults = {attr.name: attr.default_value for attr in op.attr}
    return [
        [
            output.name,
            output.type_attr or output.type_list_attr,
            defaults[output.type_attr].type if output.type_attr else output.type,
            output.number_attr,
        ]
        for output in op.output_arg
    ]


def main() -> None:
    registry = OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    rows = [f"{json.dumps(op.name)}:{json.dumps(outputs(op), separators=(',', ':'))}" for op in registry.op]
    TABLE.write_text("{\n" + ",\n".join(sorted(rows)) + "\n}\n")
    print(f"{len(rows)} ops from TensorFlow {tf.__version__}")


if __name__ == "__main__":
    main()
