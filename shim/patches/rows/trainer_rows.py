"""The Trainer removes unused columns and measures lengths only if the features are dicts.

No version of transformers fixes this. The patch lets the length-based samplers read TensorDicts.
A job may depend on an unused column that reaches its model, so the patch drops a column only if
the collator is upstream's and would raise on that column.
"""

from __future__ import annotations

import inspect
from collections import UserDict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import RAISES, increment_counter
from shim.core.introspection import BASE_CLASS_MODULES, is_upstream_class, is_upstream_function
from shim.core.patch import ErrorPattern, Patch, Target
from shim.patches.common.features import get_fields, get_first_fields, is_ragged, read_columns
from shim.patches.common.padding import MASK_KEYS, get_main_input_name, has_base_row_padding
from shim.patches.common.tensordicts import convert_tensordict, is_tensorclass, is_tensordict

if TYPE_CHECKING:
    from shim.patches.common.types import Column, Tokenizer

# The columns that may be ragged, because `pad`, a collator or offset-padding pads them.
_PADDED_KEYS = *MASK_KEYS, "offset_mapping", "labels"
_DEFAULT_COLLATORS = "DefaultDataCollator", "default_data_collator"
# These pass the features to `pad` unchanged. The other padding collators rebuild them as dicts.
_FORWARDING_COLLATORS = "DataCollatorWithPadding", "DataCollatorForLanguageModeling"
_PADDING_COLLATORS = (
    *_FORWARDING_COLLATORS,
    "DataCollatorForSeq2Seq",
    "DataCollatorForTokenClassification",
)


def _has_dict_features(features: object, args: Args, kwargs: Kwargs) -> bool:
    return type(features) is list and bool(features) and type(features[0]) is dict


def _remove_unusable_columns(tensordict_rejecters: tuple[str, ...], call: Call) -> Call | None:
    """Prepare the features for `RemoveColumnsCollator`, which filters only dicts.

    `tensordict_rejecters` names the collators that raise on any TensorDict in this version.
    """
    column_remover, features = call.args[0], call.first_argument
    if type(features) is not list or not features or isinstance(features[0], dict):
        return None
    collator = column_remover.data_collator
    collator_name = _get_upstream_collator_name(collator)
    if collator_name not in (*_DEFAULT_COLLATORS, *_PADDING_COLLATORS):
        return None

    is_rejected = is_tensordict(features[0]) and collator_name in tensordict_rejecters
    if is_rejected or is_tensorclass(features[0]):
        # The collator cannot read these features at all. As dicts, they lose every unused column.
        return call.with_first_argument(list(map(convert_tensordict, features)))

    dicts = [get_fields(convert_tensordict(feature)) or {} for feature in features]
    used_keys = column_remover.signature_columns
    unused = read_columns(dicts, [key for key in get_first_fields(dicts) if key not in used_keys])
    if collator_name in _DEFAULT_COLLATORS:
        ignored_keys = [key for key, column in unused.items() if _is_skipped_by_default(column)]
    else:
        ignored_keys = [get_main_input_name(collator.tokenizer), *_PADDED_KEYS]
    dropped_keys = [
        key for key, column in unused.items() if key not in ignored_keys and _is_unstackable(column)
    ]
    if not dropped_keys:
        return None
    # From plain dicts, upstream would remove the other unused columns too.
    filtered = [
        UserDict({key: value for key, value in fields.items() if key not in dropped_keys})
        for fields in dicts
    ]
    return call.with_first_argument(filtered)


def _get_upstream_collator_name(collator: Any) -> str | None:
    """Return None if `collator` is the user's, returns no torch tensors, or has custom padding."""
    if is_upstream_function(collator):
        return str(collator.__name__)
    if not is_upstream_class(type(collator)) or vars(collator).get("return_tensors") != "pt":
        return None
    name: str = type(collator).__name__
    if name in _PADDING_COLLATORS and not _is_padded_by_base_class(collator.tokenizer):
        return None
    return name


def _is_padded_by_base_class(tokenizer: Tokenizer) -> bool:
    """Like `has_base_padding`, but accept another library's wrapper on the base class's `pad`."""
    if not has_base_row_padding(tokenizer) or "pad" in vars(tokenizer):
        return False
    defining_class = next((cls for cls in type(tokenizer).__mro__ if "pad" in vars(cls)), object)
    return is_upstream_class(defining_class, BASE_CLASS_MODULES) and is_upstream_function(
        inspect.unwrap(vars(defining_class)["pad"]), BASE_CLASS_MODULES
    )


