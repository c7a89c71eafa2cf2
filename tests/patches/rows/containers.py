"""Converts a list of dict features to each container and value type that the patches support."""

import collections
import copy
import types

import numpy as np
import torch
import transformers
from hypothesis import settings
from hypothesis import strategies as st
from tensordict import LazyStackedTensorDict, TensorDict, tensorclass

from tests.support import describe_value

# Each example collates in every container, and each test runs for about 20 entry points.
FEW_EXAMPLES = settings(max_examples=settings().max_examples // 8)
# The permutation collator requires even lengths.
LENGTHS = st.lists(st.sampled_from([2, 4, 6]), min_size=1, max_size=4)
PADDING_SIDES = st.sampled_from(["left", "right"])


@tensorclass
class TensorclassFeature:
    input_ids: torch.Tensor
    attention_mask: torch.Tensor
    label: torch.Tensor = None
    labels: torch.Tensor = None
    label_ids: torch.Tensor = None


def describe_fields(mapping):
    """Like `describe_value`, but ignore the key order, which a TensorDict does not preserve."""
    return {key: describe_value(value) for key, value in mapping.items()}


def _make_tensor(value):
    return torch.tensor(value, dtype=torch.int64)


def _make_array(value):
    return np.array(value, dtype="int64")


def _map_elements(convert_element, sequence_type=list):
    """Return a function that converts each number of a nested list."""

    def convert_value(value):
        if isinstance(value, list):
            return sequence_type(map(convert_value, value))
        return convert_element(value)

    return convert_value


def _map_fields(convert_value, is_selected=lambda index, key: True, make_mapping=dict):
    """Return a function that converts the fields that `is_selected`, in a list of features."""

    def convert_feature(index, feature):
        fields = {
            key: convert_value(value) if is_selected(index, key) else value
            for key, value in feature.items()
        }
        return make_mapping(fields)

    return lambda features: [convert_feature(*indexed) for indexed in enumerate(features)]


_make_tensordicts = _map_fields(
    _make_tensor, make_mapping=lambda fields: TensorDict(fields, batch_size=[])
)


def _stack_lazily(features):
    return LazyStackedTensorDict.lazy_stack(_make_tensordicts(features))


def stack_features(features):
    """Return one TensorDict with a batch dimension. It is a lazy stack if the ids are ragged."""
    is_ragged = len({np.shape(feature["input_ids"]) for feature in features}) > 1
    return _stack_lazily(features) if is_ragged else torch.stack(_make_tensordicts(features))


CONVERTERS = {
    "TensorDicts": _make_tensordicts,
    "tensorclasses": _map_fields(
        _make_tensor, make_mapping=lambda fields: TensorclassFeature(**fields, batch_size=[])
    ),
    "stack": stack_features,
    "lazy stack": _stack_lazily,
    "tuple of features": tuple,
    "read-only mappings": _map_fields(copy.copy, make_mapping=types.MappingProxyType),
    "BatchEncodings": _map_fields(copy.copy, make_mapping=transformers.BatchEncoding),
    "OrderedDicts": _map_fields(copy.copy, make_mapping=collections.OrderedDict),
    "tensors": _map_fields(_make_tensor),
    "arrays": _map_fields(_make_array),
    "tuples": _map_fields(_map_elements(int, tuple)),
    "NumPy integers": _map_fields(_map_elements(np.int64)),
    "scalar tensors": _map_fields(_map_elements(_make_tensor)),
    "arrays with list ids": _map_fields(_make_array, lambda _, key: key != "input_ids"),
    "tensors with list ids": _map_fields(_make_tensor, lambda _, key: key != "input_ids"),
    "arrays in later features": _map_fields(_make_array, lambda index, _: index > 0),
    "tensors in the first feature": _map_fields(_make_tensor, lambda index, _: index == 0),
}
