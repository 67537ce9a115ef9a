"""The records of Debugger V2, cut down to the fields that we read. They join the schema of `protos.py`."""

SCHEMA: dict[str, dict[str, tuple[int, str]]] = {
    "DebugEvent": {
        "wall_time": (1, "double"),
        "source_file": (4, "SourceFile"),
        "stack_frame_with_id": (6, "StackFrameWithId"),
        "graph_op_creation": (7, "GraphOpCreation"),
        "debugged_graph": (8, "DebuggedGraph"),
        "execution": (9, "Execution"),
        "graph_execution_trace": (10, "GraphExecutionTrace"),
    },
    "SourceFile": {"file_path": (1, "bytes")},
    "StackFrameWithId": {"id": (1, "bytes"), "file_line_col": (2, "FileLineCol")},
    "FileLineCol": {"file_index": (1, "int32"), "line": (2, "int32"), "func": (4, "bytes")},
    "CodeLocation": {"stack_frame_ids": (2, "[bytes]")},
    "GraphOpCreation": {
        "op_type": (1, "bytes"),
        "op_name": (2, "bytes"),
        "graph_id": (4, "bytes"),
        "input_names": (6, "[bytes]"),
        "code_location": (8, "CodeLocation"),
    },
    "DebuggedGraph": {"graph_id": (1, "bytes"), "graph_name": (2, "bytes"), "outer_context_id": (6, "bytes")},
    "Execution": {
        "op_type": (1, "bytes"),
        "graph_id": (3, "bytes"),
        "input_tensor_ids": (4, "[int64]"),
        "output_tensor_ids": (5, "[int64]"),
        "tensor_debug_mode": (6, "int32"),
        "tensor_protos": (7, "[bytes]"),
        "code_location": (8, "CodeLocation"),
    },
    "GraphExecutionTrace": {
        "tfdbg_context_id": (1, "bytes"),
        "op_name": (2, "bytes"),
        "output_slot": (3, "int32"),
        "tensor_debug_mode": (4, "int32"),
        "tensor_proto": (5, "bytes"),
    },
}
