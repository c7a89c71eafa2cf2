"""Computes the truncation and padding settings that a fast tokenizer writes to its backend."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Dict, Optional, Tuple

from shim.core.call import Call

from .padding import is_unlimited

if TYPE_CHECKING:
    from transformers.tokenization_utils_base import PaddingStrategy, TruncationStrategy

    from .types import Backend, FastTokenizer

# The value of `backend.truncation` or `backend.padding`. None means that it is disabled.
SettingState = Optional[Dict[str, object]]
# The values of `backend.truncation`, `backend.padding` and `backend.encode_special_tokens`.
BackendSettings = Tuple[SettingState, SettingState, bool]

DEFAULT_SETTINGS: BackendSettings = None, None, False


def build_truncation_state(
    tokenizer: FastTokenizer, strategy: TruncationStrategy, max_length: int | None, stride: int
) -> SettingState:
    """Return the value of `backend.truncation` after `set_truncation_and_padding`."""
    # An unlimited `max_length` overflows the backend's integer type, so it is never stored.
    if strategy == "do_not_truncate" or is_unlimited(max_length):
        return None
    return {
        "max_length": max_length,
        "stride": stride,
        "strategy": strategy.value,
        "direction": tokenizer.truncation_side,
    }


def build_padding_state(
    tokenizer: FastTokenizer,
    strategy: PaddingStrategy,
    max_length: int | None,
    pad_to_multiple_of: int | None,
    padding_side: str | None,
) -> SettingState:
    """Return the value of `backend.padding` after `set_truncation_and_padding`."""
    padded_length = max_length if strategy == "max_length" else None
    if strategy == "do_not_pad" or is_unlimited(padded_length):
        return None
    return {
        "length": padded_length,
        "direction": tokenizer.padding_side if padding_side is None else padding_side,
        "pad_id": tokenizer.pad_token_id,
        "pad_token": tokenizer.pad_token,
        "pad_type_id": tokenizer.pad_token_type_id,
        "pad_to_multiple_of": pad_to_multiple_of,
    }


def get_call_settings(call: Call, backend: Backend) -> BackendSettings | None:
    """Return the settings that a call of `_encode_plus` or `_batch_encode_plus` will write.

    Return None if `max_length` or `truncation_strategy` is malformed.
    """
    tokenizer = call.args[0]
    get_argument = call.kwargs.get if len(call.args) <= 2 else call.get
    max_length = get_argument("max_length")
    if max_length is not None and not _is_valid_length(max_length):
        return None

    truncation = padding = None
    strategy = get_argument("truncation_strategy")
    if strategy is not None:
        if not hasattr(strategy, "value"):
            return None
        stride = get_argument("stride", 0)
        truncation = build_truncation_state(tokenizer, strategy, max_length, stride)
    strategy = get_argument("padding_strategy")
    if strategy is not None:
        multiple, padding_side = get_argument("pad_to_multiple_of"), get_argument("padding_side")
        padding = build_padding_state(tokenizer, strategy, max_length, multiple, padding_side)

    if "split_special_tokens" not in call.positions:  # This method does not write the flag.
        return truncation, padding, getattr(backend, "encode_special_tokens", False)
    # Only in the method of 5.x, whose first parameter is `text`, is the default the attribute.
    default = None if call.first_parameter == "text" else False
    split_special_tokens = get_argument("split_special_tokens", default)
    if split_special_tokens is None:
        split_special_tokens = tokenizer.split_special_tokens
    return truncation, padding, split_special_tokens


def _is_valid_length(max_length: Any) -> bool:
    is_integer = hasattr(type(max_length), "__index__")
    return (is_integer and bool(max_length >= 0)) or is_unlimited(max_length)


def apply_settings(backend: Backend, settings: BackendSettings) -> None:
    """Write only the `settings` that differ, since a write raises while another thread encodes."""
    truncation, padding, split_special_tokens = settings
    if backend.truncation != truncation:
        if truncation:
            backend.enable_truncation(**truncation)
        else:
            backend.no_truncation()
    if backend.padding != padding:
        if padding:
            backend.enable_padding(**padding)
        else:
            backend.no_padding()
    if getattr(backend, "encode_special_tokens", split_special_tokens) != split_special_tokens:
        backend.encode_special_tokens = split_special_tokens
