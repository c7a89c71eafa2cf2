"""Runs the encode methods of a fast tokenizer on the backend that its pool selects."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.introspection import OverrideDetector
from shim.core.patch import Target
from shim.core.proxies import AttributeProxy
from shim.core.targets import FAST_MODULE_V4, FAST_MODULE_V5, target_models
from shim.patches.backend._wrappers import has_upstream_method, is_upstream_call
from shim.patches.common.backend_settings import BackendSettings, apply_settings, get_call_settings

from .base_pool import BackendPool
from .pool import get_backend_pool

if TYPE_CHECKING:
    from shim.patches.common.types import Backend

_WRITE_METHOD = "set_truncation_and_padding"
_WRITE_METHOD_DETECTOR = OverrideDetector(_WRITE_METHOD)
_LAYOUT_MODELS = ("layoutlmv2", "layoutlmv3", "layoutxlm", "markuplm", "udop")


def _encode_with_call_settings(call: Call) -> HookWrapper | None:
    """Handle a method that writes the call's settings to the backend, and then encodes."""
    tokenizer = call.args[0]
    pool = get_backend_pool(tokenizer)
    if pool is None:
        return None
    if call.wraps_upstream and _WRITE_METHOD_DETECTOR.has_no_overrides(tokenizer):
        run_call = _run_shared
    elif is_upstream_call(call) and has_upstream_method(tokenizer, _WRITE_METHOD):
        run_call = _run_exclusive
    else:
        return None  # An override or a replacement has its own rules for writing the settings.
    settings = get_call_settings(call, pool.backend)
    if settings is None or not isinstance(call.first_argument, (str, list, tuple)):
        return None  # Upstream raises for these arguments.
    return HookWrapper(partial(run_call, pool, settings))


def _encode_with_default_settings(call: Call) -> HookWrapper | None:
    """Handle a method that assumes that the backend has no truncation and no padding."""
    pool = get_backend_pool(call.args[0])
    if pool is None or not is_upstream_call(call):
        return None
    settings = None, None, getattr(pool.backend, "encode_special_tokens", False)
    run_call = _run_shared if call.wraps_upstream else _run_exclusive
    return HookWrapper(partial(run_call, pool, settings))


def _run_shared(
    pool: BackendPool, settings: BackendSettings, call_next: CallNext, call: Call
) -> object:
    def encode_on_backend(backend: Backend) -> object:
        is_replica = backend is not pool.backend_or_wrapper
        return call_next(_replace_backend(call, backend) if is_replica else call)

    return pool.run_shared(settings, encode_on_backend)


def _run_exclusive(
    pool: BackendPool, settings: BackendSettings, call_next: CallNext, call: Call
) -> object:
    """Run a call through another library's wrapper, which may write other `settings`."""

    def encode_on_backend(backend: Backend) -> object:
        if backend is pool.backend_or_wrapper:
            return _run_shared(pool, settings, call_next, call)  # This tracks the settings.
        apply_settings(backend, settings)
        return call_next(_replace_backend(call, backend))

    return pool.run_exclusive(encode_on_backend)


def _replace_backend(call: Call, replica: Backend) -> Call:
    return call.replace(self=AttributeProxy(call.args[0], {"_tokenizer": replica}, _WRITE_METHOD))


TARGETS = (
    Target(
        FAST_MODULE_V4,
        "PreTrainedTokenizerFast._batch_encode_plus",
        _encode_with_call_settings,
        max_version_exclusive="5.0.0",
    ),
    Target(
        FAST_MODULE_V5,
        "TokenizersBackend._encode_plus",
        _encode_with_call_settings,
        min_version="5.0.0",
    ),
    *target_models(_LAYOUT_MODELS, "_batch_encode_plus", _encode_with_call_settings),
    *target_models(("udop",), "_batch_encode_plus_boxes", _encode_with_call_settings),
    *target_models(_LAYOUT_MODELS, "tokenize", _encode_with_default_settings),
    *target_models(("luke", "mluke"), "_create_input_sequence", _encode_with_default_settings),
)
