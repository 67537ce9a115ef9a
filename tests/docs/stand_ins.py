"""What the examples take for granted: the reader's own logs, model and data."""

import os
import shutil

from support import DEMO_LOGS, LOGS, only

_PATHS = {
    "demo_logs": DEMO_LOGS,
    "logs/run1": DEMO_LOGS / "cnn",
    "logs/run2": DEMO_LOGS / "cnn_slow",
    "export": LOGS / "tf2.22-saved-model/export",
}


def lay_out(folder):
    """Copies, since an example may write."""
    for name, source in _PATHS.items():
        shutil.copytree(source, folder / name)
    shutil.copy(only(DEMO_LOGS / "cnn", "**/*.xplane.pb"), folder / "serving.xplane.pb")
    (folder / "project").mkdir()
    (folder / "tests").mkdir()
    (folder / "tests" / "logs").symlink_to(LOGS)
    return folder


def keras_script():
    import keras
    import numpy as np
    import tensorflow as tf

    # A script has this at its top, so that the lines which make layers are noted.
    from tb_plugin_graphtrace import capture  # noqa: F401

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    batch = tf.ones((2, 4)), tf.ones((2, 1))

    @tf.function
    def train_step(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(batch[0]) - batch[1]) ** 2)
        for weight, gradient in zip(model.weights, tape.gradient(loss, model.weights), strict=True):
            weight.assign_sub(0.01 * gradient)
        return loss

    data = tf.data.Dataset.from_tensors(batch).repeat(25)
    return {"np": np, "tf": tf, "keras": keras, "model": model, "data": data, "batch": batch, "train_step": train_step}


def torch_script():
    import torch

    model, loss_fn = torch.nn.Linear(4, 1), torch.nn.MSELoss()
    optimizer, batch = torch.optim.SGD(model.parameters(), lr=0.01), (torch.ones(2, 4), torch.ones(2, 1))

    def train_step(batch):
        optimizer.zero_grad()
        loss_fn(model(batch[0]), batch[1]).backward()
        optimizer.step()

    names = {"torch": torch, "model": model, "loss_fn": loss_fn, "optimizer": optimizer, "train_step": train_step}
    return names | {"os": os, "batch": batch, "data": [batch] * 25, "loader": [batch] * 25}
