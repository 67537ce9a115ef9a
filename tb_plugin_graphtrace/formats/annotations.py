"""What `capture` adds to a standard log. TensorFlow ignores node attributes whose names start with "_"."""

FORMAT_VERSION = 3

# From format 2, the plugin name of a summary that holds JSON: {"pipelines": [[function, …], …]}. A function has "name",
# "file", "line", "library", and "place": the kinds of function from the consumer to it, and the branches on the way.
PIPELINES_PLUGIN = "graphtrace_pipelines"

# From format 3. In JSON, a table of stacks: "frames" are [file, function, line], and "stacks" list positions among
# those, outermost first. This summary holds one, with "layers": [model, name, stack]; the stacks "optimizer" and
# "loss"; "statements": [file, line, text]; and "digests", each file's SHA-256.
CODE_PLUGIN = "graphtrace_code"

# Under PyTorch, a key of the execution trace, before its nodes. It holds a table of stacks; "modules", each a list of
# [name, class] from the module that called it down to itself; and "weights", their names. A mark is a node that is
# named by one of these prefixes and a position in that list: around a module's call, before the ops of a line, and
# with a weight as its input.
EXECUTION_KEY = "graphtrace"
MODULE_MARK = "graphtrace module "
STACK_MARK = "graphtrace stack "
WEIGHT_MARK = "graphtrace weight "

# On the first node of the graph.
STACKS = "_graphtrace_stacks"  # string, from format 3: a table of stacks
VERSION = "_graphtrace_version"  # int: FORMAT_VERSION
FUNCTION = "_graphtrace_function"  # string: the function as the profiler names it, "__inference_step_42"

# On any node, in the graph or in its function library.
CAPTURED_NAME = "_graphtrace_name"  # string: the name of a captured variable or constant
STACK = "_graphtrace_stack"  # int, from format 3: a position in that table
SOURCE = "_graphtrace_source"  # string: "path:line"
SOURCE_IS_LIBRARY = "_graphtrace_library_source"  # bool: no frame of the user's was found

PREFIX = "_graphtrace_"
