"""A synchronous job of three workers on loopback, each a process with a profile folder of its own."""

import json
import multiprocessing
import os
import socket
import time

WORKERS, STEPS = 3, 6
LATE_WORKER, LATE_SECONDS = 1, 0.05


def _free_addresses():
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(WORKERS)]
    addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
    for each in sockets:
        each.close()
    return addresses


def _work(out, addresses, index, late_seconds):
    os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}})
    import tensorflow as tf

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    with strategy.scope():
        weights = tf.Variable(tf.ones((256, 256)) / 256, name="weights")
    batch = tf.ones((256, 256))

    def replica_step(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.tanh(tf.matmul(batch, weights, name="product")))
        return tf.distribute.get_replica_context().all_reduce("mean", tape.gradient(loss, weights))

    @tf.function
    def train_step(batch):
        (gradient,) = strategy.experimental_local_results(strategy.run(replica_step, (batch,)))
        weights.assign_sub(0.1 * gradient)

    for _ in range(3):
        train_step(batch)
    tf.profiler.experimental.start(os.path.join(out, f"worker{index}"))
    for step in range(STEPS):
        if index == LATE_WORKER:
            time.sleep(late_seconds)
        with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
            train_step(batch)
    tf.profiler.experimental.stop()


def straggler(out, late_seconds=LATE_SECONDS):
    """Worker 1 sleeps for 50 ms before each step, so the others wait that long in their all-reduce."""
    addresses, context = _free_addresses(), multiprocessing.get_context("fork")
    workers = [context.Process(target=_work, args=(out, addresses, index, late_seconds)) for index in range(WORKERS)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise SystemExit("A worker failed.")
