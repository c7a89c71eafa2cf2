"""Collators and `pad` raise on tensorclasses and stacked TensorDicts, and corrupt some fields.

A string or a nested TensorDict in a TensorDict becomes an empty tensor. No version of transformers
fixes this. The patch converts such features to dicts. It passes on TensorDicts that hold only
tensors, which upstream reads correctly.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from shim.core.call import Args, Call, Kwargs
from shim.core.counters import WRONG_RESULT
from shim.core.patch import ErrorPattern, Patch, Target
from shim.core.targets import (
    add_predicate,
    target_default_collator,
    target_flattening_collator,
    target_pad,
    target_task_collators,
)
from shim.patches.common.features import (
    BUILTIN_VALUE_TYPES,
    SEQUENCE_TYPES,
    get_first_fields,
    get_tensor_type,
    map_columns,
    read_columns,
    replace_columns,
)
from shim.patches.common.tensordicts import convert_tensordict, is_tensorclass, is_tensordict

# Substrings of `Call.name` for the collators that can iterate over a stacked TensorDict.
_STACK_READERS = "torch_default_data_collator", "ForPermutation", "ForWholeWordMask"
_STACK_READERS_FROM_4_41 = (
    *_STACK_READERS,
    "default_data_collator",
    "ForSeq2Seq",
    "TokenClassification.torch_call",
)
_STACK_READERS_FROM_5_23 = (
    *_STACK_READERS_FROM_4_41,
    "ForTokenClassification",
    "ForMultipleChoice",
    "WithFlattening",
)


def _has_no_tensordicts(features: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether `features` is a dict, or starts with ids or with a dict of built-in values."""
    if type(features) is not list or not features:
        return type(features) is dict
    first_feature = features[0]
    if type(first_feature) is not dict:
        return type(first_feature) is list or get_tensor_type(first_feature) is not None
    for value in first_feature.values():  # noqa: SIM110  A generator is slower than this loop.
        if type(value) not in BUILTIN_VALUE_TYPES:
            return False
    return True


def _convert_features(stack_readers: tuple[str, ...], call: Call) -> Call | None:
    features = call.first_argument
    if is_tensordict(features):
        if not features.batch_dims:  # The argument is a single feature.
            return call.with_first_argument(convert_tensordict(features))
        if _is_stack_of_tensors(features) and any(name in call.name for name in stack_readers):
            return None
        return call.with_first_argument(list(map(convert_tensordict, features.unbind(0))))
    if type(features) not in SEQUENCE_TYPES or not features:
        return None
    if not is_tensordict(features[0]):
        return _convert_nested_tensordicts(call)
    if is_tensorclass(features[0]):
        return call.with_first_argument(list(map(convert_tensordict, features)))
    if all(map(get_tensor_type, get_first_fields(features).values())):
        return None
    # `torch.tensor` reads a TensorDict's strings and nested TensorDicts as empty sequences.
    converted_call = call.with_first_argument(list(map(convert_tensordict, features)))
    return converted_call.with_unpatched_outcome(WRONG_RESULT)


def _is_stack_of_tensors(stack: Any) -> bool:
    """Return whether `stack` has features, and each field of the first is a non-empty tensor."""
    if is_tensorclass(stack) or not len(stack):
        return False
    values = get_first_fields([stack[0]]).values()
    return bool(values) and all(get_tensor_type(value) and 0 not in value.shape for value in values)


def _convert_nested_tensordicts(call: Call) -> Call | None:
    """Convert the TensorDict values of dict features, unless `pad` will return them in lists."""
    features = call.first_argument
    nested_keys = [
        key
        for key, value in get_first_fields(features).items()
        if type(value) is not list and is_tensordict(value)
    ]
    columns = read_columns(features, nested_keys) if nested_keys else None
    if not columns or (call.name.endswith(".pad") and call.get("return_tensors") is None):
        return None
    converted = replace_columns(features, map_columns(columns, convert_tensordict))
    return call.with_first_argument(converted).with_unpatched_outcome(WRONG_RESULT)


def _target_collators(
    stack_readers: tuple[str, ...], *, min_version: str, max_version_exclusive: str | None = None
) -> list[Target]:
    hook = partial(_convert_features, stack_readers)
    targets = (
        *target_default_collator(hook),
        *target_task_collators(hook),
        target_flattening_collator(hook),
    )
    # The flattening collator has its own `min_version`. All these versions sort as strings.
    return [
        target._replace(
            min_version=max(min_version, target.min_version or min_version),
            max_version_exclusive=max_version_exclusive,
        )
        for target in targets
    ]


PATCH = Patch(
    name="row-containers",
    summary="tensorclasses and stacked TensorDicts collate as lists of dicts do",
    targets=add_predicate(
        _has_no_tensordicts,
        *_target_collators(_STACK_READERS, min_version="4.21.0", max_version_exclusive="4.41.0"),
        *_target_collators(
            _STACK_READERS_FROM_4_41, min_version="4.41.0", max_version_exclusive="5.23.0"
        ),
        *_target_collators(_STACK_READERS_FROM_5_23, min_version="5.23.0"),
        *target_pad(partial(_convert_features, ())),
    ),
    reproducer='Row = tensorclass(type("Row", (), {"__annotations__": {"input_ids": list}})); '
    'tokenizer.pad([Row(input_ids=[9, 8]), Row(input_ids=[7])])["input_ids"]',
    expected=[[9, 8], [7, 0]],
    error_patterns=(
        ErrorPattern(
            "AttributeError: 'list' object has no attribute 'keys'",
            ("pad",),
            only_if="the features are tensorclasses",
        ),
    ),
    changed_results="A string or nested field of a TensorDict became an empty tensor. It is now "
    "handled like the same field of a dict: it is kept, the default collator skips it, or it "
    "raises an error.",
)
