"""What `model.save` really writes opens as its layers."""

import numpy as np
import pytest
import tensorflow as tf

import tb_plugin_graphtrace as graphtrace


def build(keras, blocks=1):
    layers, given = keras.layers, keras.Input((256,), name="features")
    hidden = given
    for block in range(blocks):
        hidden = layers.Add(name=f"skip{block}")([hidden, layers.Dense(256, name=f"hidden{block}")(hidden)])
    return keras.Model(given, layers.Dense(3, name="head")(hidden), name="net")


# A long config lies further into an HDF5 file.
@pytest.mark.parametrize(("suffix", "blocks"), [("keras", 1), ("h5", 1), ("h5", 60)])
def test_a_saved_model_is_found_in_its_folder(keras, suffix, blocks, tmp_path, cli):
    model = build(keras, blocks)
    model.save(str(tmp_path / f"model.{suffix}"))
    model.save_weights(str(tmp_path / "newer.weights.h5"))
    done = cli("ops", tmp_path)
    assert done.status == 0
    assert "warning" not in done.err
    (line,) = [line for line in done.out.splitlines() if line.startswith("Add") and " net/skip0  " in line]
    assert line.endswith("net/features, net/hidden0")
    assert "weights alone" in cli("ops", tmp_path / "newer.weights.h5").err


def test_it_pairs_with_a_profile(keras, tmp_path):
    model, batch = build(keras), np.ones((512, 256), "float32")
    model.save(str(tmp_path / "model.keras"))
    model.predict(batch, verbose=0)
    with tf.profiler.experimental.Profile(str(tmp_path / "logs")):
        model.predict(batch, verbose=0, batch_size=512)
    report = graphtrace.load(tmp_path / "logs", model=tmp_path / "model.keras", steps="all")
    assert any("the Keras layers, with the trace's ops inside them" in note for note in report.notes)
    assert "net/hidden0" in {layer.name for layer in report.layers().layers}
