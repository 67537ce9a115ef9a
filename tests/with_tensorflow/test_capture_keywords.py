import pytest
import tensorflow as tf

import tb_plugin_graphtrace as graphtrace
from tb_plugin_graphtrace import capture


@pytest.mark.parametrize("record", [capture.profile, capture.write_graph, capture.values])
def test_keywords_that_have_our_names_reach_the_function(record, tmp_path):
    given = []

    @tf.function
    def sample(x, *, steps, logdir, store_source, match, scale):
        given.append((steps, logdir, store_source, match, scale))
        return tf.multiply(x, scale, name="scaled")

    theirs = {"steps": 3, "logdir": "theirs", "store_source": None, "match": "("}
    record(sample, tf.ones(4), logdir=tmp_path, scale=2.0, function_kwargs=theirs)
    assert given == [(3, "theirs", None, "(", 2.0)]
    assert graphtrace.load(tmp_path).explain("scaled").type == "Mul"
