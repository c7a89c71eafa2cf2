"""Computes `all_special_tokens`, which `_decode` and many subclasses read once for each token.

During a call of `_decode`, the list is computed again only after the special tokens have changed.
Nothing is kept between calls, because an edit of `AddedToken.content` could not be detected.
"""

from __future__ import annotations

from itertools import filterfalse
from operator import attrgetter
from types import ModuleType
from typing import TYPE_CHECKING, Callable, NamedTuple

from shim.core import torch_compile
from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs
from shim.core.introspection import BASE_CLASS_MODULES, is_upstream_function

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

    Getter = Callable[[Tokenizer], list[str]]

# For fewer ids than these, the memo costs more than it saves.
_MIN_IDS = 64
_MIN_IDS_WITH_SKIPPING = 3


class TokenStorage(NamedTuple):
    """How a range of transformers versions stores the special tokens and lists them."""

    get_state: Callable[[Tokenizer], object]  # Returns the attributes that hold the tokens.
    # The properties through which upstream's getter reads that state.
    property_names: tuple[str, ...] = ()
    # A faster equivalent of upstream's getter, if none of those properties is overridden.
    list_tokens: Getter | None = None


class _Memo:
    """Holds a copy of one tokenizer's state, and the special tokens for that state."""

    entry: tuple[object, list[str]] | None = None


_memos: dict[int, _Memo] = {}  # The keys are the ids of the tokenizers that are decoding.


def _list_tokens_v4(tokenizer: Tokenizer) -> list[str]:
    tokens: list[str] = []
    for value in tokenizer.special_tokens_map_extended.values():
        if isinstance(value, (list, tuple)):
            # Upstream keeps a token that occurs twice within one list.
            tokens += filterfalse(set(tokens).__contains__, map(str, value))
        elif (token := str(value)) not in tokens:
            tokens.append(token)
    return tokens


def _list_tokens_v5(tokenizer: Tokenizer) -> list[str]:
    tokens: dict[str, None] = {}
    named_tokens = tokenizer._special_tokens_map
    for name in tokenizer.SPECIAL_TOKENS_ATTRIBUTES:
        if (token := named_tokens.get(name)) is not None:
            tokens[str(token)] = None
    for token in tokenizer._extra_special_tokens:
        tokens[str(token)] = None
    return [*tokens]


_TOKEN_NAMES = "bos", "eos", "unk", "sep", "pad", "cls", "mask"
_TOKEN_ATTRIBUTES = "_additional_special_tokens", *(f"_{name}_token" for name in _TOKEN_NAMES)
_V4_PROPERTIES = "all_special_tokens_extended", "special_tokens_map_extended"

STORAGE_V4_21 = TokenStorage(
    attrgetter("SPECIAL_TOKENS_ATTRIBUTES", *_TOKEN_ATTRIBUTES), _V4_PROPERTIES
)
STORAGE_V4_34 = STORAGE_V4_21._replace(list_tokens=_list_tokens_v4)
STORAGE_V4_47 = STORAGE_V4_34._replace(
    get_state=attrgetter("SPECIAL_TOKENS_ATTRIBUTES", "_special_tokens_map")
)
STORAGE_V5 = TokenStorage(
    attrgetter("SPECIAL_TOKENS_ATTRIBUTES", "_special_tokens_map", "_extra_special_tokens"),
    list_tokens=_list_tokens_v5,
)


def has_property_override(tokenizer: Tokenizer, names: tuple[str, ...]) -> bool:
    """Return whether the class defines one of `names` other than as a base class's property."""
    for name in names:
        descriptor = getattr(type(tokenizer), name, None)
        getter = getattr(descriptor, "fget", None)
        if descriptor is not None and not is_upstream_function(getter, BASE_CLASS_MODULES):
            return True
    return False


def _copy_state(state: object) -> object:
    """Copy the containers in `state`. The tokens are shared, so that they compare by identity."""
    if isinstance(state, tuple):
        return tuple(map(_copy_state, state))
    if isinstance(state, dict):
        return {name: _copy_state(value) for name, value in state.items()}
    return state.copy() if isinstance(state, list) else state


def create_getter(storage: TokenStorage, wrapped: Getter, module: ModuleType) -> Getter:
    get_state, property_names, list_tokens = storage
    compute_tokens = list_tokens or wrapped

    def all_special_tokens(self: Tokenizer) -> list[str]:
        memo = _memos.get(id(self)) if _memos else None
        if memo:
            entry = memo.entry
            if entry and entry[0] == get_state(self):
                return entry[1].copy()
        elif not list_tokens:
            return wrapped(self)
        # `torch.compile` cannot trace the check for overrides.
        if property_names and (
            torch_compile.is_active() or has_property_override(self, property_names)
        ):
            return wrapped(self)
        if not memo:
            return compute_tokens(self)
        state, tokens = _copy_state(get_state(self)), compute_tokens(self)
        memo.entry = state, tokens.copy()
        return tokens

    return all_special_tokens


def has_few_ids(token_ids: object, args: Args, kwargs: Kwargs) -> bool:
    return type(token_ids) is not list or len(token_ids) < _MIN_IDS


def has_few_ids_to_filter(token_ids: object, args: Args, kwargs: Kwargs) -> bool:
    """Before 5.8, `skip_special_tokens` makes upstream itself read the list for each id."""
    min_length = _MIN_IDS_WITH_SKIPPING if kwargs.get("skip_special_tokens") else _MIN_IDS
    return type(token_ids) is not list or len(token_ids) < min_length


def _decode_with_memo(call_next: CallNext, call: Call) -> object:
    tokenizer_id = id(call.args[0])
    _memos[tokenizer_id] = _Memo()
    try:
        return call_next(call)
    finally:
        _memos.pop(tokenizer_id, None)  # Another thread may have removed the entry already.


_DECODE_WRAPPER = HookWrapper(_decode_with_memo, is_counted=True)


def intercept_decode(call: Call) -> HookWrapper:
    return _DECODE_WRAPPER
