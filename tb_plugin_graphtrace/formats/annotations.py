"""What `capture` adds to a standard log. TensorFlow ignores node attributes whose names start with "_"."""

FORMAT_VERSION = 2

# From format 2, the plugin name of a summary that holds JSON: {"pipelines": [[function, …], …]}. A function has "name",
# "file", "line", "library", and "place": the kinds of function from the consumer to it, and the branches on the way.
PIPELINES_PLUGIN = "graphtrace_pipelines"

# On the first node of the graph.
VERSION = "_graphtrace_version"  # int: FORMAT_VERSION
FUNCTION = "_graphtrace_function"  # string: the function as the profiler names it, "__inference_step_42"

# On any node, in the graph or in its function library.
CAPTURED_NAME = "_graphtrace_name"  # string: the name of a captured variable or constant
SOURCE = "_graphtrace_source"  # string: "path:line"
SOURCE_IS_LIBRARY = "_graphtrace_library_source"  # bool: no frame of the user's was found

PREFIX = "_graphtrace_"
