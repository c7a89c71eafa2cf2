"""Encodes texts on the backend, through the pool of shared-settings if that is enabled.

The backend is a `tokenizers.Tokenizer`, or its replacement in a verified version of fastokens.
"""

from __future__ import annotations

from operator import methodcaller
from types import BuiltinMethodType
from typing import TYPE_CHECKING

from shim.core.call import Call
from shim.core.introspection import OverrideDetector
from shim.patches.backend.shared_settings.pool import get_backend_pool
from shim.patches.common.backend import is_fastokens_backend
from shim.patches.common.backend_settings import apply_settings

from .inputs import BackendInputs

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, Encoding, FastTokenizer

    from .plans import EncodingPlan

# For one text, `encode` is quicker than `encode_batch`. That of tokenizers holds the GIL, so it
# receives only texts that take about as long as a switch between threads.
_MAX_SHORT_TEXT_LENGTH = 64
_MAX_SHORT_TEXT_LENGTH_FASTOKENS = 1024
_FASTOKENS_OVERRIDES = OverrideDetector("encode", "encode_batch", modules=("fastokens.",))


def get_supported_backend(call: Call) -> Backend | None:
    """Return the tokenizer's backend, or None if it is unknown or upstream has to call it."""
    backend = call.args[0].__dict__.get("_tokenizer")
    if not call.wraps_upstream:
        return None
    if type(backend).__module__ == "tokenizers":
        return backend
    # fastokens raises for offsets, before upstream would warn about a long text.
    has_offsets = call.kwargs.get("return_offsets_mapping")
    return backend if is_fastokens_backend(backend) and not has_offsets else None


def get_max_short_text_length(backend: Backend) -> int:
    """Return the length of the longest text for `backend.encode`: -1 if a method is replaced."""
    if is_fastokens_backend(backend):
        is_original = _FASTOKENS_OVERRIDES.has_no_overrides(backend)
        return _MAX_SHORT_TEXT_LENGTH_FASTOKENS if is_original else -1
    is_original = type(backend.encode) is type(backend.encode_batch) is BuiltinMethodType
    return _MAX_SHORT_TEXT_LENGTH if is_original else -1


def encode_inputs(
    tokenizer: FastTokenizer, backend: Backend, inputs: BackendInputs, plan: EncodingPlan
) -> list[Encoding]:
    """Encode `inputs` according to `plan`, and warn as upstream does above `model_max_length`."""
    encode_batch = methodcaller(
        "encode_batch",
        inputs,
        is_pretokenized=plan.is_split_into_words,
        add_special_tokens=plan.add_special_tokens,
    )
    pool = get_backend_pool(tokenizer)
    if pool:
        encodings: list[Encoding] = pool.run_shared(plan.settings, encode_batch)
    else:
        apply_settings(backend, plan.settings)
        encodings = encode_batch(backend)
    if plan.checks_length:
        max_length = tokenizer.model_max_length
        for encoding in encodings:
            if len(encoding) > max_length:
                _warn_about_length(tokenizer, encoding, plan)
                break  # Upstream warns only once.
    return encodings


def encode_short_text(tokenizer: FastTokenizer, text: str, plan: EncodingPlan) -> Encoding | None:
    """Specialize `encode_inputs` for one short text, or return None if it has to run instead."""
    # For a lone surrogate, which is not printable, `encode_batch` raises another error.
    if len(text) > plan.max_short_text_length or not (text.isascii() or text.isprintable()):
        return None
    pool = get_backend_pool(tokenizer)
    if pool is None:
        return None
    encode = methodcaller("encode", text, None, False, plan.add_special_tokens)
    encoding: Encoding = pool.run_shared(plan.settings, encode)
    if plan.checks_length and len(encoding) > tokenizer.model_max_length:
        _warn_about_length(tokenizer, encoding, plan)
    return encoding


def _warn_about_length(tokenizer: FastTokenizer, encoding: Encoding, plan: EncodingPlan) -> None:
    """Upstream reads only the length of the ids, so a range saves building their list again."""
    tokenizer._eventual_warn_about_too_long_sequence(range(len(encoding)), None, plan.verbose)
