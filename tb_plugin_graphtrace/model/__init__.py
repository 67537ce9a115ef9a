"""Graphs, traces and reports as columns that never change: no I/O, no protobuf and no framework."""
