"""Detects and reads TensorDicts, lazy stacks and tensorclasses, without importing tensordict."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .types import Feature


def is_tensordict(value: object) -> bool:
    """Return whether `value` is a TensorDict, a lazy stack or a tensorclass."""
    cls = type(value)
    if cls is dict or cls is list or not hasattr(cls, "to_dict"):
        return False
    return hasattr(cls, "batch_dims") or hasattr(cls, "_is_tensorclass")


def is_tensorclass(value: object) -> bool:
    """Return whether `value` is a tensorclass. It is not a `Mapping`, so upstream rejects it."""
    return is_tensordict(value) and not isinstance(value, Mapping)


def convert_tensordict(value: Any) -> Any:
    """Convert a TensorDict to a dict, recursively. Return any other value unchanged."""
    if not is_tensordict(value):
        return value
    fields: Feature = value.to_dict()
    if is_tensorclass(value):  # Its `to_dict` has None for each field that was never set.
        return {key: field for key, field in fields.items() if field is not None}
    return fields


def get_tensordict_items(value: Any) -> Feature | None:
    """Return `value.items()` as a dict, or None if `value` is not a TensorDict mapping.

    These are the values that upstream reads: a string is still wrapped in `NonTensorData`.
    """
    return dict(value.items()) if is_tensordict(value) and not is_tensorclass(value) else None
