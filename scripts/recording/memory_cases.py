"""The runs of demo_logs that show measured and planned memory."""

import os

# TensorFlow reads these once, as it starts.
os.environ.update(TF_CPU_ALLOCATOR_USE_BFC="true", TF_ENABLE_ONEDNN_OPTS="0")

import keras
import numpy as np
from keras import layers

from tb_plugin_graphtrace import capture

BATCH, LENGTH, WIDTH, WORDS = 32, 128, 64, 1000
STEPS = (4, 7)


def _train(out, compiled):
    keras.utils.set_random_seed(0)
    words = keras.Input((LENGTH,), dtype="int32")
    tokens = layers.Embedding(WORDS, WIDTH, name="embed")(words)
    tokens = layers.Add(name="skip")([tokens, layers.MultiHeadAttention(4, 16, name="attention")(tokens, tokens)])
    wide = layers.Dense(4 * WIDTH, activation="relu", name="up")(tokens)
    score = layers.Dense(1, name="score")(layers.GlobalAveragePooling1D(name="pool")(wide))
    model = keras.Model(words, score, name="net")
    model.compile("adam", "mse", jit_compile=compiled)
    rng, rows = np.random.default_rng(0), BATCH * (STEPS[1] + 1)
    examples = rng.integers(0, WORDS, (rows, LENGTH), dtype="int32"), rng.random((rows, 1), dtype="float32")
    model.fit(*examples, batch_size=BATCH, callbacks=[capture.GraphTraceCallback(out, steps=STEPS)], verbose=0)


def attention(out):
    """Under an allocator that records every block."""
    _train(out, compiled=False)


def attention_xla(out):
    _train(out, compiled=True)
