"""Directs the calls of the 5.x base class to the methods of 4.x."""

from __future__ import annotations

from shim.core.call import Call, Kwargs, ReturnValue

from . import methods
from .methods import DEFAULT_OPTIONS, call_method

_TEXT_PARAMETERS = "text", "text_pair", "text_target", "text_pair_target"
# The options that `encode` of 4.x passes on, even if the caller omits them.
_ENCODE_OPTIONS = (*list(DEFAULT_OPTIONS)[:5], "padding_side", "return_tensors")


def _get_named_arguments(call: Call) -> Kwargs:
    return dict(**dict(zip(list(call.positions)[1:], call.args[1:])), **call.kwargs)


def route_call(call: Call) -> ReturnValue | None:
    tokenizer, arguments = call.args[0], _get_named_arguments(call)
    text, text_pair, target, target_pair = (arguments.pop(name, None) for name in _TEXT_PARAMETERS)
    # Upstream reports the missing text, and only its own encoding supports the 5.x option.
    if (text is None and target is None) or arguments.pop("sanitize_control_tokens", False):
        return None
    options = {**DEFAULT_OPTIONS, "split_special_tokens": tokenizer.split_special_tokens}
    options.update(arguments, **(arguments.get("tokenizer_kwargs") or {}))
    options.pop("tokenizer_kwargs", None)
    max_target_length = options.pop("max_target_length", None)

    if text is not None:
        if not tokenizer._in_target_context_manager:
            tokenizer._switch_to_input_mode()
        encoding = call_method(tokenizer, "_call_one", text=text, text_pair=text_pair, **options)
    if target is not None:
        tokenizer._switch_to_target_mode()
        if max_target_length is not None:
            options["max_length"] = max_target_length
        labels = call_method(tokenizer, "_call_one", text=target, text_pair=target_pair, **options)
        if text is None:
            encoding = labels
        else:
            encoding["labels"] = labels["input_ids"]
    tokenizer._switch_to_input_mode()
    return ReturnValue(encoding)


def route_encode(call: Call) -> ReturnValue | None:
    defaults = {name: DEFAULT_OPTIONS[name] for name in _ENCODE_OPTIONS}
    options = {"text_pair": None, **defaults, **_get_named_arguments(call)}
    if "text" not in options:
        return None
    encoding = call_method(call.args[0], "encode_plus", options.pop("text"), **options)
    return ReturnValue(encoding["input_ids"])


def route_tokenize(call: Call) -> ReturnValue:
    options = {"add_special_tokens": False, **_get_named_arguments(call)}
    text_pair = options.pop("pair", None)
    encoding = call_method(call.args[0], "encode_plus", text_pair=text_pair, **options)
    return ReturnValue(encoding.tokens())


def route_encode_plus(call: Call) -> ReturnValue:
    return ReturnValue(methods.encode_single_text(*call.args, **call.kwargs))


def route_batch(call: Call) -> ReturnValue:
    return ReturnValue(methods.encode_batch(*call.args, **call.kwargs))


def route_single_text(call: Call) -> ReturnValue | None:
    """Leave the call to upstream if it comes from `_batch_encode_plus`, or has a 5.x option."""
    is_nested = methods.is_method_active(call.args[0], "_batch_encode_plus")
    if is_nested or call.kwargs.get("sanitize_control_tokens"):
        return None
    return ReturnValue(methods.encode_resolved_text(*call.args, **call.kwargs))
