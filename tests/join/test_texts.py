"""Columns of texts against lists of strings."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tb_plugin_graphtrace.model import name_index
from tb_plugin_graphtrace.model.name_index import NameIndex, may_repeat
from tb_plugin_graphtrace.model.texts import Texts, as_texts

# Long enough for several windows, and alike enough to differ only late.
names = st.builds(str.__add__, st.sampled_from(["", "x" * 31, "scope/" * 12]), st.text("ab/\0é", max_size=3))
columns = st.lists(names, min_size=1, max_size=20)


@settings(deadline=None)
@given(columns)
def test_texts_are_read_cut_and_numbered_as_strings_are(strings):
    texts, distinct = as_texts(strings), list(dict.fromkeys(strings))
    assert list(texts) == strings and texts[-1] == strings[-1]
    assert list(texts.before_last("/")) == [each.rpartition("/")[0] for each in strings]
    assert texts.equals(as_texts(strings[::-1])).tolist() == list(map(str.__eq__, strings, strings[::-1]))
    assert may_repeat(texts).tolist() == [strings.count(each) > 1 for each in strings]
    assert texts.are_ascii() == "".join(strings).isascii()
    firsts, numbers = texts.numbered()
    assert (firsts.tolist(), numbers.tolist()) == (
        list(map(strings.index, distinct)),
        list(map(distinct.index, strings)),
    )


@settings(deadline=None)
@given(columns, columns)
def test_an_index_finds_what_a_dict_does(strings, wanted):
    usual, name_index._ENTRIES_PER_SEARCH = name_index._ENTRIES_PER_SEARCH, 1
    index, expected = NameIndex(as_texts(strings), 7), {name: at for at, name in enumerate(strings, 7)}
    name_index._ENTRIES_PER_SEARCH = usual
    assert index.positions(wanted).tolist() == [expected.get(name, -1) for name in wanted]
    assert list(map(index.get, wanted)) == list(map(expected.get, wanted))


def test_texts_that_only_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(Texts, "hashes", lambda texts: texts.end - texts.start)
    monkeypatch.setattr(name_index, "_ENTRIES_PER_SEARCH", 1)
    assert as_texts(["a", "b", "a"]).numbered()[1].tolist() == [0, 1, 0]
    for known, positions in ((["a", "cc"], [0, -1, 1]), (["a", "b"], [0, 1, -1])):
        assert np.array_equal(NameIndex(as_texts(known)).positions(["a", "b", "cc"]), positions)
