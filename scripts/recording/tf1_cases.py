"""TensorFlow 1.15, which needs Python 3.7."""

import numpy as np
import tensorflow as tf

BATCH = 256
STEPS = 30


def run_metadata(out: str) -> None:
    """Every tenth step is traced, and the last also logs its partition graphs."""
    x = tf.placeholder(tf.float32, (None, 256), name="x")
    labels = tf.placeholder(tf.float32, (None, 1), name="labels")
    hidden = tf.layers.dense(x, 512, tf.nn.relu, name="hidden")
    logits = tf.layers.dense(hidden, 1, name="logits")
    with tf.name_scope("loss"):
        class_weights = tf.constant([0.3, 0.7], name="class_weights")
        tf.gather(class_weights, tf.cast(labels, tf.int32), name="Gather")  # Nothing uses it, so it is pruned.
        loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits))
    train = tf.train.AdamOptimizer().minimize(loss)

    rng = np.random.RandomState(0)
    with tf.Session() as session, tf.summary.FileWriter(out, session.graph) as writer:
        session.run(tf.global_variables_initializer())
        for step in range(STEPS):
            feed = {x: rng.rand(BATCH, 256), labels: rng.randint(0, 2, (BATCH, 1))}
            if step % 10 != 9:
                session.run(train, feed)
                continue
            options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, output_partition_graphs=step == STEPS - 1)
            metadata = tf.RunMetadata()
            session.run(train, feed, options, metadata)
            writer.add_run_metadata(metadata, f"step{step:03}", step)
        tf.train.export_meta_graph(f"{out}/model.meta")
