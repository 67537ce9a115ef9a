"""Pure functions of the model: the join, steps, statuses, layers, the critical path and comparisons."""
