"""Keras models, logged by the stock TensorBoard callback."""

from types import ModuleType

import numpy as np

FROM_FIRST_BATCH = (1, 4)  # Keras 3 logs an op graph only when profiling starts at batch 1.
MID_RUN = (3, 7)
BATCH = 16
CNN_FIRST_EPOCH = (1, 20)
CNN_MID_RUN = (5, 10)


def _fit(keras, model, out, profile_batch):
    rng = np.random.default_rng(0)
    rows = BATCH * (profile_batch[1] + 1)
    inputs = rng.random((rows, *model.input_shape[1:]), dtype="float32")
    targets = rng.random((rows, *model.output_shape[1:]), dtype="float32")
    model.compile("sgd", "mse")
    callback = keras.callbacks.TensorBoard(out, profile_batch=profile_batch)
    model.fit(inputs, targets, batch_size=BATCH, callbacks=[callback], verbose=0)


def _nested_model(keras):
    """Functional, with a nested model, a skip connection and a layer that is called twice."""
    layers = keras.layers
    features = keras.Input((128,), name="features")
    widened = layers.Dense(256, activation="relu", name="widen")(features)
    encoder = keras.Model(features, layers.Dense(128, name="narrow")(widened), name="encoder")
    shared = layers.Dense(128, activation="tanh", name="shared")
    source = keras.Input((128,), name="source")
    encoded = encoder(source)
    merged = layers.Add(name="skip")([shared(shared(encoded)), encoded])
    return keras.Model(source, layers.Dense(4, name="head")(merged), name="net")


def recurrent(out):
    import keras

    stack = [keras.layers.LSTM(64, return_sequences=True, name="lstm"), keras.layers.GRU(32, name="gru")]
    model = keras.Sequential([keras.Input((3, 32)), *stack, keras.layers.Dense(4, name="head")], name="net")
    _fit(keras, model, out, (1, 3))


def tf_keras_lstm(out):
    import tf_keras as keras

    stack = [keras.layers.LSTM(64, name="lstm"), keras.layers.Dense(4, name="head")]
    _fit(keras, keras.Sequential([keras.Input((4, 32)), *stack], name="net"), out, MID_RUN)


def attention(out):
    import keras
    from keras import layers

    stack = [keras.Input((32, 64)), layers.Dense(128, activation="gelu", name="up"), layers.Dense(64, name="down")]
    feed_forward = keras.Sequential(stack, name="feed_forward")
    norm = layers.LayerNormalization(name="norm")
    tokens = keras.Input((32, 64), name="tokens")
    attended = norm(tokens + layers.MultiHeadAttention(2, 32, name="attention")(tokens, tokens))
    pooled = layers.GlobalAveragePooling1D(name="pool")(norm(attended + feed_forward(attended)))
    _fit(keras, keras.Model(tokens, layers.Dense(4, name="head")(pooled), name="net"), out, FROM_FIRST_BATCH)


def mirrored(out):
    import keras
    import tensorflow as tf

    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
        stack = [keras.layers.Dense(512, activation="relu", name="hidden"), keras.layers.Dense(4, name="head")]
        _fit(keras, keras.Sequential([keras.Input((256,)), *stack], name="net"), out, FROM_FIRST_BATCH)


def nested(out):
    import keras

    _fit(keras, _nested_model(keras), out, MID_RUN)


def tf_keras_nested(out):
    import tf_keras

    _fit(tf_keras, _nested_model(tf_keras), out, MID_RUN)


def _fit_cnn(keras: ModuleType, out: str, profile_batch: tuple[int, int], **compile_options: bool) -> None:
    """Two epochs of 20 batches, each followed by validation."""
    import tensorflow as tf

    rng = np.random.default_rng(0)
    pixels, labels = rng.random((640, 28, 28, 1), dtype="float32"), rng.integers(0, 10, 640)
    data = tf.data.Dataset.from_tensor_slices((pixels, labels)).batch(32).prefetch(2)
    layers = keras.layers
    stack = [
        keras.Input((28, 28, 1)),
        layers.Conv2D(16, 3, activation="relu", name="conv_a"),
        layers.BatchNormalization(name="norm"),
        layers.MaxPooling2D(name="pool"),
        layers.Conv2D(32, 3, activation="relu", name="conv_b"),
        layers.Flatten(name="flat"),
        layers.Dropout(0.2, name="drop"),
        layers.Dense(64, activation="relu", name="hidden"),
        layers.Dense(10, name="logits"),
    ]
    model = keras.Sequential(stack, name="net")
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, metrics=["accuracy"], **compile_options)
    callback = keras.callbacks.TensorBoard(out, profile_batch=profile_batch)
    model.fit(data, validation_data=data.take(2), epochs=2, callbacks=[callback], verbose=0)


def cnn_first_batch(out: str) -> None:
    import keras

    _fit_cnn(keras, out, CNN_FIRST_EPOCH)


def cnn_mid_run(out: str) -> None:
    import keras

    _fit_cnn(keras, out, CNN_MID_RUN)


def cnn_xla(out: str) -> None:
    import keras

    _fit_cnn(keras, out, CNN_MID_RUN, jit_compile=True)


def tf_keras_cnn_mid_run(out: str) -> None:
    import tf_keras

    _fit_cnn(tf_keras, out, CNN_MID_RUN)


def tf_keras_resnet50(out: str) -> None:
    """A large graph, on images so small that it is quick to train."""
    import tensorflow as tf
    import tf_keras

    rng = np.random.default_rng(0)
    batch = rng.random((2, 32, 32, 3), dtype="float32"), rng.integers(0, 10, 2)
    data = tf.data.Dataset.from_tensors(batch).repeat(13)
    model = tf_keras.applications.ResNet50(weights=None, input_shape=(32, 32, 3), classes=10)
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(data, callbacks=[tf_keras.callbacks.TensorBoard(out, profile_batch=(3, 12))], verbose=0)
