"""Trains DenseNet201 on noise under the stock callback and profiles 100 steps: python record_densenet.py LOGDIR"""

import sys

import tensorflow as tf
import tf_keras

FIRST, LAST = 3, 102

batch = tf.random.uniform((2, 32, 32, 3), seed=0), tf.constant([1, 7], tf.int64)
model = tf_keras.applications.DenseNet201(weights=None, input_shape=batch[0].shape[1:], classes=10)
model.compile(optimizer="adam", loss="sparse_categorical_crossentropy")
profiler = tf_keras.callbacks.TensorBoard(sys.argv[1], profile_batch=(FIRST, LAST))
model.fit(tf.data.Dataset.from_tensors(batch).repeat(LAST + 1), callbacks=[profiler], verbose=0)
