"""Sleeps as TensorFlow ops and as stages of tf.data."""

import tensorflow as tf
from plants import BATCH


def delayed(tensor, sleep, name=None):
    """The tensor, by way of an op that sleeps. Being stateless, that op waits for nothing else."""
    late = tf.numpy_function(sleep, [tensor], tensor.dtype, stateful=False, name=name)
    return tf.ensure_shape(late, tensor.shape)


def delayed_with_gradient(tensor, sleep, name):
    return tensor + tf.stop_gradient(delayed(tensor, sleep, name) - tensor)


def as_written(dataset):
    """Left alone, tf.data would make the maps parallel and add a prefetch."""
    options = tf.data.Options()
    options.experimental_optimization.map_parallelization = False
    options.experimental_optimization.inject_prefetch = False
    # Each sleep holds one of these, however few cores there are.
    options.threading.private_threadpool_size = 4
    return dataset.with_options(options)


def quick_batches():
    return tf.data.Dataset.from_tensors(BATCH).repeat()


def from_generator(generator):
    return tf.data.Dataset.from_generator(generator, output_signature=tf.TensorSpec(BATCH.shape))


def planned_batches(plan):
    """Endless. A cheap stage follows the slow one, and so lasts longer than it if waiting is counted."""

    def read_records():
        while True:
            yield plan.slow_stage(BATCH)

    def augment(batch):
        return delayed(batch, plan.slow_stage)

    def normalize(batch):
        return delayed(batch, plan.cheap_stage)

    if plan.case.slow == "generator":
        plan.slow_function = read_records
        return from_generator(read_records).map(normalize)
    if plan.case.slow in ("map", "parallel_map"):
        plan.slow_function = augment
        calls = plan.workers if plan.workers > 1 else None
        return quick_batches().map(augment, num_parallel_calls=calls).map(normalize)
    return quick_batches()


def finished(dataset, plan):
    return as_written(dataset.prefetch(1) if plan.case.prefetch else dataset)


def strategy_for(plan):
    if plan.replicas == 1:
        return tf.distribute.get_strategy()
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * plan.replicas)
    return tf.distribute.MirroredStrategy(tf.config.list_logical_devices("CPU"))
