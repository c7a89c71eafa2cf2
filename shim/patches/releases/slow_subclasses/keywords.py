"""Passes special tokens under the keywords of 4.x, and as the objects that 4.x passed."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING

from shim.core.call import Kwargs
from shim.core.counters import WRONG_RESULT, increment_counter

from .._legacy_subclass import ADDITIONAL_TOKENS, EXTRA_TOKENS, NAMED_TOKENS, merge_tokens
from .._load_context import LoadContext
from ..removed_methods.attributes import get_all_special_tokens_extended
from ..removed_methods.resolution import find_user_override
from .marker import PATCH_NAME, has_constructor_parameter

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

_MATCHING_OPTIONS = "lstrip", "rstrip", "single_word"


def _is_added_token(value: object) -> bool:
    return type(value).__name__ == "AddedToken"


def is_token_keyword(name: str, value: object) -> bool:
    return name.endswith("_token") and (isinstance(value, str) or _is_added_token(value))


def has_matching_options(value: object) -> bool:
    return _is_added_token(value) and any(getattr(value, name) for name in _MATCHING_OPTIONS)


def _move_custom_tokens(kwargs: Kwargs) -> None:
    """Move a dict out of `extra_special_tokens`, so that this keyword can hold the list."""
    if isinstance(kwargs.get(EXTRA_TOKENS), dict):
        kwargs[NAMED_TOKENS] = {**kwargs.get(NAMED_TOKENS, {}), **kwargs.pop(EXTRA_TOKENS)}


def restore_subclass_keywords(kwargs: Kwargs, context: LoadContext) -> None:
    """Undo the renaming of those `kwargs` for which the subclass's constructor has a parameter.

    5.x moves `additional_special_tokens` and each custom `*_token` to other keywords, so such a
    parameter receives its default instead of the saved value.
    """
    has_parameter = partial(has_constructor_parameter, context.tokenizer_class)
    _move_custom_tokens(kwargs)
    custom_tokens = kwargs.get(NAMED_TOKENS, {})
    kwargs.update({name: token for name, token in custom_tokens.items() if has_parameter(name)})
    # Early 5.x versions drop the config's list if `extra_special_tokens` is a dict.
    has_keyword = ADDITIONAL_TOKENS in context.kwargs or EXTRA_TOKENS in context.kwargs
    config_tokens = None if has_keyword else deepcopy(context.config.get(ADDITIONAL_TOKENS))
    saved_tokens = context.tokenizer_class.convert_added_tokens(config_tokens)
    tokens = merge_tokens(saved_tokens, kwargs.get(EXTRA_TOKENS), kwargs.get(ADDITIONAL_TOKENS))
    if tokens:
        kwargs.pop(ADDITIONAL_TOKENS, None)
        kwargs.pop(EXTRA_TOKENS, None)
        has_old_parameter = has_parameter(ADDITIONAL_TOKENS) and not has_parameter(EXTRA_TOKENS)
        kwargs[ADDITIONAL_TOKENS if has_old_parameter else EXTRA_TOKENS] = tokens


def merge_token_lists(kwargs: Kwargs) -> None:
    """The base class of 5.x ignores `additional_special_tokens` if it also gets the new keyword."""
    _move_custom_tokens(kwargs)
    if EXTRA_TOKENS in kwargs:
        kwargs[EXTRA_TOKENS] = merge_tokens(
            kwargs[EXTRA_TOKENS], kwargs.pop(ADDITIONAL_TOKENS, None)
        )


def pop_ordinary_tokens(tokenizer: Tokenizer, kwargs: Kwargs, context: LoadContext) -> Kwargs:
    """Remove from `kwargs`, and return, each custom `*_token` that was not special in 4.x.

    5.x would add it to the vocabulary, and no longer pass it to the class's `_tokenize`.
    """
    custom_tokens = dict(kwargs.pop(NAMED_TOKENS, {}))
    special_names = {*tokenizer.SPECIAL_TOKENS_ATTRIBUTES, *context.kwargs}
    special_names.update(context.settings.get(EXTRA_TOKENS) or ())
    ordinary_tokens = {}
    for name, token in {**custom_tokens, **kwargs}.items():
        is_token = is_token_keyword(name, token)
        if is_token and name not in special_names and _is_ordinary(tokenizer, context, name, token):
            ordinary_tokens[name] = token
            kwargs.pop(name, None)
            custom_tokens.pop(name, None)
    if custom_tokens:
        kwargs[NAMED_TOKENS] = custom_tokens
    return ordinary_tokens


def _is_ordinary(tokenizer: Tokenizer, context: LoadContext, name: str, token: object) -> bool:
    """Return whether the files or the class show that `token` was not special in 4.x."""
    saved_tokens = context.config.get("added_tokens_decoder")  # Configs have this from 4.34.
    entries = (saved_tokens or {}).values()
    if any(entry.get("special") and entry["content"] == str(token) for entry in entries):
        return False
    # 5.x saves neither this file nor a dict, and its classes inherit the token's two attributes.
    return (
        context.files.get("special_tokens_map_file") is not None
        or isinstance(context.config.get(EXTRA_TOKENS), dict)
        or find_user_override(tokenizer, (name, f"{name}_id")) is not None
        or (saved_tokens is not None and has_constructor_parameter(type(tokenizer), name))
    )


def add_special_tokens(tokenizer: Tokenizer, new_tokens: list[str], special_tokens: bool) -> int:
    """Replace the base constructor's call of `_add_tokens`, whose strings lose `lstrip`."""
    del tokenizer.__dict__["_add_tokens"]
    tokens = [
        token
        for token in get_all_special_tokens_extended(tokenizer)
        if _is_added_token(token) or token not in tokenizer._added_tokens_encoder
    ]
    if any(has_matching_options(token) and str(token) in new_tokens for token in tokens):
        increment_counter(PATCH_NAME, WRONG_RESULT)
    added_count: int = tokenizer._add_tokens(tokens, special_tokens=special_tokens)
    return added_count
