"""Reports and runs as typed payloads: for the routes, the command line, the Python API and the HTML export alike.

The frontend's types are generated from these dataclasses, with the docstrings under their fields. Times are
microseconds. An "op index" is a row of the report, so it holds for one Structure only.
"""
