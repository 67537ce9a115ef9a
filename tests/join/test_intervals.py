import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tb_plugin_graphtrace.model.intervals import union

spans = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 6)), max_size=8)


def as_set(spans):
    return {instant for start, length in spans for instant in range(start, start + length)}


def as_intervals(spans):
    start, length = np.array(spans, np.int64).reshape(-1, 2).T
    return union(start, start + length)


@given(spans, spans)
def test_intervals_act_as_sets_of_instants(one, other):
    for operation in ("__and__", "__or__", "__sub__"):
        found = getattr(as_intervals(one), operation)(as_intervals(other))
        assert as_set(zip(found.start, found.end - found.start, strict=True)) == getattr(as_set(one), operation)(
            as_set(other)
        )
        assert (found.start < found.end).all() and (found.end[:-1] < found.start[1:]).all()
