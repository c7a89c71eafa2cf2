"""The effects that the keywords of a tokenizer call had in 4.x."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.patches.common.backend import get_component_backend

from ._legacy_families import PrefixSpace

if TYPE_CHECKING:
    from shim.core.call import Kwargs
    from shim.patches.common.types import FastTokenizer


def translate_length_keywords(kwargs: Kwargs) -> Kwargs:
    """Replace `pad_to_max_length` and `truncation_strategy` with `padding` and `truncation`.

    As in 4.44.2, an explicit `padding` or `truncation` takes precedence.
    """
    kwargs = dict(kwargs)
    pad_to_max_length = kwargs.pop("pad_to_max_length", False)
    truncation_strategy = kwargs.pop("truncation_strategy", None)
    has_max_length = kwargs.get("max_length") is not None
    has_padding = kwargs.get("padding", False) is not False
    if kwargs.get("truncation") is None:
        # `max_length` without `padding` selected "longest_first", whatever the old keywords said.
        if has_max_length and not has_padding:
            kwargs["truncation"] = "longest_first"
        elif truncation_strategy is not None:
            kwargs["truncation"] = truncation_strategy
    if pad_to_max_length and not has_padding:
        kwargs["padding"] = "max_length" if has_max_length else "longest"
    return kwargs


def has_prefix_space_enabled(tokenizer: FastTokenizer) -> bool:
    """Return whether the backend's pre-tokenizer prepends a space to each text."""
    pre_tokenizer = get_component_backend(tokenizer._tokenizer).pre_tokenizer
    return bool(getattr(pre_tokenizer, "add_prefix_space", False))


def prepend_space(text: str, rule: PrefixSpace) -> str:
    """Return `text` as a slow class prepared it for `add_prefix_space=True`."""
    is_space_missing = bool(text) and not text[0].isspace()
    return f" {text}" if is_space_missing or rule is PrefixSpace.ALWAYS else text
