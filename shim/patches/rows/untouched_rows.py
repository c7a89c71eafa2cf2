"""`pad`, two collators and some processors mutate the dicts and lists that the caller passes.

The Seq2Seq collator does so before 4.41.0, the multiple-choice collator before 5.23.0, and `pad` in
every version. The patch passes them a shallow copy, which suffices because none of them mutates a
nested value.
"""

from __future__ import annotations

import copy
from operator import is_
from typing import Collection

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.introspection import is_upstream_class
from shim.core.patch import Patch, Target, get_issue_url
from shim.core.targets import (
    COLLATOR_MODULE,
    add_predicate,
    target_audio_pad,
    target_pad,
    target_processors,
)
from shim.patches.common.features import SEQUENCE_TYPES, get_fields

_INTERNAL_PAD_KEYWORDS = frozenset(
    ("padding", "max_length", "pad_to_multiple_of", "return_attention_mask")
)

is_enabled = False  # fast-pad reads this, because it pads a single feature without calling `pad`.


def _set_enabled(enabled: bool) -> None:
    global is_enabled
    is_enabled = enabled


def _is_internal_pad_call(kwargs: Kwargs) -> bool:
    """Return whether `kwargs` are those with which a slow tokenizer pads its own dict.

    This decides only whether the call is counted: the argument is copied in either case.
    """
    return "return_tensors" not in kwargs and kwargs.keys() >= _INTERNAL_PAD_KEYWORDS


def count_prevented_mutation(call: Call) -> None:
    """Count a call to `pad` that would have mutated its argument, unless upstream created that."""
    if not _is_internal_pad_call(call.kwargs):
        increment_counter(PATCH.name, WRONG_RESULT)


def _copy_feature(feature: object) -> object:
    """Return a shallow copy, or `feature` itself if reading it would run user code."""
    if type(feature) is dict:
        return feature.copy()
    cls = type(feature)
    if getattr(cls, "__module__", "") == "collections" or is_upstream_class(cls):
        return copy.copy(feature)
    fields = get_fields(feature)
    return feature if fields is None else dict(fields)


def _has_same_elements(original: Collection[object], copied: Collection[object]) -> bool:
    return len(original) == len(copied) and all(map(is_, original, copied))


def _is_mutated(original: object, copied: object) -> bool:
    original_fields, copied_fields = get_fields(original) or {}, get_fields(copied) or {}
    return not _has_same_elements(original_fields.values(), copied_fields.values())


def _pad_copy(call_next: CallNext, call: Call) -> object:
    copied = _copy_feature(call.first_argument)
    batch = call_next(call.with_first_argument(copied))
    if not _is_internal_pad_call(call.kwargs) and _is_mutated(call.first_argument, copied):
        increment_counter(PATCH.name, WRONG_RESULT)
    return batch


_PAD_COPY_WRAPPER = HookWrapper(_pad_copy)


def _collate_copies(call_next: CallNext, call: Call) -> object:
    copies = list(map(_copy_feature, call.first_argument))
    batch = call_next(call.with_first_argument(copies))
    if any(map(_is_mutated, call.first_argument, copies)):
        increment_counter(PATCH.name, WRONG_RESULT)
    return batch


def _process_copy(call_next: CallNext, call: Call) -> object:
    texts = call.get("text")
    copied = texts.copy()
    batch = call_next(call.replace(text=copied))
    if not _has_same_elements(texts, copied):
        increment_counter(PATCH.name, WRONG_RESULT)
    return batch


def _is_feature_list(encoded_inputs: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the argument is a list of features, which `pad` copies to a new dict."""
    return type(encoded_inputs) in SEQUENCE_TYPES


def _protect_pad_input(call: Call) -> HookWrapper | None:
    return None if type(call.first_argument) in SEQUENCE_TYPES else _PAD_COPY_WRAPPER


def _protect_audio_input(call: Call) -> Call | HookWrapper | None:
    """Copy and count a non-empty dict at once, since upstream always replaces its columns."""
    if type(call.first_argument) is dict and call.first_argument:
        return call.with_first_argument(call.first_argument.copy())
    return _protect_pad_input(call)


def _protect_features(call: Call) -> HookWrapper | None:
    return HookWrapper(_collate_copies) if type(call.first_argument) in SEQUENCE_TYPES else None


def _protect_texts(call: Call) -> HookWrapper | None:
    return HookWrapper(_process_copy) if type(call.get("text")) is list else None


PATCH = Patch(
    name="untouched-rows",
    summary="pad, collators and processors do not mutate their arguments",
    targets=(
        *add_predicate(
            _is_feature_list,
            *target_pad(_protect_pad_input),
            target_audio_pad(_protect_audio_input),
        ),
        Target(
            COLLATOR_MODULE,
            "DataCollatorForSeq2Seq.__call__",
            _protect_features,
            "features",
            max_version_exclusive="4.41.0",
        ),
        Target(
            COLLATOR_MODULE,
            "DataCollatorForMultipleChoice.torch_call",
            _protect_features,
            "examples",
            min_version="4.49.0",
            max_version_exclusive="5.23.0",
        ),
        *target_processors(_protect_texts),
    ),
    reproducer='row = {"input_ids": [9, 8]}; tokenizer.pad(row, "max_length", max_length=4); row',
    expected={"input_ids": [9, 8]},
    unpatched_outcome=WRONG_RESULT,
    changed_results="From the second epoch, a dataset's `labels` were padded or missing, and a "
    "processor expanded image tokens in the caller's list of texts. Code that relied on `pad` "
    "mutating its argument must use the return value.",
    upstream_issue=get_issue_url(27333),
    on_toggle=_set_enabled,
)
