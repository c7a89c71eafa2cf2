"""Selects the result of a restored method among those of the slow and the fast class of 4.x.

A class that raised for a call cannot be the one that a working program meant. If both classes
accepted the call, their results must be equal, or the call raises.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Callable, Collection, Sequence, TypeVar

from shim.core.errors import InvalidArgumentError
from shim.core.introspection import BASE_CLASS_MODULES, UPSTREAM_MODULES, is_upstream_class

from .._legacy_class import LegacyClass, has_backend

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

Result = TypeVar("Result")

_SLOW_AND_FAST_BASE_MODULES = (*BASE_CLASS_MODULES, "transformers.tokenization_python")


class RejectedCallError(InvalidArgumentError):
    """A class of 4.x raised for these arguments too."""


def find_overrides(
    tokenizer: Tokenizer,
    names: Collection[str],
    ignored_modules: tuple[str, ...] = _SLOW_AND_FAST_BASE_MODULES,
) -> set[str]:
    """Return those of `names` that the instance, or a class outside `ignored_modules`, defines."""
    overridden_names: set[str] = vars(tokenizer).keys() & names
    for cls in type(tokenizer).__mro__[:-1]:
        if not is_upstream_class(cls, ignored_modules):
            overridden_names |= vars(cls).keys() & names
    return overridden_names


def is_overridden(tokenizer: Tokenizer, name: str) -> bool:
    """Return whether `name` is defined outside upstream's base classes."""
    return bool(find_overrides(tokenizer, (name,)))


def find_user_override(tokenizer: Tokenizer, names: Sequence[str]) -> str | None:
    """Return one of `names` that the instance, or a class outside transformers, defines."""
    return min(find_overrides(tokenizer, names, UPSTREAM_MODULES), default=None)


def check_supported(method_name: str, tokenizer: Tokenizer, legacy_class: LegacyClass) -> None:
    """Raise for a slow class whose methods had other parameters or rules, such as LayoutLMv2's."""
    if has_backend(tokenizer) and not legacy_class.is_fast and not legacy_class.family.template:
        raise InvalidArgumentError(
            f"transformers 5.x cannot reproduce {method_name} of {legacy_class.name}, the slow "
            "class of 4.x. For the result of the fast class, call tokenizer(text) or load the "
            "tokenizer with AutoTokenizer.from_pretrained(..., use_fast=True)."
        )


def resolve_result(
    method_name: str,
    legacy_classes: Sequence[LegacyClass],
    get_result: Callable[[LegacyClass], Result],
    describe_replacements: Callable[[], tuple[str, str]],
) -> Result:
    """Return the result on which all of `legacy_classes` that accept the call agree.

    `describe_replacements` returns the 5.x code for the slow and for the fast class's result.
    """
    results, rejections = [], []
    for legacy_class in legacy_classes:
        try:
            results.append(get_result(legacy_class))
        except RejectedCallError as error:
            rejections.append(f"{legacy_class.name}: {error}")
    if not results:
        raise InvalidArgumentError(
            f"{method_name} rejects these arguments, as in transformers 4.x. {' '.join(rejections)}"
        )
    if len(results) == 2 and not _is_equal(*results):
        slow_name, fast_name = (legacy_class.name for legacy_class in legacy_classes)
        slow_replacement, fast_replacement = describe_replacements()
        raise InvalidArgumentError(
            f"{method_name} is ambiguous: in transformers 4.x, {slow_name} and {fast_name} "
            "returned different results for this call, and 5.x has one class for both. For the "
            f"result of {fast_name}, {fast_replacement}. For the result of {slow_name}, "
            f"{slow_replacement}. Alternatively, select one class by loading the tokenizer with "
            "AutoTokenizer.from_pretrained(..., use_fast=True) or use_fast=False."
        )
    return results[-1]  # Only the fast class's `BatchEncoding` has methods such as `word_ids`.


def _is_equal(first: object, second: object) -> bool:
    return _convert_to_lists(first) == _convert_to_lists(second)


def _convert_to_lists(result: object) -> object:
    if isinstance(result, Mapping):
        return {key: _convert_to_lists(column) for key, column in result.items()}
    return result.tolist() if hasattr(result, "tolist") else result
