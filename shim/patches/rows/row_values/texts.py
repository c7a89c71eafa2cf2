"""Converts NumPy arrays, pandas Series and `datasets` columns of texts to lists."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shim.core import libraries
from shim.core.call import Args, Call, Kwargs
from shim.core.patch import Target
from shim.core.targets import FAST_MODULE_V4, add_predicate, target_processors, target_tokenizer
from shim.patches.common.features import BUILTIN_VALUE_TYPES
from shim.patches.common.texts import SECONDARY_TEXT_PARAMETERS, TEXT_PARAMETERS

if TYPE_CHECKING:
    from shim.patches.common.types import Column

_TEXT_DTYPE_KINDS = "UOT"  # The `dtype.kind` of fixed-width strings, objects, and `StringDType`.


def _has_one_builtin_text(text: object, args: Args, kwargs: Kwargs) -> bool:
    """Return whether `text` is a string, list or tuple, and is the call's only text argument."""
    if type(text) not in BUILTIN_VALUE_TYPES:
        return False
    if len(args) > 2 and any(argument is not None for argument in args[2:5]):
        return False
    return SECONDARY_TEXT_PARAMETERS.isdisjoint(kwargs)


def _convert_text_arrays(call: Call) -> Call | None:
    argument_types = {*map(type, call.args), *map(type, call.kwargs.values())}
    if not any(map(_is_array_class, argument_types - BUILTIN_VALUE_TYPES)):
        return None
    converted = {name: _convert_to_text_list(call.get(name)) for name in TEXT_PARAMETERS}
    text_lists = {name: texts for name, texts in converted.items() if texts is not None}
    return call.replace(**text_lists) if text_lists else None


def _is_array_class(cls: type) -> bool:
    return cls is libraries.numpy.ndarray or _is_datasets_column(cls) or _is_pandas_array(cls)


def _is_datasets_column(cls: type) -> bool:
    """From datasets 4, `dataset["text"]` returns a lazy `Column` instead of a list."""
    return cls.__name__ == "Column" and cls.__module__.startswith("datasets.")


def _is_pandas_array(cls: type) -> bool:
    """Match `Series`, `Index`, and the extension arrays that `Series.values` can return."""
    is_pandas_class = f"{cls.__module__}.".startswith("pandas.")
    return is_pandas_class and hasattr(cls, "to_numpy") and hasattr(cls, "tolist")


def _convert_to_text_list(value: Any) -> Column | None:
    """Return `value` as a list, or None if it is not an array or its dtype cannot hold text."""
    if _is_datasets_column(type(value)):
        value = value[:]  # The type of this slice depends on the dataset's format.
        if type(value) is list:
            return value
    if _is_pandas_array(type(value)):
        value = value.to_numpy()
    if type(value) is not libraries.numpy.ndarray:
        return None
    return value.tolist() if value.dtype.kind in _TEXT_DTYPE_KINDS or value.shape == (0,) else None


def _convert_text_tuple(call: Call) -> Call | None:
    """Before 4.24, a fast tokenizer raises `TypeError` on a tuple of texts."""
    if type(call.first_argument) is not tuple:
        return None
    return call.with_first_argument(list(call.first_argument))


TARGETS = (
    *add_predicate(
        _has_one_builtin_text,
        target_tokenizer("__call__", _convert_text_arrays),
        target_tokenizer("batch_encode_plus", _convert_text_arrays, max_version_exclusive="5.0.0"),
    ),
    Target(
        FAST_MODULE_V4,
        "PreTrainedTokenizerFast._batch_encode_plus",
        _convert_text_tuple,
        max_version_exclusive="4.24.0",
    ),
    *target_processors(_convert_text_arrays),
)
