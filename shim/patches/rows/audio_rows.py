"""A feature extractor's `pad` raises on TensorDicts, and on bfloat16 tensors.

It accepts only dict features, and converts tensors to NumPy, which has no bfloat16. No version of
transformers fixes this. The patch converts TensorDicts to dicts, and pads bfloat16 tensors as
float32, which represents every bfloat16 value exactly.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shim.core import libraries
from shim.core.call import Args, Call, HookWrapper, Kwargs, transform_result
from shim.core.patch import ErrorPattern, Patch, get_issue_url
from shim.core.targets import add_predicate, target_audio_pad
from shim.patches.common.features import SCALAR_TYPES, SEQUENCE_TYPES, get_fields, get_tensor_type
from shim.patches.common.tensordicts import convert_tensordict, is_tensordict

if TYPE_CHECKING:
    from shim.patches.common.types import BatchFeature, Feature


def _has_no_tensors(features: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether the first feature is a dict of scalars, NumPy arrays, or lists of those."""
    if type(features) is not list or not features or type(features[0]) is not dict:
        return False
    for value in features[0].values():
        element = value[0] if type(value) is list and value else value
        if type(element) is not libraries.numpy.ndarray and type(element) not in SCALAR_TYPES:
            return False
    return True


def _convert_features(call: Call) -> HookWrapper | None:
    is_feature_list = type(call.first_argument) in SEQUENCE_TYPES
    features = call.first_argument if is_feature_list else [call.first_argument]
    if not features:
        return None
    if type(features[0]) is dict and not any(map(_is_bfloat16, features[0].values())):
        return None
    all_fields = (get_fields(convert_tensordict(feature)) for feature in features)
    dicts = [fields for fields in all_fields if fields is not None]
    if len(dicts) < len(features):
        return None
    bfloat16_keys = [key for key, value in dicts[0].items() if _is_bfloat16(value)]
    if not bfloat16_keys and not is_tensordict(features[0]):
        return None

    def restore_bfloat16(batch: BatchFeature) -> BatchFeature:
        for key in bfloat16_keys:
            if get_tensor_type(batch[key]) == "pt":
                batch[key] = batch[key].bfloat16()
        return batch

    converted = list(map(_upcast_fields, dicts))
    converted_call = call.with_first_argument(converted if is_feature_list else converted[0])
    return transform_result(converted_call, restore_bfloat16)


def _is_bfloat16(value: Any) -> bool:
    """Return whether `value` is a bfloat16 tensor, or a list of tensors that includes one."""
    if type(value) in SEQUENCE_TYPES:
        return bool(value) and get_tensor_type(value[0]) == "pt" and any(map(_is_bfloat16, value))
    return get_tensor_type(value) == "pt" and value.dtype is libraries.torch.bfloat16


def _upcast_fields(fields: Feature) -> Feature:
    return {
        key: _cast_to_float32(value) if _is_bfloat16(value) else value
        for key, value in fields.items()
    }


def _cast_to_float32(value: Any) -> object:
    return list(map(_cast_to_float32, value)) if type(value) in SEQUENCE_TYPES else value.float()


PATCH = Patch(
    name="audio-rows",
    summary="a feature extractor's pad accepts TensorDicts and bfloat16 tensors",
    targets=add_predicate(_has_no_tensors, target_audio_pad(_convert_features)),
    reproducer="rows = [TensorDict(input_values=[1.0, 2.0]), TensorDict(input_values=[3.0])]; "
    'Wav2Vec2FeatureExtractor().pad(rows, return_tensors="np")["input_values"].tolist()',
    expected=[[1.0, 2.0], [3.0, 0.0]],
    error_patterns=(
        ErrorPattern("TypeError: Got unsupported ScalarType BFloat16", ("pad",)),
        ErrorPattern(
            "feature_extraction_sequence_utils.py...'list' object has no attribute 'keys'",
            only_if="the features are TensorDicts",
        ),
    ),
    upstream_issue=get_issue_url(30035),
)
