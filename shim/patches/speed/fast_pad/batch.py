"""Pads a batch, which is either a list of features or a mapping from keys to columns."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any

from shim.core import libraries
from shim.core.call import Call
from shim.core.introspection import is_upstream_function
from shim.patches.common.features import SEQUENCE_TYPES, Columns, get_tensor_type
from shim.patches.common.padding import pad_rows
from shim.patches.common.tensordicts import get_tensordict_items
from shim.patches.speed._fallback import UnsupportedInputError
from shim.patches.speed._tensor_builder import TensorBuilder, get_row_lengths

from .options import PadOptions, UpstreamBehavior

if TYPE_CHECKING:
    from shim.patches.common.types import Array, BatchEncoding, Column, Tensor

    PaddedColumns = dict[str, Array | Column]


def pad_batch(
    call: Call, options: PadOptions, upstream: UpstreamBehavior
) -> tuple[PaddedColumns, object]:
    """Return the padded columns, and the tensor type to which some still need to be converted."""
    batch_class, padding_side = call.module.BatchEncoding, options.padding_side
    columns = _read_columns(call.first_argument, batch_class, upstream)
    input_ids = columns[options.main_input_name]
    lengths = get_row_lengths(input_ids)
    padded_length = options.resolve_padded_length(max(lengths))
    pad_values = options.get_pad_values(is_padding_enabled=padded_length is not None)
    has_unpadded_mask = "attention_mask" in columns and "attention_mask" not in pad_values
    if has_unpadded_mask or "global_attention_mask" in columns:
        raise UnsupportedInputError

    # Without `return_tensors`, upstream returns the tensor type of the input ids.
    input_tensor_type = get_tensor_type(input_ids[0])
    return_tensors = options.return_tensors
    if return_tensors is None:
        return_tensors = input_tensor_type
    if return_tensors is not None:
        is_ragged = not padded_length and len(set(lengths)) > 1
        is_conversion_replaced = not is_upstream_function(batch_class.convert_to_tensors)
        if is_ragged or is_conversion_replaced or "offset_mapping" in columns:
            raise UnsupportedInputError
        try:
            row_length = padded_length or lengths[0]
            builder = TensorBuilder(return_tensors, lengths, row_length, padding_side)
            stacked = _stack_columns(builder, columns, pad_values, input_tensor_type, call.module)
            return stacked, None if columns.keys() <= pad_values.keys() else return_tensors
        except UnsupportedInputError:
            pass  # Lists of other values, such as floats, can still be padded and then converted.

    for key in columns.keys() & pad_values.keys():
        if set(map(type, columns[key])) != {list}:
            raise UnsupportedInputError
    first_nonempty_row = next(filter(None, input_ids), None)
    if first_nonempty_row is None or type(first_nonempty_row[0]) is not int:
        raise UnsupportedInputError
    _pad_list_columns(columns, pad_values, lengths, padded_length, padding_side)
    return columns, return_tensors


def _read_columns(
    inputs: Any, batch_class: type[BatchEncoding], upstream: UpstreamBehavior
) -> Columns:
    """Return a new dict with a new list for each key of `inputs`. The lists have equal lengths."""
    if type(inputs) in SEQUENCE_TYPES:
        features, feature_types = inputs, set(map(type, inputs))
        if not feature_types <= {dict, batch_class}:
            if len(feature_types) != 1 or not upstream.accepts_tensordicts:
                raise UnsupportedInputError
            # For any other class than a TensorDict this gives None, which raises `TypeError` below.
            features = list(map(get_tensordict_items, inputs))
        return {key: [feature[key] for feature in features] for key in features[0]}

    if type(inputs) not in (dict, batch_class):
        raise UnsupportedInputError
    columns = {}
    for key, column in inputs.items():
        if type(column) not in SEQUENCE_TYPES and not get_tensor_type(column):
            raise UnsupportedInputError
        columns[key] = list(column)
    if len(set(map(len, columns.values()))) != 1:
        raise UnsupportedInputError
    return columns


def _stack_columns(
    builder: TensorBuilder,
    columns: Columns,
    pad_values: dict[str, int],
    input_tensor_type: str | None,
    upstream_module: ModuleType,
) -> PaddedColumns:
    """Return a copy of `columns` in which those in `pad_values` are padded arrays or tensors."""
    stacked: PaddedColumns = {}
    for key, rows in columns.items():
        # Upstream converts every column to lists if, and only if, the input ids are arrays.
        if key in pad_values:
            if not input_tensor_type and type(rows[0]) not in SEQUENCE_TYPES:
                raise UnsupportedInputError
            stacked[key] = builder.stack_integers(rows, pad_values[key])
        elif input_tensor_type:
            stacked[key] = upstream_module.to_py_obj(_stack_scalar_tensors(rows))
        else:
            stacked[key] = rows
    if "attention_mask" in pad_values and "attention_mask" not in columns:
        stacked["attention_mask"] = builder.build_attention_mask()
    return stacked


def _stack_scalar_tensors(column: Column) -> Column | Tensor:
    """Stack 0-dimensional tensors of one dtype, such as labels, so one `tolist` reads them all."""
    if get_tensor_type(column[0]) != "pt" or column[0].ndim:
        return column
    is_uniform = len({(type(value), getattr(value, "dtype", None)) for value in column}) == 1
    return libraries.torch.stack(column) if is_uniform else column


def _pad_list_columns(
    columns: Columns,
    pad_values: dict[str, int],
    lengths: list[int],
    padded_length: int | None,
    padding_side: str,
) -> None:
    """Replace each entry of `columns` that is in `pad_values` with a list of padded lists."""
    if "attention_mask" in pad_values and "attention_mask" not in columns:
        columns["attention_mask"] = [[1] * length for length in lengths]
    if padded_length is None:
        return
    pad_counts = [padded_length - length for length in lengths]
    if any(pad_counts):
        for key, rows in columns.items():
            if key in pad_values:
                columns[key] = pad_rows(rows, pad_values[key], pad_counts, padding_side)