def _is_unstackable(column: Column) -> bool:
    return type(column[0]) in (dict, str, type(None)) or is_ragged(column)


def _is_skipped_by_default(column: Column) -> bool:
    """Return whether the default collator omits `column` from the batch."""
    return column[0] is None or isinstance(column[0], str)


class _DictDatasetView:
    """A view of a dataset that converts each TensorDict to a dict when upstream fetches it."""

    def __init__(self, dataset: Sequence[object], supported_type: type) -> None:
        self._dataset = dataset
        self._supported_type = supported_type  # The type of feature that upstream can measure.
        self.has_converted = False

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> object:
        return self._convert_feature(self._dataset[index])

    def __iter__(self) -> Iterator[object]:
        return map(self._convert_feature, self._dataset)

    def _convert_feature(self, feature: object) -> object:
        if isinstance(feature, self._supported_type) or not is_tensordict(feature):
            return feature
        self.has_converted = True
        return convert_tensordict(feature)


def _call_with_view(
    parameter_name: str, view: _DictDatasetView, call_next: CallNext, call: Call
) -> object:
    result = call_next(call.replace(**{parameter_name: view}))
    if view.has_converted:
        increment_counter(PATCH.name, RAISES)
    return result


def _wrap_sampler_dataset(supported_type: type, call: Call) -> HookWrapper | None:
    dataset = call.get("dataset")
    if dataset is None or call.get("lengths") is not None:
        return None
    view = _DictDatasetView(dataset, supported_type)
    return HookWrapper(partial(_call_with_view, "dataset", view))


def _wrap_rebalanced_dataset(call: Call) -> HookWrapper | None:
    trainer = call.args[0]
    if trainer.args.train_sampling_strategy != "batch_rebalance":
        return None
    dataset = trainer.train_dataset if call.first_argument is None else call.first_argument
    # Upstream has separate branches for a dataset without a length and for a `datasets.Dataset`.
    if not hasattr(type(dataset), "__len__") or hasattr(type(dataset), "column_names"):
        return None
    return HookWrapper(partial(_call_with_view, "train_dataset", _DictDatasetView(dataset, dict)))


def _target_column_remover(
    tensordict_rejecters: tuple[str, ...],
    *,
    min_version: str | None = None,
    max_version_exclusive: str | None = None,
) -> Target:
    return Target(
        "transformers.trainer_utils",
        "RemoveColumnsCollator.__call__",
        partial(_remove_unusable_columns, tensordict_rejecters),
        "features",
        min_version=min_version,
        max_version_exclusive=max_version_exclusive,
        skip_if=_has_dict_features,
    )


_SAMPLER_CONSTRUCTORS = "transformers.trainer_pt_utils", "*LengthGroupedSampler.__init__"

PATCH = Patch(
    name="trainer-rows",
    summary="the Trainer accepts TensorDicts and other mappings that have unused columns",
    targets=(
        _target_column_remover((), max_version_exclusive="4.55.0"),
        # In these versions, unpatched `pad` raises on any TensorDict.
        _target_column_remover(
            _FORWARDING_COLLATORS, min_version="4.55.0", max_version_exclusive="5.0.0"
        ),
        _target_column_remover((), min_version="5.0.0"),
        Target(
            *_SAMPLER_CONSTRUCTORS,
            partial(_wrap_sampler_dataset, dict),
            max_version_exclusive="5.16.0",
        ),
        Target(
            *_SAMPLER_CONSTRUCTORS, partial(_wrap_sampler_dataset, Mapping), min_version="5.16.0"
        ),
        Target(
            "transformers.trainer",
            "Trainer._get_train_sampler",
            _wrap_rebalanced_dataset,
            min_version="5.17.0",
        ),
    ),
    reproducer="collate = trainer_utils.RemoveColumnsCollator(DataCollatorWithPadding(tokenizer), "
    '["input_ids"]); list(collate([BatchEncoding({"input_ids": [9], "uid": "u1"})]))',
    expected=["input_ids", "attention_mask"],
    error_patterns=(
        ErrorPattern(
            "Can only automatically infer lengths for datasets whose items are dictionaries",
            only_if="the dataset's items are TensorDicts or tensorclasses",
        ),
        ErrorPattern(
            "ValueError: too many dimensions 'str'",
            ("as_tensor", "convert_to_tensors"),
            only_if="the Trainer's features are not dicts, and have a column that the model does "
            "not accept",
        ),
    ),
)
