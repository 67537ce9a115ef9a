"""The bytes that PyTorch's ops read and write. An op may be given a tensor and touch only a part of it, or none."""

from collections.abc import Sequence

from ...model.calls import Call, tensors_in
from ...model.tensors import Tensor, known_sum, size_in_bytes


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These give their input under another shape, or touch no element.
_VIEWS = _names(
    """adjoint alias as_strided atleast_1d atleast_2d atleast_3d broadcast_tensors broadcast_to chunk conj detach
    diagonal dsplit empty empty_like empty_strided expand expand_as hsplit imag is_nonzero is_pinned is_same_size item
    lift_fresh matrix_H mH moveaxis movedim mT narrow new_empty new_empty_strided numpy_T permute real record_stream
    resize resolve_conj resolve_neg result_type select set size slice split split_with_sizes squeeze stride swapaxes
    swapdims t tensor_split transpose unbind unflatten unfold unsafe_chunk unsafe_split unsqueeze view view_as
    view_as_complex view_as_real vsplit meshgrid positive _local_scalar_dense _reshape_alias _unsafe_view"""
)
_DROPOUTS = _names("alpha_dropout dropout feature_alpha_dropout feature_dropout")
# These return their input where they can, and otherwise copy it.
_MAY_COPY = _names("contiguous flatten ravel reshape reshape_as to type_as")
# Of their first argument, these read only what they write.
_PICKS = _names("embedding gather index index_select take")
# Into their first argument, these write only as much as their last holds.
_PUTS = _names("index_add index_copy index_put masked_scatter put scatter scatter_add _index_put_impl")
# The position of an argument that only gives a shape, is overwritten, or is read once in each of its rows.
_UNREAD = {
    **dict.fromkeys(_names("bernoulli copy fill normal random uniform zero nll_loss nll_loss_forward nll_loss_nd"), 0),
    **dict.fromkeys(_names("full_like new_full new_ones new_zeros ones_like rand_like randn_like zeros_like"), 0),
    **dict.fromkeys(_names("avg_pool2d_backward max_pool2d_with_indices_backward nll_loss_backward"), 1),
    "_adaptive_avg_pool2d_backward": 1,
}
# A tensor after so many arguments is `out`.
_OPERANDS = {**dict.fromkeys(_names("add bmm div matmul mm mul sub"), 2), "addmm": 3, "baddbmm": 3}
# Which rows these read depends on their indices.
_UNKNOWN = _names("embedding_bag _embedding_bag _embedding_bag_forward_only")


def plain_name(op_type: str) -> str:
    """Gives a type one name whether it is in place or over a list, since the work is the same."""
    return op_type.removeprefix("aten::").removeprefix("_foreach_").removesuffix("_")


def moves_nothing(call: Call) -> bool:
    if plain_name(call.type) in _DROPOUTS:  # Its arguments are the input, the rate, and whether it trains.
        return any(each is not None and not each for each in call.arguments[1:3])
    return plain_name(call.type) in _VIEWS


def may_copy(op_type: str) -> bool:
    return plain_name(op_type) in _MAY_COPY


def bytes_of_copy(call: Call, copy: Call) -> int | None:
    """Gives the bytes moved by an op that made this copy of its first argument. The copy knows both dtypes."""
    both = tensors_in(copy.arguments[:2])
    sizes = [size_in_bytes(each.dtype, source.dims) for source in tensors_in(call.arguments[:1]) for each in both]
    return known_sum(sizes) if len(sizes) == 2 else None


def bytes_moved(call: Call, outputs: Sequence[Tensor]) -> int | None:
    name = plain_name(call.type)
    written = [size_in_bytes(each.dtype, each.dims) for each in outputs]
    if name in _UNKNOWN:
        return None
    if name in _PICKS:
        return known_sum(written * 2)
    operands = [at for at in range(len(call.arguments))[: _OPERANDS.get(name)] if at not in call.given_again]
    read = [size for at in operands if at != _UNREAD.get(name) for size in _stored_sizes(call, at)]
    if name in _PUTS and call.type.endswith("_"):
        return known_sum([*read[1:], *read[-1:]])
    return known_sum([*read, *written])


def _stored_sizes(call: Call, position: int) -> list[int | None]:
    """Gives the stored sizes of the tensors in one argument."""
    repeats = call.repeats[position] if position < len(call.repeats) else 1
    sizes = (size_in_bytes(each.dtype, each.dims) for each in tensors_in(call.arguments[position : position + 1]))
    return [size and size // repeats for size in sizes]
