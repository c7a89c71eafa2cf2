"""Serializes arguments and results to JSON that is the same on every transformers version.

Serialization never runs the job's own code, and never consumes an iterator.
"""

from __future__ import annotations

from enum import Enum
from json import dumps
from types import FunctionType
from typing import Any, Callable

from shim.core import libraries
from shim.patches.common import tensordicts
from shim.patches.common.features import get_fields, get_tensor_type

from .digests import digest_bytes, digest_text

# The keys of the dict that represents an array or a tensor.
ARRAY_TYPE = "$type"
ARRAY_ITEMS = "$items"
# Two calls that raise agree even if the exceptions differ, because error types change between
# versions.
SERIALIZED_ERROR = '"$error"'
ERROR_RESULT_KEY = digest_text(SERIALIZED_ERROR)

_MAX_LISTED_ARRAY_SIZE = 65_536  # A larger array, such as an image, is replaced by its digest.


def serialize_exactly(value: object) -> str:
    """Serialize `value` with its dtypes. Raise if it contains an iterator or an unknown object."""
    return _serialize(value, _convert_exactly)


def serialize_argument(value: object) -> str:
    """Serialize `value` with arrays as lists, and with the type name for an unreadable object."""
    try:
        return _serialize(value, _convert_argument)
    except Exception:  # For example, a dict has keys that cannot be sorted.
        return dumps(_describe_unreadable(value))


def _serialize(value: object, convert: Callable[[Any], object]) -> str:
    return dumps(value, default=convert, sort_keys=True, separators=(",", ":"))


def _convert_argument(value: object) -> object:
    if get_tensor_type(value):
        return _convert_array(value)[ARRAY_ITEMS]
    try:
        return _convert_exactly(value)
    except TypeError:
        return _describe_unreadable(value)


def _describe_unreadable(value: object) -> str:
    return f"<{type(value).__name__}>"


def _convert_exactly(value: object) -> object:
    if get_tensor_type(value):
        return _convert_array(value)
    if isinstance(value, libraries.numpy.generic):
        return value.item()
    if type(value) is bytes:  # The tokens of remote code that uses tiktoken, such as Qwen's.
        return repr(value)
    if isinstance(value, Enum):
        return value.value
    if type(value) is FunctionType:  # `apply_chat_template` accepts functions as tools.
        return value.__qualname__
    fields = get_fields(tensordicts.convert_tensordict(value))
    if fields is None:
        raise TypeError(f"{type(value).__name__} is not serializable")
    return fields


def _convert_array(array: Any) -> dict[str, object]:
    is_tensor = get_tensor_type(array) == "pt"
    dtype = str(array.dtype).replace("torch.", "")
    type_name = f"{'tensor' if is_tensor else 'array'} of {dtype}"
    size = array.numel() if is_tensor else array.size
    if size <= _MAX_LISTED_ARRAY_SIZE or dtype == "object":
        return {ARRAY_TYPE: type_name, ARRAY_ITEMS: array.tolist()}
    buffer = array
    if is_tensor:
        # `numpy()` makes a tensor's storage non-resizable, so it is called on a clone.
        buffer = array.detach().cpu().flatten().clone().view(libraries.torch.uint8).numpy()
    summary = f"shape {tuple(array.shape)}, digest {digest_bytes(buffer.tobytes())}"
    return {ARRAY_TYPE: type_name, ARRAY_ITEMS: summary}
