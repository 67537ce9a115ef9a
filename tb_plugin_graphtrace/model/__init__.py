"""Graphs, traces and reports as plain data: no I/O and no protobuf."""
