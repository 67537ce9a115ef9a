"""GraphTrace: each op of a model with its inputs, beside its trace timings."""
