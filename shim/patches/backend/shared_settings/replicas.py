"""Builds replicas, on which calls run while the user's backend is in use with other settings.

A replica is a second `tokenizers.Tokenizer` that shares the model and the other components by
reference. It has its own settings and its own table of added tokens.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from shim.patches.common.backend import assemble_backend, find_custom_components, get_added_tokens

if TYPE_CHECKING:
    from shim.patches.common.types import AddedToken, Backend, Normalizer, PostProcessor

# Any other instance attribute of a backend may be a mock or an override, which a replica lacks.
_UPSTREAM_ATTRIBUTES = {"decode", "fix_mistral_regex", "encode_special_tokens"}
_ADDED_TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized")


def is_legacy_backend(backend: Backend) -> bool:
    """Return whether `backend` is from tokenizers 0.13 or older, whose methods are not hooked."""
    return not hasattr(backend, "get_added_tokens_decoder")


def build_replica(backend: Backend, normalizer: Normalizer | None) -> Backend | None:
    """Return a replica with default settings, or None if it could behave unlike `backend`."""
    custom_names = find_custom_components(backend)
    has_overrides = not vars(backend).keys() <= _UPSTREAM_ATTRIBUTES
    if has_overrides or (is_legacy_backend(backend) and custom_names):
        return None
    added_tokens = _read_added_tokens(backend)
    if "normalizer" in custom_names and any(token.normalized for token, _ in added_tokens):
        return None  # Adding these tokens would call the user's normalizer an extra time.

    replica = assemble_backend(
        backend, lambda component: component, added_tokens, normalizer=normalizer
    )
    replica.no_truncation()
    replica.no_padding()
    replica.encode_special_tokens = False
    replica.is_replica = True
    # The ids differ if the user replaced the model after adding the tokens.
    contents = (token.content for token, _ in added_tokens)
    has_same_ids = all(replica.token_to_id(text) == backend.token_to_id(text) for text in contents)
    return replica if has_same_ids else None


def has_same_token_matching(replica: Backend, backend: Backend) -> bool:
    """Return whether `replica` and `backend` match the same added tokens in sample texts.

    If a token is added twice with different flags, a backend reports the second flags but still
    matches the token with the first ones.
    """
    if replica.normalizer is None:
        return True
    tokens = [token for token, _ in _read_added_tokens(replica)]
    if {"normalizer", "pre_tokenizer"}.intersection(find_custom_components(replica)):
        # Encoding would call the user's component, so accept only tokens that are not normalized.
        return not any(token.normalized for token in tokens)
    normalize = replica.normalizer.normalize_str
    texts = (f"a{token.content} {normalize(token.content)} {token.content}" for token in tokens)
    return all(_has_same_encoding(replica, backend, text) for text in texts)


def _has_same_encoding(replica: Backend, backend: Backend, text: str) -> bool:
    """`backend` has another call's settings, so it may pad `text`, truncate it or raise."""
    try:
        if getattr(backend, "encode_special_tokens", False):
            return True
        encoding = backend.encode(text, add_special_tokens=False)
        replica_ids = replica.encode(text, add_special_tokens=False).ids
    except Exception:  # `tokenizers` raises no more specific exception type.
        return True
    ids = [token_id for token_id, mask in zip(encoding.ids, encoding.attention_mask) if mask]
    prefix, suffix = replica_ids[: len(ids)], replica_ids[len(replica_ids) - len(ids) :]
    return ids in (prefix, suffix)


def update_components(
    replica: Backend,
    backend: Backend,
    normalizer: Normalizer | None,
    post_processor: PostProcessor | None,
) -> bool:
    """Give `replica` the current components of `backend`. Return False if it must be rebuilt."""
    components = {
        "model": backend.model,
        "pre_tokenizer": backend.pre_tokenizer,
        "post_processor": post_processor,
    }
    if is_legacy_backend(backend):  # On a newer one, a new normalizer discards the replicas.
        components["normalizer"] = normalizer
    for name, component in components.items():
        if component is not None:
            setattr(replica, name, component)
        elif getattr(replica, name) is not None:
            return False  # Old versions of tokenizers cannot assign None to a component.
    return not is_legacy_backend(backend) or replica.get_vocab_size() == backend.get_vocab_size()


def _read_added_tokens(backend: Backend) -> list[tuple[AddedToken, bool]]:
    """Return the result of `get_added_tokens`, which a legacy backend has only in its JSON."""
    if not is_legacy_backend(backend):
        return get_added_tokens(backend)
    from tokenizers import AddedToken

    added_tokens = []
    for entry in json.loads(backend.to_str())["added_tokens"]:
        flags = {name: entry[name] for name in _ADDED_TOKEN_FLAGS}
        added_tokens.append((AddedToken(entry["content"], **flags), entry["special"]))
    return added_tokens
