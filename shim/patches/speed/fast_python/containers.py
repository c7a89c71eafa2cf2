"""Copies the containers that each encoding and decoding call copies one element at a time."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any, Callable

from shim.core import torch_compile
from shim.core.introspection import is_upstream_function

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding

_INTEGER_TYPE = frozenset((int,))
_STRING_TYPE = frozenset((str,))
_MAX_INT64 = 2**63 - 1


def create_constructor(wrapped: Callable[..., None], module: ModuleType) -> Callable[..., None]:
    """Return `BatchEncoding.__init__`, in which upstream calls `__setitem__` for each key."""
    batch_class = module.BatchEncoding
    upstream_conversion: object = None  # The last `convert_to_tensors` that was upstream's.

    def __init__(
        self: BatchEncoding,
        data: Any = None,
        encoding: object = None,
        tensor_type: str | None = None,
        prepend_batch_axis: bool = False,
        n_sequences: int | None = None,
    ) -> None:
        # `BatchEncoding.__getitem__` treats a key that is not a string as a row index.
        if type(data) is batch_class and _STRING_TYPE.issuperset(map(type, data.data)):
            columns = data.data
        else:
            columns = data
        if type(self) is not batch_class or type(columns) is not dict or encoding is not None:
            return wrapped(self, data, encoding, tensor_type, prepend_batch_axis, n_sequences)
        self.data, self._encodings, self._n_sequences = columns.copy(), None, n_sequences

        nonlocal upstream_conversion
        conversion = batch_class.convert_to_tensors
        # `torch.compile` can trace neither `is_upstream_function` nor the assignment.
        if conversion is not upstream_conversion and not torch_compile.is_active():
            upstream_conversion = conversion if is_upstream_function(conversion) else None
        if tensor_type is not None or conversion is not upstream_conversion:
            self.convert_to_tensors(tensor_type=tensor_type, prepend_batch_axis=prepend_batch_axis)

    return __init__


def create_to_py_obj(
    wrapped: Callable[[object], object], module: ModuleType
) -> Callable[[object], object]:
    """Return `to_py_obj`, which `decode` calls on its argument."""

    def to_py_obj(obj: Any) -> object:
        if type(obj) is int:
            return obj
        if _is_integer_list(obj):
            return obj.copy()
        if type(obj) is list and obj and all(map(_is_integer_list, obj)):
            return list(map(list, obj))
        return wrapped(obj)

    return to_py_obj


def _is_integer_list(value: object) -> bool:
    """Versions that convert through NumPy can return floats if an integer overflows int64."""
    if type(value) is not list or not value:
        return False
    return _INTEGER_TYPE.issuperset(map(type, value)) and max(value) <= _MAX_INT64
