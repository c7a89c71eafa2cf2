"""The hooks of fast-encode. Each returns None for a call that upstream has to handle.

The hooks of the public methods support the common keywords. Other calls, including those of
subclasses, pass through upstream's argument handling and reach the hook of an internal method.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Call, Kwargs, ReturnValue
from shim.core.introspection import BASE_CLASS_MODULES, OverrideDetector
from shim.patches.common.backend_settings import get_call_settings
from shim.patches.common.padding import is_unlimited

from .backend import encode_inputs, encode_short_text, get_supported_backend
from .inputs import (
    CALL_KEYWORDS,
    ENCODE_KEYWORDS,
    TEXT_KEYWORDS,
    BackendInputs,
    accepts_split_words,
    has_supported_output_options,
    is_string_list,
    parse_inputs,
)
from .outputs import build_batch_encoding
from .plans import EncodingPlan, create_plan, find_cached_plan

if TYPE_CHECKING:
    from shim.patches.common.types import Encoding

# The methods that the hooks of the internal methods bypass.
INTERNAL_BYPASSED_METHODS = (
    "_convert_encoding",
    "_eventual_warn_about_too_long_sequence",
    "set_truncation_and_padding",
)
_INTERNAL_OVERRIDES = OverrideDetector(*INTERNAL_BYPASSED_METHODS, modules=BASE_CLASS_MODULES)


def _encode_public_call(
    overrides: OverrideDetector,
    call: Call,
    options: Kwargs,
    keywords: frozenset[str],
    accepts_batches: bool,
) -> tuple[EncodingPlan, list[Encoding], bool] | None:
    """Return the plan, the encodings and whether they are a batch, or None if unsupported."""
    tokenizer, text = call.args[0], call.first_argument
    if not overrides.has_no_overrides(tokenizer):
        return None
    # A plan is never cached with a text as a keyword, so with this one `text` is the only input.
    plan = find_cached_plan(call, options)
    if plan and type(text) is str and len(call.args) == 2:
        encoding = encode_short_text(tokenizer, text, plan)
        if encoding is not None:
            return plan, [encoding], False

    parsed_inputs = parse_inputs(call, options)
    if parsed_inputs is None:
        return None
    inputs, is_batch = parsed_inputs
    is_rejected = options.get("is_split_into_words") and not accepts_split_words(tokenizer)
    if is_rejected or (is_batch and not accepts_batches):
        return None
    if not TEXT_KEYWORDS.isdisjoint(options):
        options = {name: value for name, value in options.items() if name not in TEXT_KEYWORDS}
        plan = find_cached_plan(call, options)
    plan = plan or create_plan(call, options, keywords)
    if plan is None:
        return None
    return plan, encode_inputs(tokenizer, tokenizer._tokenizer, inputs, plan), is_batch


def encode_to_batch(
    overrides: OverrideDetector, call: Call, accepts_batches: bool = True
) -> ReturnValue | None:
    """Handle `__call__`, or `encode_plus` if `accepts_batches` is false."""
    options = call.kwargs
    if "text_target" in options:
        return _encode_with_target(overrides, call) if "text_target" in call.positions else None
    result = _encode_public_call(overrides, call, options, CALL_KEYWORDS, accepts_batches)
    if result is None:
        return None
    plan, encodings, is_batch = result
    return ReturnValue(build_batch_encoding(call, plan, encodings, is_batch))


def _encode_with_target(overrides: OverrideDetector, call: Call) -> ReturnValue | None:
    """Encode `text_target` with the same options as the text, and return its ids as `labels`."""
    source_call = call.replace()
    options = source_call.kwargs
    target = options.pop("text_target")
    if type(target) is not str and not is_string_list(target):
        return None
    if len(call.args) > 2 or "text_pair" in options or "is_split_into_words" in options:
        return None
    # An ignored `max_length` causes a warning, which 4.x repeats for the target and 5.x does not.
    is_truncation_disabled = options.get("truncation") in (None, False, "do_not_truncate")
    if is_truncation_disabled and options.get("max_length") is not None:
        return None

    target_call = source_call.replace(text=target)
    if call.first_argument is None:
        return encode_to_batch(overrides, target_call)
    source_result = encode_to_batch(overrides, source_call)
    if source_result is None:
        return None
    target_result = encode_to_batch(overrides, target_call)
    if target_result is None:
        return None
    source_result.value["labels"] = target_result.value["input_ids"]
    return source_result


def encode_to_ids(overrides: OverrideDetector, call: Call) -> ReturnValue | None:
    """Handle `encode`."""
    if call.kwargs.get("return_tensors") is not None:
        return None
    result = _encode_public_call(overrides, call, call.kwargs, ENCODE_KEYWORDS, False)
    if result is None:
        return None
    _, (encoding,), _ = result
    return ReturnValue(encoding.ids)


def encode_to_tokens(overrides: OverrideDetector, call: Call) -> ReturnValue | None:
    """Handle `tokenize`."""
    if len(call.args) != 2 or call.kwargs:
        return None
    options = {"add_special_tokens": False}
    result = _encode_public_call(overrides, call, options, ENCODE_KEYWORDS, False)
    if result is None:
        return None
    _, (encoding,), _ = result
    return ReturnValue(encoding.tokens)


def encode_internal_v4(call: Call) -> ReturnValue | None:
    """Handle `_batch_encode_plus`, through which every encoding call passes on 4.x."""
    inputs, options = call.first_argument, call.kwargs
    has_only_keyword_options = len(call.args) == (1 if call.first_parameter in options else 2)
    if not has_only_keyword_options or not options.keys() <= call.positions.keys():
        return None
    if type(inputs) is not list or not inputs:
        return None
    return _encode_internal_call(call, inputs, True)


def encode_internal_v5(call: Call) -> ReturnValue | None:
    """Handle `_encode_plus`, through which every encoding call passes on 5.x."""
    parsed_inputs = parse_inputs(call, call.kwargs)
    if parsed_inputs is None:
        return None
    inputs, is_batch = parsed_inputs
    return _encode_internal_call(call, inputs, is_batch)


def _encode_internal_call(call: Call, inputs: BackendInputs, is_batch: bool) -> ReturnValue | None:
    """Encode `inputs` with the padding and truncation strategies that upstream has resolved."""
    tokenizer, options, backend = call.args[0], call.kwargs, get_supported_backend(call)
    if backend is None or not has_supported_output_options(options):
        return None
    if not _INTERNAL_OVERRIDES.has_no_overrides(tokenizer):
        return None
    settings, max_length = get_call_settings(call, backend), options.get("max_length")
    if settings is None or is_unlimited(max_length):
        return None
    plan = EncodingPlan(tokenizer, options, settings, max_length)
    encodings = encode_inputs(tokenizer, backend, inputs, plan)
    return ReturnValue(build_batch_encoding(call, plan, encodings, is_batch))
