"""Collators truncate fractional labels, so that 1 and 0.5 become 1 and 0.

The default collator infers the dtype of all labels from the first one. The token classification,
Seq2Seq and multiple-choice collators always use int64. No version of transformers fixes this. The
patch makes the labels float32, but only if one of them would lose a fraction.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from shim.core import libraries
from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.patch import Patch, Target
from shim.core.targets import (
    COLLATOR_MODULE,
    TOKEN_COLLATOR,
    add_predicate,
    target_default_collator,
)
from shim.patches.common.features import (
    LABEL_KEYS,
    SEQUENCE_TYPES,
    convert_to_lists,
    get_collator_tensor_type,
    get_first_fields,
    get_tensor_type,
    is_sequence,
    read_columns,
)

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Column

_INTEGER_TYPES = frozenset((int, bool))


def _has_fraction(value: object) -> bool:
    """Return whether `value`, a number or a nested list, has a float that is not an integer."""
    if type(value) is not list:
        return type(value) is float and not value.is_integer()
    element_types = set(map(type, value))
    if element_types == {float}:
        return not all(map(float.is_integer, value))
    return not element_types <= _INTEGER_TYPES and any(map(_has_fraction, value))


def _is_label_dtype_exact(features: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether there are no labels, the first `label` is a float, or each one is an int."""
    if type(features) is not list or not features or type(features[0]) is not dict:
        return False
    first_label = features[0].get("label")
    if first_label is None:
        return features[0].get("label_ids") is None
    if type(first_label) is not float:
        for feature in features:
            if type(feature) is not dict or type(feature.get("label")) is not int:
                return False
    return True


def _cast_first_label(call: Call, numpy_integers_are_integers: bool) -> Call | None:
    """Make the first label a float, so that the default collator infers a float dtype."""
    features = call.first_argument
    columns = read_columns(features, ("label", "label_ids"))
    key = next((key for key, column in columns.items() if column[0] is not None), None)
    if key is None:
        return None
    first_label = columns[key][0]
    inspected = _get_inspected_value(key, first_label, get_collator_tensor_type(call))
    integer_types = (int, libraries.numpy.integer) if numpy_integers_are_integers else int
    if not isinstance(inspected, integer_types):
        return None
    if not _has_fraction(convert_to_lists(columns[key])):
        return None
    number = float(inspected)
    float_label = number if key == "label" else [number, *convert_to_lists(first_label)[1:]]
    first_feature = {**get_first_fields(features), key: float_label}
    return call.with_first_argument([first_feature, *features[1:]])


def _get_inspected_value(key: str, first_label: Any, return_tensors: str) -> object:
    """Return the value from whose type the default collator infers the dtype, or None."""
    tensor_type = get_tensor_type(first_label)
    if key == "label":
        is_scalar_array = tensor_type == return_tensors and len(first_label.reshape(-1)) == 1
        return first_label.item() if is_scalar_array else first_label
    # `label_ids` that already have the output's type are stacked, and keep their dtype.
    is_converted = type(first_label) in SEQUENCE_TYPES or tensor_type not in (None, return_tensors)
    has_elements = is_converted and is_sequence(first_label) and len(first_label) > 0
    return first_label[0] if has_elements else None


def _has_no_labels(features: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the first feature has no labels, as is so after fast-collate removes them."""
    if type(features) is not list or not features or type(features[0]) is not dict:
        return False
    return "labels" not in features[0] and "label" not in features[0]


def _find_fractional_labels(call: Call) -> HookWrapper | None:
    columns = read_columns(call.first_argument, LABEL_KEYS)
    labels = columns.get("label") or columns.get("labels")
    if not labels or all(map(_has_integer_type, labels)):
        return None
    list_labels = convert_to_lists(labels)
    if not _has_fraction(list_labels):
        return None
    return HookWrapper(partial(_restore_fractions, list_labels))


def _has_integer_type(label: Any) -> bool:
    if type(label) in SEQUENCE_TYPES:
        return _INTEGER_TYPES.issuperset(map(type, label))
    tensor_type = get_tensor_type(label)
    if tensor_type == "pt":
        return not label.is_floating_point()
    return label.dtype.kind in "iub" if tensor_type else type(label) is int


def _restore_fractions(labels: Column, call_next: CallNext, call: Call) -> BatchEncoding:
    """Let upstream pad and cast the labels, and then overwrite the truncated ones with `labels`."""
    batch = call_next(call)
    key = "label" if "label" in batch else "labels"  # Only the token collator keeps "label".
    truncated = batch[key]
    tensor_type = get_tensor_type(truncated)
    if not tensor_type or "int64" not in str(truncated.dtype):
        return batch
    if "MultipleChoice" in call.name:
        padded_labels = labels
    else:
        is_left_padded = call.args[0].tokenizer.padding_side == "left"
        padded_labels = truncated.tolist()
        for padded_row, row in zip(padded_labels, labels):
            start = len(padded_row) - len(row) if is_left_padded else 0
            padded_row[start : start + len(row)] = row
    if tensor_type == "pt":
        batch[key] = truncated.new_tensor(padded_labels, dtype=libraries.torch.float32)
    else:
        batch[key] = libraries.numpy.array(padded_labels, "float32")
    increment_counter(PATCH.name, WRONG_RESULT)
    return batch


_TASK_COLLATOR_METHODS = (
    f"{TOKEN_COLLATOR}.torch_call",
    f"{TOKEN_COLLATOR}.numpy_call",
    "DataCollatorForSeq2Seq.__call__",
)

PATCH = Patch(
    name="float-labels",
    summary="collators keep fractional labels as float32",
    targets=(
        *add_predicate(
            _is_label_dtype_exact,
            *target_default_collator(
                partial(_cast_first_label, numpy_integers_are_integers=False),
                max_version_exclusive="5.22.0",
            ),
            *target_default_collator(
                partial(_cast_first_label, numpy_integers_are_integers=True), min_version="5.22.0"
            ),
        ),
        *(
            Target(
                COLLATOR_MODULE, path, _find_fractional_labels, "features", skip_if=_has_no_labels
            )
            for path in _TASK_COLLATOR_METHODS
        ),
        Target(
            COLLATOR_MODULE,
            "DataCollatorForMultipleChoice.torch_call",
            _find_fractional_labels,
            "examples",
            min_version="4.49.0",
        ),
    ),
    reproducer='default_data_collator([{"label": 1}, {"label": 0.5}], "np")["labels"].tolist()',
    expected=[1.0, 0.5],
    unpatched_outcome=WRONG_RESULT,
    changed_results="The default collator truncated the labels 1 and 0.5 to 1 and 0, and the token "
    "classification, Seq2Seq and multiple-choice collators truncated 0.9 to 0. Such labels are now "
    "float32. Labels with no fractional part keep upstream's dtype.",
)
