"""Reads and rewrites the features of a batch, without running code of the user's container classes.

A feature is one example: a mapping such as `{"input_ids": [5, 6], "label": 1}`. A column is the
list of one key's values, with one element for each feature.
"""

from __future__ import annotations

from collections import UserDict
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterable, List, Sequence

from shim.core import libraries
from shim.core.call import Call
from shim.core.introspection import is_upstream_function

from . import tensordicts

if TYPE_CHECKING:
    from typing import TypeGuard

    from .types import Feature, Features

Columns = Dict[str, List[Any]]

SEQUENCE_TYPES = (list, tuple)
SCALAR_TYPES = frozenset((int, float, str, bool, type(None)))
BUILTIN_VALUE_TYPES = SCALAR_TYPES | frozenset(SEQUENCE_TYPES)
LABEL_KEYS = "label", "labels"  # The task collators accept either key, and prefer the first.


def get_tensor_type(value: object) -> str | None:
    """Return "np" for a NumPy array, "pt" for a torch tensor, and None for any other value."""
    cls = type(value)
    if cls is list or cls is int or cls is str:
        return None
    if issubclass(cls, libraries.numpy.ndarray):
        return "np"
    torch = libraries.torch
    return "pt" if torch and issubclass(cls, torch.Tensor) else None


def get_collator_tensor_type(call: Call) -> str:
    """Return "pt" for a call to a `torch_*` collator function, and "np" for a `numpy_*` one."""
    return "pt" if "torch_" in call.name else "np"


def is_sequence(value: Any) -> TypeGuard[Sequence[Any]]:
    """Return whether `value` is a list, a tuple, or an array with at least one dimension."""
    return type(value) in SEQUENCE_TYPES or bool(get_tensor_type(value) and value.ndim)


def get_fields(feature: Any) -> Feature | None:
    """Return the items of `feature` as a dict, which may be the feature's own storage.

    Return None if `feature` is not a mapping, or if its class overrides `__getitem__`.
    """
    if type(feature) is dict:
        return feature
    cls = type(feature)
    if cls is MappingProxyType:
        return dict(feature)
    get_item = getattr(cls, "__getitem__", None)
    if get_item is dict.__getitem__:
        return {key: dict.__getitem__(feature, key) for key in dict.keys(feature)}
    if UserDict in cls.__mro__:
        is_stored = get_item is UserDict.__getitem__ or is_upstream_function(get_item)
        return feature.data if is_stored else None
    return tensordicts.get_tensordict_items(feature)


def get_first_fields(features: Sequence[object]) -> Feature:
    """Return the fields of the first feature, whose keys become the batch's, or an empty dict."""
    if type(features) not in SEQUENCE_TYPES or not features:
        return {}
    return get_fields(features[0]) or {}


def read_columns(features: Sequence[object], keys: Iterable[str] | None = None) -> Columns:
    """Return the column of each key of the first feature, or only of those in `keys`.

    The result is empty if a later feature lacks one of these keys, or cannot be read.
    """
    first_fields = get_first_fields(features)
    keys = [key for key in (first_fields if keys is None else keys) if key in first_fields]
    if not keys:
        return {}
    dicts = [
        feature if type(feature) is dict else get_fields(feature) or {} for feature in features
    ]
    try:
        return {key: [fields[key] for fields in dicts] for key in keys}
    except KeyError:
        return {}


def replace_columns(features: Features, columns: Columns) -> list[Feature]:
    """Return new features with the values in `columns`. Other values stay the same objects."""
    return [
        {**(get_fields(feature) or {}), **{key: column[index] for key, column in columns.items()}}
        for index, feature in enumerate(features)
    ]


def map_columns(columns: Columns, convert: Callable[[Any], object]) -> Columns:
    """Return `columns` with `convert` applied to each value."""
    return {key: list(map(convert, column)) for key, column in columns.items()}


def convert_to_lists(value: Any) -> Any:
    """Convert tuples, arrays and NumPy scalars to lists and Python scalars, recursively.

    A tensor with `requires_grad` is returned unchanged, because a list would lose its gradient.
    """
    if type(value) in SEQUENCE_TYPES:
        return [item if type(item) in (int, float) else convert_to_lists(item) for item in value]
    is_numeric = get_tensor_type(value) or isinstance(value, libraries.numpy.generic)
    return value.tolist() if is_numeric and not getattr(value, "requires_grad", False) else value


def replace_columns_with_lists(call: Call, columns: Columns) -> Call | None:
    """Return `call` with `columns` of its features as lists, or None if `columns` is empty."""
    if not columns:
        return None
    list_columns = map_columns(columns, convert_to_lists)
    return call.with_first_argument(replace_columns(call.first_argument, list_columns))


def get_shape(value: Any) -> tuple[int, ...]:
    """Return the shape of an array, or that of nested lists according to their first elements."""
    if type(value) in SEQUENCE_TYPES:
        return (len(value), *get_shape(value[0])) if value else (0,)
    return tuple(value.shape) if get_tensor_type(value) else ()


def is_ragged(column: Iterable[object]) -> bool:
    """Return whether the values in `column` have different shapes."""
    return len(set(map(get_shape, column))) > 1
