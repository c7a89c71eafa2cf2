"""Applies `add_prefix_space` when it is passed to a call, as the slow classes of 4.x did."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.errors import InvalidArgumentError
from shim.core.patch import Target
from shim.core.proxies import run_on_shallow_copy
from shim.core.weak_map import WeakIdentityMap
from shim.patches.common.backend import (
    assemble_backend,
    get_added_tokens,
    get_backend,
    get_component_state,
)
from shim.patches.common.texts import TEXT_PARAMETERS

from .._legacy_class import get_legacy_classes, has_backend
from .._legacy_families import PrefixSpace
from .._legacy_keywords import has_prefix_space_enabled, prepend_space

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, FastTokenizer


class _CacheEntry(NamedTuple):
    """A replica of `backend` whose `add_prefix_space` is inverted."""

    backend: Backend
    backend_state: object  # The components of `backend` when the replica was built.
    replica: Backend


# Building a replica takes time in proportion to the number of added tokens, so it is cached. The
# key is the tokenizer, because tokenizers 0.22 does not support weak references to a backend.
_replicas: WeakIdentityMap[_CacheEntry] = WeakIdentityMap()
clear_replicas = _replicas.reset


def apply_prefix_space(call: Call) -> Call | HookWrapper | None:
    tokenizer, requested = call.args[0], call.kwargs.get("add_prefix_space")
    if requested is None or not has_backend(tokenizer):
        return None
    legacy_class = get_legacy_classes(tokenizer)[0]
    rule = legacy_class.family.prefix_space
    if not rule or not legacy_class.family.algorithm:
        return None
    adds_space = bool(requested or call.get("is_split_into_words"))
    if adds_space == has_prefix_space_enabled(tokenizer):
        return None
    if not adds_space and get_backend(tokenizer) is None:
        raise InvalidArgumentError(
            "add_prefix_space=False cannot be applied to one call, because the tokenizer's backend "
            "is from another library, such as fastokens. Pass it to from_pretrained instead."
        )
    if call.get("return_offsets_mapping") and get_backend(tokenizer) is None:
        return None  # The backend of fastokens has no offsets, and raises its own error.
    # A space in the text would shift the offsets, and no change to the text can remove the space
    # that the backend adds.
    if not adds_space or call.get("return_offsets_mapping"):
        replica = _get_replica(tokenizer)
        return HookWrapper(partial(_run_on_replica, replica), is_counted=True)
    texts = {name: call.get(name) for name in TEXT_PARAMETERS if call.get(name) is not None}
    return call.replace(**{name: _prepend_spaces(text, rule) for name, text in texts.items()})


def _prepend_spaces(texts: object, rule: PrefixSpace) -> object:
    """Prepend a space to a text, or to each text in nested lists and tuples."""
    if isinstance(texts, (list, tuple)):
        prefixed_texts = [_prepend_spaces(text, rule) for text in texts]
        return tuple(prefixed_texts) if isinstance(texts, tuple) else prefixed_texts
    return prepend_space(texts, rule) if isinstance(texts, str) else texts


def _run_on_replica(replica: Backend, call_next: CallNext, call: Call) -> object:
    return run_on_shallow_copy(
        call.args[0], lambda tokenizer: call_next(call.replace(self=tokenizer)), _tokenizer=replica
    )


def _get_replica(tokenizer: FastTokenizer) -> Backend:
    """Return a backend that differs from that of `tokenizer` only in `add_prefix_space`."""
    from tokenizers.pre_tokenizers import ByteLevel

    backend = tokenizer._tokenizer
    if type(backend.pre_tokenizer) is not ByteLevel:
        raise InvalidArgumentError(
            "add_prefix_space=True cannot be combined with return_offsets_mapping=True, because "
            "this tokenizer's pre-tokenizer is not ByteLevel. Prepend a space to the text instead."
        )
    components = backend.pre_tokenizer, backend.normalizer, backend.post_processor
    state = *map(get_component_state, components), backend.get_vocab_size(with_added_tokens=False)
    entry = _replicas.get(id(tokenizer))
    if entry is None or entry.backend is not backend or entry.backend_state != state:
        options = get_component_state(backend.pre_tokenizer)
        del options["type"]
        options["add_prefix_space"] = not options["add_prefix_space"]
        added_tokens, pre_tokenizer = get_added_tokens(backend), ByteLevel(**options)
        replica = assemble_backend(
            backend, lambda component: component, added_tokens, pre_tokenizer=pre_tokenizer
        )
        entry = _replicas.put(tokenizer, _CacheEntry(backend, state, replica))
    return entry.replica


def _discard_replica(call: Call) -> None:
    for tokenizer_id, entry in _replicas.copy().items():
        if entry.backend is call.args[0]:
            _replicas.pop(tokenizer_id, None)


# Comparing the added tokens on each call would be slow, so a change to them discards the replica.
REPLICA_TARGETS = tuple(
    Target("tokenizers", f"Tokenizer.{name}", _discard_replica)
    for name in ("add_tokens", "add_special_tokens")
)
