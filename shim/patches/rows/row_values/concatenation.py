"""Converts rows to lists where upstream would pad or concatenate them with the `+` operator."""

from __future__ import annotations

from typing import Any

from shim.core import libraries
from shim.core.call import Args, Call, Kwargs
from shim.core.counters import RAISES, WRONG_RESULT
from shim.core.patch import Target
from shim.core.targets import (
    COLLATOR_MODULE,
    TOKEN_COLLATOR,
    add_predicate,
    target_flattening_collator,
    target_pad,
)
from shim.patches.common.features import (
    LABEL_KEYS,
    Columns,
    convert_to_lists,
    get_collator_tensor_type,
    get_tensor_type,
    is_ragged,
    is_sequence,
    map_columns,
    read_columns,
    replace_columns_with_lists,
)
from shim.patches.common.padding import (
    MASK_KEYS,
    PadInput,
    get_main_input_name,
    has_upstream_row_padding,
    is_attention_mask_requested,
)

from .stacking import is_rejected_by_constructor

_PADDED_KEYS = "input_ids", *MASK_KEYS


def _has_only_list_rows(encoded_inputs: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether each row that `pad` extends is a list, and the first id is a Python int."""
    if type(encoded_inputs) is list and encoded_inputs and type(encoded_inputs[0]) is dict:
        first_feature = encoded_inputs[0]
        ids = first_feature.get("input_ids")
        for key in _PADDED_KEYS:
            for feature in encoded_inputs if key in first_feature else ():
                if type(feature) is not dict or type(feature.get(key)) is not list:
                    return False
    elif type(encoded_inputs) is dict:
        ids = encoded_inputs.get("input_ids")
        is_batch = type(ids) is list and ids and type(ids[0]) is list
        for key in _PADDED_KEYS:
            if key in encoded_inputs:
                column = encoded_inputs[key]
                if type(column) is not list or (is_batch and set(map(type, column)) != {list}):
                    return False
        ids = encoded_inputs["input_ids"][0] if is_batch else ids
    else:
        return False
    if type(ids) is not list or not ids or type(ids[0]) is not int:
        return False
    return bool(args[0].model_input_names[0] == "input_ids")


def _convert_id_array(call: Call) -> Call | None:
    """Before 4.26, `pad` evaluates the truth of the ids, which raises if they are an array."""
    if type(call.first_argument) is not dict:
        return None
    if not get_tensor_type(call.first_argument.get(get_main_input_name(call.args[0]))):
        return None
    pad_input = PadInput(call, MASK_KEYS)
    return _convert_padded_columns(call, pad_input) if pad_input.token_ids else None


def _convert_padded_columns(call: Call, pad_input: PadInput) -> Call:
    """Convert each padded column to lists, and keep the result type that `pad` would infer."""
    return_tensors = call.get("return_tensors") or get_tensor_type(pad_input.token_ids[0])
    list_columns = map_columns(pad_input.columns, convert_to_lists)
    return pad_input.replace_columns(list_columns).replace(return_tensors=return_tensors)


def _convert_short_rows(call: Call) -> Call | None:
    """Convert each column in which `_pad` would extend a tuple or an array."""
    pad_input = PadInput(call, MASK_KEYS)
    if not pad_input.token_ids:
        return None
    first_element = pad_input.get_first_element()
    if isinstance(first_element, libraries.numpy.integer):  # `pad` rejects NumPy integers as ids.
        return _convert_padded_columns(call, pad_input)
    padded_length = pad_input.get_padded_length()
    if get_tensor_type(first_element) or padded_length is None:
        return None
    if not has_upstream_row_padding(call.args[0]):
        return None
    columns = pad_input.columns
    if not is_attention_mask_requested(call):
        columns.pop("attention_mask", None)
    needs_padding = [len(ids) != padded_length for ids in pad_input.token_ids]
    affected = {
        key: column
        for key, column in columns.items()
        if any(
            is_short and _is_tuple_or_vector(row) for is_short, row in zip(needs_padding, column)
        )
    }
    if not affected:
        return None
    converted_call = pad_input.replace_columns(map_columns(affected, convert_to_lists))
    return converted_call.with_unpatched_outcome(_get_unpatched_outcome(affected))


def _is_tuple_or_vector(row: Any) -> bool:
    return type(row) is tuple or bool(get_tensor_type(row) and row.ndim == 1)


def _get_unpatched_outcome(columns: Columns) -> str:
    """Return the outcome of `row + list`: NumPy adds element-wise, and other types raise."""
    has_arrays = any(get_tensor_type(row) == "np" for column in columns.values() for row in column)
    return WRONG_RESULT if has_arrays else RAISES


def _convert_flattened_rows(call: Call) -> Call | None:
    """Before 5.0, the flattening collator concatenates `input_ids` and `labels` with `+`."""
    columns = read_columns(call.first_argument, ("input_ids", "labels"))
    affected = {
        key: column for key, column in columns.items() if any(map(_is_tuple_or_vector, column))
    }
    if "labels" in columns and "np" not in map(get_tensor_type, affected.get("input_ids", ())):
        # With `labels` present, the ids are only the operand of `list +=`, which only NumPy breaks.
        affected.pop("input_ids", None)
    converted_call = replace_columns_with_lists(call, affected)
    if converted_call is None:
        return None
    return converted_call.with_unpatched_outcome(_get_unpatched_outcome(affected))


def _convert_tuple_rows(call: Call) -> Call | None:
    """Convert tuples for the collators that convert only arrays and tensors to lists."""
    columns = read_columns(call.first_argument, ("input_ids", "labels"))
    affected = {key: column for key, column in columns.items() if tuple in map(type, column)}
    return replace_columns_with_lists(call, affected)


def _has_no_list_labels(features: object, args: Args, kwargs: Kwargs) -> bool:
    if type(features) is not list or not features or type(features[0]) is not dict:
        return False
    first_feature = features[0]
    return list not in (type(first_feature.get("labels")), type(first_feature.get("label")))


def _convert_mixed_labels(call: Call) -> Call | None:
    """The Seq2Seq collator pads all labels with `+` if those of the first feature are a list."""
    affected = {
        key: column
        for key, column in read_columns(call.first_argument, LABEL_KEYS).items()
        if type(column[0]) is list and any(map(_is_tuple_or_vector, column))
    }
    return replace_columns_with_lists(call, affected)


def _convert_token_collator_columns(call: Call) -> Call | None:
    """The token classification collator requests lists from `pad`, and converts each to int64."""
    columns = read_columns(call.first_argument)
    id_rows = [row for row in columns.get("input_ids", ()) if is_sequence(row)]
    elements = (row if get_tensor_type(row) else row[0] for row in id_rows if len(row))
    if get_tensor_type(next(elements, None)) or any(map(get_tensor_type, id_rows[:1])):
        # For such ids, `pad` returns arrays instead of lists, and raises on ragged labels.
        has_ragged_labels = any(is_ragged(columns.get(key, ())) for key in LABEL_KEYS)
        return replace_columns_with_lists(call, columns) if has_ragged_labels else None
    return_tensors = get_collator_tensor_type(call)
    affected = {
        key: column
        for key, column in columns.items()
        if is_rejected_by_constructor(column, return_tensors)
    }
    return replace_columns_with_lists(call, affected)


TARGETS = (
    *add_predicate(
        _has_only_list_rows,
        *target_pad(_convert_id_array, max_version_exclusive="4.26.0"),
        *target_pad(_convert_short_rows),
    ),
    target_flattening_collator(_convert_flattened_rows, max_version_exclusive="5.0.0"),
    target_flattening_collator(_convert_tuple_rows, min_version="5.0.0"),
    *(
        Target(
            COLLATOR_MODULE,
            f"DataCollatorForWholeWordMask.{method}",
            _convert_tuple_rows,
            max_version_exclusive="5.0.0",
        )
        for method in ("torch_call", "numpy_call")
    ),
    Target(
        COLLATOR_MODULE,
        "DataCollatorForSeq2Seq.__call__",
        _convert_mixed_labels,
        "features",
        min_version="4.41.0",
        skip_if=_has_no_list_labels,
    ),
    *(
        Target(
            COLLATOR_MODULE,
            f"{TOKEN_COLLATOR}.{method}",
            _convert_token_collator_columns,
            "features",
            max_version_exclusive=fixed_in,
        )
        for method, fixed_in in (("torch_call", "4.25.0"), ("numpy_call", "5.16.0"))
    ),
)
