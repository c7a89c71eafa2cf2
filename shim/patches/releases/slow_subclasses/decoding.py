"""Keeps added tokens away from a `convert_tokens_to_string` that cannot convert them.

4.x never passed an added token to that method, and put spaces around it. 5.x passes every token.
The result of 5.x stays, unless the method raises for an added token of the sequence or changes it.
4.x also never passed it an empty list.
"""

from __future__ import annotations

from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Collection, NamedTuple

from shim.core.call import Args, Call, CallNext, HookWrapper, Kwargs, ReturnValue
from shim.core.introspection import is_upstream_class
from shim.core.proxies import AttributeProxy
from shim.core.weak_map import WeakIdentityMap

from .marker import MARKER
from .overrides import get_overrides

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

_CLEAN_UP_KEYWORD = "clean_up_tokenization_spaces"
_SPACES_KEYWORD = "spaces_between_special_tokens"
_SOURCE_KEYWORD = "use_source_tokenizer"
_REPLACEMENT_CHARACTER = "\ufffd"


class _CacheEntry(NamedTuple):
    added_token_count: int
    unconvertible_ids: frozenset[int]
    rejects_empty_list: bool


_cache: WeakIdentityMap[_CacheEntry] = WeakIdentityMap()


def _get_cache_entry(tokenizer: Tokenizer) -> _CacheEntry:
    added_tokens = tokenizer._added_tokens_decoder
    entry = _cache.get(id(tokenizer))
    if entry is not None and entry.added_token_count == len(added_tokens):
        return entry
    is_subclass = not is_upstream_class(type(tokenizer))
    candidates = tuple(added_tokens.items()) if is_subclass else ()
    token_ids = frozenset(
        token_id for token_id, token in candidates if not _is_convertible(tokenizer, str(token))
    )
    rejects_empty_list = is_subclass and _rejects_empty_list(tokenizer)
    return _cache.put(tokenizer, _CacheEntry(len(added_tokens), token_ids, rejects_empty_list))


def _rejects_empty_list(tokenizer: Tokenizer) -> bool:
    try:
        tokenizer.convert_tokens_to_string([])
    except Exception:  # Copies of Llama's and T5's classes read the first token.
        return True
    return False


def _is_convertible(tokenizer: Tokenizer, token: str) -> bool:
    try:
        text = tokenizer.convert_tokens_to_string([token])
    except Exception:  # A byte-level class raises `KeyError` for a character outside its alphabet.
        return False
    if not isinstance(text, str) or token in text:
        return True
    # A class that was written for 5.x may change a token on purpose.
    return MARKER not in vars(tokenizer) and _REPLACEMENT_CHARACTER not in text


def needs_no_correction(token_ids: object, args: Args, kwargs: Kwargs) -> bool:
    if (_SPACES_KEYWORD in kwargs or _SOURCE_KEYWORD in kwargs) and MARKER in args[0].__dict__:
        return False
    entry = _get_cache_entry(args[0])
    if entry.rejects_empty_list and type(token_ids) is list:
        may_skip_all = kwargs.get("skip_special_tokens") or len(args) > 2
        if not token_ids or (may_skip_all and _has_added_ends(args[0], token_ids)):
            return False
    return not entry.unconvertible_ids


def _has_added_ends(tokenizer: Tokenizer, token_ids: list[int]) -> bool:
    """Return whether the first two ids and the last id are those of added tokens."""
    return tokenizer._added_tokens_decoder.keys() >= {*token_ids[:2], token_ids[-1]}  # type: ignore[no-any-return]


def decode_empty_sequence(call: Call) -> ReturnValue | None:
    """4.x did not call `convert_tokens_to_string` if no token was left to convert."""
    tokenizer, token_ids = call.args[0], call.first_argument
    if type(token_ids) is not list or not _get_cache_entry(tokenizer).rejects_empty_list:
        return None
    skipped_ids = tokenizer.all_special_ids if call.get("skip_special_tokens") else ()
    is_empty = all(token_id in skipped_ids for token_id in token_ids)
    return ReturnValue("") if is_empty else None


def separate_added_tokens(call: Call) -> Call | None:
    tokenizer, token_ids = call.args[0], call.first_argument
    token_ids = [token_ids] if isinstance(token_ids, int) else token_ids
    if not isinstance(token_ids, (list, tuple)):
        return None
    added_tokens = tokenizer._added_tokens_decoder
    is_requested = _SPACES_KEYWORD in call.kwargs and MARKER in vars(tokenizer)
    trigger_ids = (
        added_tokens.keys() if is_requested else _get_cache_entry(tokenizer).unconvertible_ids
    )
    present_ids = [token_id for token_id in map(int, token_ids) if token_id in trigger_ids]
    if not present_ids:
        return None
    separate_tokens = _get_separate_tokens(tokenizer, bool(call.get("skip_special_tokens")))
    if separate_tokens.isdisjoint(added_tokens[token_id].content for token_id in present_ids):
        return None
    separator = " " if call.kwargs.get(_SPACES_KEYWORD, True) else ""
    convert_tokens = partial(_convert_tokens, tokenizer, separate_tokens, separator)
    return call.replace(
        self=AttributeProxy(tokenizer, {"convert_tokens_to_string": convert_tokens})
    )


def _get_separate_tokens(tokenizer: Tokenizer, skip_special_tokens: bool) -> set[str]:
    """Return the ordinary added tokens, and the extra special tokens outside the vocabulary."""
    token_ids = tokenizer._added_tokens_encoder
    tokens: set[str] = token_ids.keys() - tokenizer.all_special_tokens
    if not skip_special_tokens:
        vocab_size = tokenizer.vocab_size
        extra_tokens = tokenizer.extra_special_tokens
        tokens.update(token for token in extra_tokens if token_ids.get(token, -1) >= vocab_size)
    return tokens


def _convert_tokens(
    tokenizer: Tokenizer, separate_tokens: Collection[str], separator: str, tokens: list[str]
) -> str:
    texts: list[str] = []
    for is_separate, group in groupby(tokens, key=separate_tokens.__contains__):
        if not is_separate:
            texts.append(tokenizer.convert_tokens_to_string(list(group)))
            continue
        if texts and not texts[-1]:  # 4.x dropped an empty text before an added token.
            texts.pop()
        texts.extend(group)
    return separator.join(texts)


def intercept_source_option(call: Call) -> HookWrapper | None:
    has_option = _SOURCE_KEYWORD in call.kwargs and MARKER in call.args[0].__dict__
    return HookWrapper(_decode_with_source_option, is_counted=True) if has_option else None


def _decode_with_source_option(call_next: CallNext, call: Call) -> object:
    """Store `use_source_tokenizer` where the `convert_tokens_to_string` of 4.x classes reads it."""
    attributes = call.args[0].__dict__
    attributes["_decode_use_source_tokenizer"] = call.kwargs[_SOURCE_KEYWORD]
    try:
        return call_next(call)
    finally:
        attributes["_decode_use_source_tokenizer"] = False


def needs_no_clean_up_argument(token_ids: object, args: Args, kwargs: Kwargs) -> bool:
    if MARKER not in args[0].__dict__ or _CLEAN_UP_KEYWORD in kwargs:
        return True
    return not get_overrides(args[0]).has_decode


def pass_clean_up_argument(call: Call) -> Call:
    """4.x passed None to an override of `_decode`, which replaced the parameter's default."""
    return call.replace(**{_CLEAN_UP_KEYWORD: None})
