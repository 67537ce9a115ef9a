"""The parameters of Keras's own layers, and the FLOPs of their products and convolutions, from a config alone."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ...model.tensors import element_count, known_sum

Config = dict[str, Any]
Shape = list[Any]  # of an input, with the batch first; None for a size that is unknown

_NO_WEIGHTS = re.compile(
    r"InputLayer|Activation|(Leaky)?ReLU|ELU|Softmax|Add|Subtract|Multiply|Average|Maximum|Minimum|Concatenate|Flatten"
    r"|Reshape|Permute|RepeatVector|Masking|Identity|Rescaling|Resizing|CenterCrop|Random[A-Z]\w+|GaussianNoise"
    r"|\w*Dropout(\dD)?|\w*Pooling\dD|(ZeroPadding|Cropping|UpSampling)\dD|TFOpLambda|SlicingOpLambda"
)
_CONVOLUTION = re.compile(r"(Depthwise|Separable)?Conv\dD(Transpose)?")
_GATES = {"SimpleRNN": 1, "GRU": 3, "LSTM": 4}


class LayerCost(NamedTuple):
    parameters: int | None
    flops: int | None  # for one example


def _applied(weights: int, biases: int, places: int | None) -> LayerCost:
    """Weights that are each multiplied and added once at so many places."""
    return LayerCost(weights + biases, None if places is None else 2 * weights * places)


def _dense(config: Config, shape: Shape) -> LayerCost:
    return _applied(
        shape[-1] * config["units"], config["units"] * config["use_bias"], element_count(tuple(shape[1:-1]))
    )


def _convolution(kind: str, config: Config, shape: Shape) -> LayerCost:
    channels, sizes = (shape[1], shape[2:]) if config["data_format"] == "channels_first" else (shape[-1], shape[1:-1])
    window = math.prod(config["kernel_size"])
    if kind.startswith("Conv"):
        filters = config["filters"]
        weights = window * channels // config.get("groups", 1) * filters
    else:
        filters = channels * config["depth_multiplier"]
        weights = window * filters
        if kind.startswith("Separable"):
            weights, filters = weights + filters * config["filters"], config["filters"]
    if None not in sizes and not kind.endswith("Transpose"):
        axes = zip(sizes, config["kernel_size"], config["dilation_rate"], config["strides"], strict=True)
        is_valid = config["padding"] == "valid"
        sizes = [math.ceil((size - is_valid * (width - 1) * gap) / stride) for size, width, gap, stride in axes]
    return _applied(weights, filters * config["use_bias"], element_count(tuple(sizes)))


def _recurrent(kind: str, config: Config, shape: Shape) -> LayerCost:
    width = _GATES[kind] * config["units"]
    biases = width * config["use_bias"] * (2 if config.get("reset_after") else 1)
    return _applied((shape[-1] + config["units"]) * width, biases, shape[1])


def _both_ways(config: Config, shape: Shape) -> LayerCost:
    sides = (config["layer"], config.get("backward_layer") or config["layer"])
    first, second = (_recurrent(side["class_name"], side["config"], shape) for side in sides)
    return LayerCost(known_sum([first.parameters, second.parameters]), known_sum([first.flops, second.flops]))


def _normalization(config: Config, shape: Shape, statistics: int = 0) -> LayerCost:
    axes = config["axis"] if isinstance(config["axis"], list) else [config["axis"]]
    vectors = config["scale"] + (config["center"] and not config.get("rms_scaling")) + statistics
    return LayerCost(vectors * math.prod(shape[axis] for axis in axes), None)


_RULES: dict[str, Callable[[Config, Shape], LayerCost]] = {
    "Dense": _dense,
    "Bidirectional": _both_ways,
    "Embedding": lambda config, shape: LayerCost(config["input_dim"] * config["output_dim"], 0),
    "BatchNormalization": lambda config, shape: _normalization(config, shape, statistics=2),
    "LayerNormalization": _normalization,
    "GroupNormalization": _normalization,
}


def _attention(config: Config, shapes: Config) -> LayerCost:
    query, value = shapes["query_shape"], shapes["value_shape"]
    key, heads = shapes.get("key_shape") or value, config["num_heads"]
    if len(query) != 3 or config.get("output_shape") or config.get("use_gate"):
        return LayerCost(None, None)
    keys, values = heads * config["key_dim"], heads * (config["value_dim"] or config["key_dim"])
    per_query, per_key = query[-1] * (keys + values), key[-1] * keys + value[-1] * values
    parameters = per_query + per_key + config["use_bias"] * (2 * keys + values + query[-1])
    if query[1] is None or value[1] is None:
        return LayerCost(parameters, None)
    return LayerCost(
        parameters, 2 * (query[1] * per_query + value[1] * per_key + query[1] * value[1] * (keys + values))
    )


def layer_cost(entry: Config, given: Shape) -> LayerCost:
    """`given` is the shape of its input, for a config that does not state it with the layer."""
    try:
        kind, config, built = str(entry["class_name"]), entry["config"], entry.get("build_config") or {}
        shape = built.get("input_shape") or given
        is_keras = str(entry.get("module") or "keras").startswith(("keras", "tf_keras"))
        if _NO_WEIGHTS.fullmatch(kind) or str(entry.get("module")).startswith("keras.src.ops"):
            return LayerCost(0, None)
        if not is_keras or config.get("lora_rank"):
            return LayerCost(None, None)
        if kind == "MultiHeadAttention":
            cost = _attention(config, built.get("shapes_dict") or config)
        elif _CONVOLUTION.fullmatch(kind):
            cost = _convolution(kind, config, shape)
        else:
            cost = _recurrent(kind, config, shape) if kind in _GATES else _RULES[kind](config, shape)
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
        return LayerCost(None, None)
    return cost if all(each is None or isinstance(each, int) for each in cost) else LayerCost(None, None)
