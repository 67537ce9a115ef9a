"""The evidence that a model computes with more digits than it needs, for the frameworks' rules on it."""

import numpy as np

from ...model.columns import Ints, ints
from ...model.tensors import DType, Tensor
from ...model.units import duration_text, share_text
from ..cost import row_work
from ..cost.devices import device_named
from ..cost.efficiency import computing_times, rated_rows, row_precisions
from ..replay.prediction import Change
from ..tensors import outputs_of
from .rule import Candidate, Context, Finding, Fix, at_best

FLOAT32_COSTS = "Numbers then have 7 digits in place of 16."
TF32_COSTS = "Products then round their inputs to 3 digits, and still add in float32."
MIXED_COSTS = "Activations then have 2 or 3 digits, and the weights keep float32. Check that the loss falls as before."
# Where both dtypes have tuned products, and where only float32 has.
BOTH_TUNED, FLOAT32_TUNED = 0.4, 0.15
_MOST_ROWS = 300
_LEAST_SHARE = 0.2
_PRODUCT_INTENSITY = 8


def float64(context: Context, fix: Fix, least: float) -> Candidate | None:
    """Finds ops in float64. On a CPU, one in float32 takes no less than the factor `least` of that time."""
    rows = _rows_in(context, DType.F64)
    if (evidence := _share_text(context, rows, "Ops on float64")) is None:
        return None
    text = "The model computes in float64, which is NumPy's default. Unless it needs those digits, use float32."
    # Half as many bytes move, and a vector register holds twice the numbers. GPUs differ too much for a figure.
    halved = context.between(Change([(rows, least)]), Change([(rows, 0.6)]))
    predicted = at_best(context.scaled(rows, 0.0)) if context.on_device else halved
    finding = Finding("float64", text, evidence, rows.tolist(), fix=fix)
    return context.with_gain(finding, context.budget.parts["compute"], predicted, "In float32")


def float32(context: Context, tf32: Fix | None, mixed: Fix) -> Candidate | None:
    """Finds products that leave a GPU's tensor cores unused, or at half their rate."""
    study, stats = context.study, context.stats
    device = device_named(study.timing.trace.facts.device_name()) if context.on_device else None
    if device is None or "16-bit" not in device.flops_per_s:
        return None
    rated, precision = rated_rows(study, stats), np.array(row_precisions(study, stats), str)
    is_product = np.isin(rated, _products(context))
    full = rated[is_product & (precision == "f32")]
    speed = device.flops_per_s["f32"] / device.flops_per_s.get("tf32", 1)
    if tf32 and speed < 1 and (evidence := _share_text(context, full, "Products in full float32")):
        text = "Matrix products run in full float32, which leaves the GPU's tensor cores unused. Allow TF32."
        finding = Finding("float32", text, evidence, full.tolist(), fix=tf32)
        return context.with_gain(finding, 0.0, at_best(context.scaled(full, speed)), "With TF32")
    products = rated[is_product & np.isin(precision, ("f32", "tf32"))]
    if (evidence := _share_text(context, products, "Products in float32")) is None:
        return None
    text = "The model computes in float32, and this GPU is faster in 16 bits. Use mixed precision."
    finding = Finding("float32", text, evidence, products.tolist(), fix=mixed)
    rows = np.union1d(products, _rows_in(context, DType.F32))
    return context.with_gain(finding, 0.0, at_best(context.scaled(rows, 0.4)), "In mixed precision")


def _products(context: Context) -> Ints:
    """Finds the products and convolutions, since only those do many FLOPs for each byte."""
    work = row_work(context.study, context.stats)
    return np.flatnonzero(work.flops > _PRODUCT_INTENSITY * work.bytes)


def _rows_in(context: Context, dtype: DType) -> Ints:
    """Keeps those of the costliest rows that make a tensor of this dtype."""
    times = computing_times(context.study, context.stats)
    costliest = context.slowest_first(times > 0, _MOST_ROWS)
    return ints(row for row in costliest if any(each.dtype == dtype for each in _tensors(context, row)))


def _tensors(context: Context, row: int) -> list[Tensor]:
    return [each for output in outputs_of(context.study, row) for each in output.elements or [output]]


def _share_text(context: Context, rows: Ints, subject: str) -> str | None:
    """Words the rows' share of the time, or gives None if they matter little."""
    times = computing_times(context.study, context.stats)
    time, total = float(times[rows].sum()), float(times.sum())
    if not time or time < _LEAST_SHARE * total:
        return None
    return f"{subject} take {duration_text(time)} per step, {share_text(time, total)} of the op time in the model."
