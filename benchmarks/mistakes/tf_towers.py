"""Two branches that run side by side."""

import tensorflow as tf
from clocked import steps

WIDE = 2000  # A product is slower for each FLOP at a power of two, so no factor would be known beforehand.
weights = {
    name: [tf.Variable(tf.random.normal(shape) / 32) for shape in ((1024, width), (width, 256))]
    for name, width in {"wide": WIDE, "narrow": 512}.items()
}


@tf.function
def train(x):
    with tf.GradientTape() as tape:
        outputs = []
        for name, (up, down) in weights.items():
            with tf.name_scope(name):
                outputs.append(tf.nn.relu(x @ up) @ down)
        loss = tf.reduce_mean(tf.square(outputs[0] - outputs[1]))
    for name, gradients in tape.gradient(loss, weights).items():
        with tf.name_scope(f"update_{name}"):
            for variable, gradient in zip(weights[name], gradients, strict=True):
                variable.assign_sub(0.001 * gradient)


for x in steps([tf.random.normal((256, 1024))] * 100, "tensorflow"):
    train(x)
