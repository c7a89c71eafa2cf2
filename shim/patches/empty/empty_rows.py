"""Collators raise on an empty batch, and some collators and LUKE's `pad` raise on empty rows.

No version of transformers fixes this. The patch passes upstream placeholder tokens or padding, and
slices the placeholders off the result.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shim.core import libraries
from shim.core.call import Args, Call, HookWrapper, Kwargs, ReturnValue, transform_result
from shim.core.patch import ErrorPattern, Patch
from shim.core.targets import (
    add_predicate,
    target_collate_batch,
    target_default_collator,
    target_models,
    target_task_collators,
)
from shim.patches.common.features import (
    SEQUENCE_TYPES,
    convert_to_lists,
    get_fields,
    get_shape,
    get_tensor_type,
    is_sequence,
)
from shim.patches.common.padding import PadInput

from ._lists import is_deeply_empty, is_empty_list, slice_batch

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Feature


def _has_features(features: object, args: Args, kwargs: Kwargs) -> bool:
    return type(features) is list and bool(features)


def _collate_empty_batch(call: Call) -> ReturnValue | None:
    """The default collator takes its keys from the first feature, so an empty batch has none."""
    return ReturnValue({}) if is_empty_list(call.first_argument) else None


def _has_tokens(features: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the ids of the first feature are a non-empty tensor or list of ints."""
    if type(features) is not list or not features:
        return False
    ids: Any = features[0].get("input_ids") if type(features[0]) is dict else features[0]
    if type(ids) is list:
        return bool(ids) and type(ids[0]) is int
    return get_tensor_type(ids) == "pt" and bool(ids.numel())


def _collate_without_tokens(call: Call) -> HookWrapper | None:
    """Collate placeholder tokens for a batch that has no tokens, and slice them off the result."""
    collator, features = call.args[0], call.first_argument
    has_choices = "MultipleChoice" in call.name
    masks_whole_words = "ForLanguage" in call.name and getattr(collator, "whole_word_mask", False)
    if is_empty_list(features):
        features = [_create_empty_feature(has_choices, masks_whole_words)]
    elif type(features) in SEQUENCE_TYPES and (masks_whole_words or "Permutation" in call.name):
        features = [get_fields(feature) or feature for feature in features]
        if not all(map(_has_empty_ids, features)):
            return None
    else:
        return None

    def remove_placeholders(batch: BatchEncoding) -> BatchEncoding:
        if getattr(collator, "padding", None) != "max_length":
            batch_axis_count = 2 if has_choices else 1
            for key, column in batch.items():
                empty_token_axes = [slice(0)] * (column.ndim - batch_axis_count)
                batch[key] = column[(..., *empty_token_axes)]
        return slice_batch(batch, row_count=len(call.first_argument), token_count=None)

    placeholder_features = list(map(_insert_placeholders, features))
    return transform_result(call.with_first_argument(placeholder_features), remove_placeholders)


def _create_empty_feature(has_choices: bool, has_offsets: bool) -> Feature:
    if has_choices:
        return {"input_ids": [[]], "label": 0}
    feature: Feature = {"input_ids": [], "labels": []}
    if has_offsets:
        feature["offset_mapping"] = []
    return feature


def _has_empty_ids(feature: object) -> bool:
    ids = feature.get("input_ids") if type(feature) is dict else feature
    return 0 in get_shape(ids) and is_deeply_empty(convert_to_lists(ids))


def _insert_placeholders(value: Any, placeholder: object = 0) -> object:
    """Give each empty sequence two placeholders: the permutation collator needs an even length."""
    if type(value) is dict:
        return {
            key: _insert_placeholders(field, [0, 0] if key == "offset_mapping" else 0)
            for key, field in value.items()
        }
    if 0 in get_shape(value):
        return [_insert_placeholders(row) for row in value] or [placeholder, placeholder]
    return value


def _fill_left_padded_rows(call: Call) -> Call | None:
    """Replace each empty row with one pad token, if the tokenizer pads on the left.

    Upstream assigns each row to `result[index, -len(row):]`, which for length 0 is the whole row.
    """
    rows, tokenizer = call.first_argument, call.get("tokenizer")
    if type(rows) not in SEQUENCE_TYPES or not all(map(is_sequence, rows)) or all(map(len, rows)):
        return None
    nonempty_row = next(filter(len, rows), None)
    if nonempty_row is None or getattr(tokenizer, "padding_side", None) != "left":
        return None
    pad_token_id = tokenizer.pad_token_id
    if pad_token_id is None:
        return None
    if type(nonempty_row) in SEQUENCE_TYPES:
        pad_row = [pad_token_id]
    else:
        pad_row = nonempty_row[:1] * 0 + pad_token_id  # This keeps the array's type and dtype.
    return call.with_first_argument([row if len(row) else pad_row for row in rows])


def _pad_empty_luke_rows(call: Call) -> Call | HookWrapper | None:
    """LUKE's `pad` raises `IndexError` if every row is an empty list, but accepts empty arrays."""
    pad_input = PadInput(call)
    if not pad_input.token_ids or not is_deeply_empty(pad_input.token_ids):
        return None
    empty_arrays = [libraries.numpy.zeros(0, int)] * len(pad_input.token_ids)
    array_call = pad_input.replace_columns({pad_input.main_input_name: empty_arrays})
    if call.get("return_tensors") is not None:
        return array_call
    return transform_result(array_call, _convert_batch_to_lists)


def _convert_batch_to_lists(batch: BatchEncoding) -> BatchEncoding:
    batch.data = {key: convert_to_lists(column) for key, column in batch.items()}
    return batch


PATCH = Patch(
    name="empty-rows",
    summary="collators accept empty rows and empty batches",
    targets=(
        *add_predicate(_has_features, *target_default_collator(_collate_empty_batch)),
        *add_predicate(_has_tokens, *target_task_collators(_collate_without_tokens)),
        *target_collate_batch(_fill_left_padded_rows),
        *target_models(("luke", "mluke"), "pad", _pad_empty_luke_rows),
    ),
    reproducer='tokenizer.padding_side = "left"; '
    'collator = DataCollatorForLanguageModeling(tokenizer, mlm=False, return_tensors="np"); '
    'collator([[9, 8], []])["labels"].tolist()',
    expected=[[9, 8], [-100, -100]],
    error_patterns=(
        ErrorPattern(
            "ValueError: could not broadcast input array from shape (0,)", ("_numpy_collate_batch",)
        ),
        ErrorPattern(
            "The expanded size of the tensor...existing size (0)", ("_torch_collate_batch",)
        ),
        ErrorPattern(
            "IndexError: list index out of range",
            (
                "torch_call",
                "numpy_call",
                "torch_default_data_collator",
                "numpy_default_data_collator",
            ),
        ),
    ),
)
