"""The quick ways to group rows and round times give what the plain ways do."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tb_plugin_graphtrace.model.columns import group_rows, order_by
from tb_plugin_graphtrace.model.units import each_rounded

# A column may be constant, dense, or spread over all 64 bits.
numbers = st.sampled_from([st.just(7), st.integers(-1, 3), st.integers(0, 5000), st.integers(-(2**63), 2**63 - 1)])
tables = st.lists(numbers, min_size=1, max_size=4).flatmap(lambda kinds: st.lists(st.tuples(*kinds), min_size=1))


@given(tables)
def test_groups_are_the_distinct_rows_in_order(rows):
    examples, group = group_rows(*np.array(rows, np.int64).T)
    distinct = sorted(set(rows))
    assert [rows[at] for at in examples] == distinct
    assert [distinct[at] for at in group] == rows


@given(st.lists(st.integers(0, 10**13).map(lambda halves: halves / 2000) | st.floats(-1e13, 1e13)))
def test_many_times_are_rounded_as_one_is(times):
    assert each_rounded(np.array(times)).tolist() == [round(each, 3) for each in times]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=50))
def test_an_order_by_keys_is_the_stable_one(rows):
    assert order_by(*np.array(rows).T).tolist() == sorted(range(len(rows)), key=rows.__getitem__)
