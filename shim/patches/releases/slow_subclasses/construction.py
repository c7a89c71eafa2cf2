"""Decides whether a new tokenizer gets the marker, and constructs it as 4.x did."""

from __future__ import annotations

from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.introspection import get_parameters
from shim.core.weak_map import WeakIdentityMap

from .._legacy_subclass import ADDITIONAL_TOKENS
from .._load_context import LoadContext, get_load_context, set_temporarily
from ..removed_methods.resolution import find_user_override
from . import keywords
from .marker import (
    MARKER,
    add_marker,
    has_constructor_parameter,
    has_lower_case_attribute,
    is_direct_subclass,
)
from .overrides import get_overrides

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

# Like `special_tokens_pattern`, only code that was written for 5.x passes these keywords.
_V5_KEYWORDS = "backend", "token_type_ids_include_special_tokens", "token_type_ids_pattern"
_FAST_BACKEND = "tokenizers"  # A config that a fast class saved says nothing about its slow class.

_active_load: ContextVar[LoadContext | None] = ContextVar("active_load", default=None)
# The tokenizers whose construction showed no sign of either version.
_undecided_tokenizers: WeakIdentityMap[bool] = WeakIdentityMap()


def intercept_load(call: Call) -> HookWrapper | None:
    return HookWrapper(_track_load) if is_direct_subclass(call.args[0]) else None


def _track_load(call_next: CallNext, call: Call) -> object:
    with set_temporarily(_active_load, get_load_context(call)):
        return call_next(call)


def _get_active_load(tokenizer_class: type) -> LoadContext | None:
    context = _active_load.get()
    return context if context and context.tokenizer_class is tokenizer_class else None


def _is_saved_by_v5(context: LoadContext) -> bool:
    return bool(context.config.get("backend", _FAST_BACKEND) != _FAST_BACKEND)


def intercept_keywords(call: Call) -> HookWrapper | None:
    """Act on the keywords that `convert_to_native_format` returns for the constructor."""
    context = _get_active_load(call.args[0])
    if context is None or _is_saved_by_v5(context):
        return None
    return HookWrapper(partial(_restore_keywords, context))


def _restore_keywords(context: LoadContext, call_next: CallNext, call: Call) -> Kwargs:
    kwargs: Kwargs = call_next(call)
    keywords.restore_subclass_keywords(kwargs, context)
    return kwargs


def intercept_constructor(call: Call) -> HookWrapper | None:
    tokenizer, kwargs = call.args[0], dict(call.kwargs)
    if not is_direct_subclass(type(tokenizer)) or "special_tokens_pattern" in kwargs:
        return None
    context = _get_active_load(type(tokenizer))
    if context and context.config.get("backend") == _FAST_BACKEND:
        kwargs.pop("backend", None)
    if kwargs.keys().isdisjoint(_V5_KEYWORDS) and not (context and _is_saved_by_v5(context)):
        if context or _needs_v4_base_class(tokenizer, kwargs):
            return HookWrapper(partial(_construct_as_v4, context))
        _undecided_tokenizers.put(tokenizer, True)
    return HookWrapper(_construct_with_valid_pattern)


def _needs_v4_base_class(tokenizer: Tokenizer, kwargs: Kwargs) -> bool:
    """Return whether the class defines or passes something that only the base of 4.x applied."""
    overrides = get_overrides(tokenizer)
    attribute_names = "prepare_for_tokenization", *tokenizer.SPECIAL_TOKENS_ATTRIBUTES
    values = (*kwargs.values(), *(kwargs.get(ADDITIONAL_TOKENS) or ()))
    return (
        overrides.has_removed_method
        or overrides.has_fixed_keywords
        or find_user_override(tokenizer, attribute_names) is not None
        or "is_split_into_words" in get_parameters(tokenizer.tokenize, unwrap=True).named
        or has_lower_case_attribute(tokenizer)
        or has_constructor_parameter(type(tokenizer), "do_lower_case")
        or any(map(keywords.has_matching_options, values))
    )


def _construct_with_valid_pattern(call_next: CallNext, call: Call) -> None:
    """Early 5.x versions add CLS and SEP by default, and use None as the id of a missing one."""
    call_next(call)
    tokenizer = call.args[0]
    if tokenizer.special_tokens_pattern and not (tokenizer.cls_token and tokenizer.sep_token):
        tokenizer.special_tokens_pattern = None


def _construct_as_v4(context: LoadContext | None, call_next: CallNext, call: Call) -> None:
    tokenizer, v4_call = call.args[0], call.replace(special_tokens_pattern=None)
    kwargs, attributes = v4_call.kwargs, tokenizer.__dict__
    keywords.merge_token_lists(kwargs)
    ordinary_tokens = keywords.pop_ordinary_tokens(tokenizer, kwargs, context) if context else {}
    add_marker(tokenizer)
    attributes["_add_tokens"] = partial(keywords.add_special_tokens, tokenizer)
    try:
        call_next(v4_call)
    finally:
        attributes.pop("_add_tokens", None)
    tokenizer.init_kwargs.update(ordinary_tokens)
    for name, token in ordinary_tokens.items():
        attributes.setdefault(name, str(token))


def is_other_attribute(name: str, args: Args, kwargs: Kwargs) -> bool:
    return name != "do_lower_case"


def mark_on_assignment(call: Call) -> None:
    """A constructor can assign `do_lower_case` after it has called the base class's."""
    tokenizer = call.args[0]
    if call.args[-1] and _undecided_tokenizers.pop(id(tokenizer), False):
        add_marker(tokenizer)
        tokenizer.special_tokens_pattern = None


def needs_reload(tokenizer: Tokenizer) -> bool:
    is_candidate = is_direct_subclass(type(tokenizer)) and MARKER not in vars(tokenizer)
    return is_candidate and _needs_v4_base_class(tokenizer, vars(tokenizer).get("init_kwargs", {}))
