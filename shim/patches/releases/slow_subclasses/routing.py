"""Routes `__call__` and `encode` through the overrides that 4.x called and 5.x ignores."""

from __future__ import annotations

from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Callable

from shim.core.call import Args, Call, Kwargs
from shim.core.proxies import AttributeProxy

from .._load_context import set_temporarily
from ..removed_methods.private_methods import BATCH_METHODS, SINGLE_TEXT_METHODS, is_batch
from ..removed_methods.resolution import find_user_override
from .marker import MARKER
from .overrides import get_overrides

if TYPE_CHECKING:
    from shim.patches.common.types import BatchEncoding, Tokenizer

# The overrides that this module is running, as the tokenizer's `id` and the method's name.
_active_overrides: ContextVar[tuple[tuple[int, str], ...]] = ContextVar("overrides", default=())


class _RecursiveOverride(BaseException):
    """An override of `encode_plus` or `batch_encode_plus` is implemented with `__call__`.

    On 4.x it would recurse without end, so it was written for 5.x, and the call must bypass it.
    This is no `Exception`, so that the override cannot catch it.
    """


def needs_no_routing(text: object, args: Args, kwargs: Kwargs) -> bool:
    if MARKER not in args[0].__dict__:
        return True
    overrides = get_overrides(args[0])
    return not overrides.has_removed_method and not overrides.has_fixed_keywords


def route_call(call: Call) -> Call | None:
    text = call.get("text_target") if call.first_argument is None else call.first_argument
    if not isinstance(text, (str, list, tuple)):
        return None
    return _replace_encode_plus(call, _encode_for_call)


def route_encode(call: Call) -> Call | None:
    has_override = find_user_override(call.args[0], ("encode_plus",))
    return _replace_encode_plus(call, _encode_for_encode) if has_override else None


def _replace_encode_plus(call: Call, function: Callable[..., BatchEncoding]) -> Call:
    tokenizer = call.args[0]
    return call.replace(
        self=AttributeProxy(tokenizer, {"_encode_plus": partial(function, tokenizer)})
    )


def _encode_for_call(tokenizer: Tokenizer, text: object, **kwargs: object) -> BatchEncoding:
    if kwargs.pop("sanitize_control_tokens", False):  # Only the methods of 5.x implement this.
        return tokenizer._encode_plus(text=text, sanitize_control_tokens=True, **kwargs)
    has_batch = is_batch(text, bool(kwargs["is_split_into_words"]))
    if find_user_override(tokenizer, BATCH_METHODS if has_batch else SINGLE_TEXT_METHODS):
        public_name = "batch_encode_plus" if has_batch else "encode_plus"
        return _run_override(tokenizer, public_name, tokenizer._call_one, text, kwargs)
    if get_overrides(tokenizer).has_fixed_keywords:
        del kwargs["return_offsets_mapping"]  # 5.x would pass it on to `tokenize`.
    return tokenizer._encode_plus(text=text, **kwargs)


def _encode_for_encode(tokenizer: Tokenizer, text: object, **kwargs: object) -> BatchEncoding:
    return _run_override(tokenizer, "encode_plus", tokenizer.encode_plus, text, kwargs)


def _run_override(
    tokenizer: Tokenizer,
    public_name: str,
    method: Callable[..., BatchEncoding],
    text: object,
    kwargs: Kwargs,
) -> BatchEncoding:
    """Call `method`, which reaches `public_name`, with the arguments of `_encode_plus`."""
    options = _convert_strategies(kwargs)
    if not find_user_override(tokenizer, (public_name,)):
        return method(text, **options)
    key, active_keys = (id(tokenizer), public_name), _active_overrides.get()
    if key in active_keys:
        raise _RecursiveOverride(key)
    try:
        with set_temporarily(_active_overrides, (*active_keys, key)):
            return method(text, **options)
    except _RecursiveOverride as recursion:
        if recursion.args[0] != key:
            raise
    return tokenizer._encode_plus(text=text, **kwargs)


def _convert_strategies(kwargs: Kwargs) -> Kwargs:
    """Return `kwargs` with `padding` and `truncation`, as booleans where the strategy has one."""
    options = dict(kwargs)
    padding = options.pop("padding_strategy").value
    truncation = options.pop("truncation_strategy").value
    no_truncation = None if options["max_length"] is None else False
    options["padding"] = {"longest": True, "do_not_pad": False}.get(padding, padding)
    truncation_values = {"longest_first": True, "do_not_truncate": no_truncation}
    options["truncation"] = truncation_values.get(truncation, truncation)
    return options
