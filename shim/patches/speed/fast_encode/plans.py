"""Resolves the keywords of a call once, and reuses the result while the tokenizer is unchanged."""

from __future__ import annotations

from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Callable

from shim.core.call import Call, Kwargs
from shim.core.weak_map import WeakIdentityMap
from shim.patches.common.backend_settings import (
    DEFAULT_SETTINGS,
    BackendSettings,
    build_padding_state,
    build_truncation_state,
)
from shim.patches.common.padding import is_unlimited
from shim.patches.speed._fallback import FALLBACK_ERRORS
from shim.patches.speed._pad_token import get_pad_token_id

from .backend import get_max_short_text_length, get_supported_backend
from .inputs import STRATEGY_KEYWORDS, has_supported_output_options

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer

    State = tuple[Any, ...]
    GetState = Callable[[FastTokenizer], State]

MAX_PLANS_PER_TOKENIZER = 64

# The attributes that a plan depends on. Bound methods are equal only for the same backend.
_STATE_ATTRIBUTES = (
    "model_input_names",
    "model_max_length",
    "padding_side",
    "truncation_side",
    "_tokenizer.encode",
    "_tokenizer.encode_batch",
)
# A plan also depends on these attributes, in the versions that have them.
_SPLIT_ATTRIBUTE, _BACKEND_SPLIT_ATTRIBUTE = "split_special_tokens", "encode_special_tokens"

# For each tokenizer, by the wrapped method and the values and types of the keywords.
cached_plans: WeakIdentityMap[dict[object, EncodingPlan]] = WeakIdentityMap()


class EncodingPlan:
    """Everything about an encoding call that does not depend on its texts."""

    get_state: GetState  # Only a cached plan has these two attributes.
    state: State

    def __init__(
        self,
        tokenizer: FastTokenizer,
        options: Kwargs,
        settings: BackendSettings,
        max_length: int | None,
    ) -> None:
        self.settings = settings
        self.checks_length = max_length is None  # Whether a long text causes a warning.
        self.verbose = options.get("verbose", True)
        self.add_special_tokens = options.get("add_special_tokens", True)
        self.is_split_into_words = options.get("is_split_into_words", False)
        self.return_tensors = options.get("return_tensors")
        self.returns_length = options.get("return_length")
        self.returns_overflow = options.get("return_overflowing_tokens")
        self.attributes = _select_attributes(tokenizer, options)
        self.max_short_text_length = -1  # The limit of `encode_short_text`. -1 disables it.


def _select_attributes(tokenizer: FastTokenizer, options: Kwargs) -> list[tuple[str, str]]:
    """Return each requested key of the `BatchEncoding`, with its attribute of `Encoding`."""
    input_names, attributes = tokenizer.model_input_names, [("input_ids", "ids")]
    returns_type_ids = options.get("return_token_type_ids")
    if returns_type_ids or (returns_type_ids is None and "token_type_ids" in input_names):
        attributes.append(("token_type_ids", "type_ids"))
    returns_mask = options.get("return_attention_mask")
    if returns_mask or (returns_mask is None and "attention_mask" in input_names):
        attributes.append(("attention_mask", "attention_mask"))
    if options.get("return_special_tokens_mask"):
        attributes.append(("special_tokens_mask", "special_tokens_mask"))
    if options.get("return_offsets_mapping"):
        attributes.append(("offset_mapping", "offsets"))
    return attributes


def find_cached_plan(call: Call, options: Kwargs) -> EncodingPlan | None:
    """Return the plan of an earlier call with `options`, unless the tokenizer has changed."""
    tokenizer = call.args[0]
    # A cache miss must not raise: an interrupt while it is handled can leave its `KeyError` as the
    # context of the thread's later exceptions.
    plans = cached_plans.get(id(tokenizer))
    if plans is None:
        return None
    try:
        plan = plans.get(_get_key(call, options) if options else type(call))
        return plan if plan and plan.get_state(tokenizer) == plan.state else None
    except FALLBACK_ERRORS:  # A value is unhashable, or `pad_token` was unset.
        return None


def create_plan(call: Call, options: Kwargs, keywords: frozenset[str]) -> EncodingPlan | None:
    """Return the plan for a public method that supports `keywords`, or None if it is unsupported.

    `options` are the keywords of `call` without its texts.
    """
    if not _is_supported(call, options, keywords):
        return None
    tokenizer = call.args[0]
    plan = EncodingPlan(tokenizer, options, *_resolve_settings(tokenizer, options))
    if _is_reusable(plan, options):
        _store_plan(tokenizer, _get_key(call, options) if options else type(call), plan)
    return plan


def _get_key(call: Call, options: Kwargs) -> object:
    """The types distinguish `1` and `1.0` from `True`, which upstream treats differently."""
    return type(call), *options.items(), *map(type, options.values())


def _is_supported(call: Call, options: Kwargs, keywords: frozenset[str]) -> bool:
    if not options.keys() <= keywords or not has_supported_output_options(options):
        return False
    if "padding_side" in options and "padding_side" not in call.positions:  # It is new in 4.45.
        return False
    backend = get_supported_backend(call)
    if backend is None or is_unlimited(options.get("max_length")):
        return False
    # Versions differ in which public methods apply the `split_special_tokens` attribute.
    splits_special_tokens = call.args[0].__dict__.get("split_special_tokens")
    return not (splits_special_tokens or getattr(backend, "encode_special_tokens", False))


def _resolve_settings(
    tokenizer: FastTokenizer, options: Kwargs
) -> tuple[BackendSettings, int | None]:
    """Return the backend's settings and the effective `max_length`."""
    if STRATEGY_KEYWORDS.isdisjoint(options):
        return DEFAULT_SETTINGS, None
    # Upstream resolves these options, so that the caller gets its warnings and errors.
    keywords = {name: options[name] for name in STRATEGY_KEYWORDS.intersection(options)}
    padding, truncation, max_length, _ = tokenizer._get_padding_truncation_strategies(**keywords)
    stride, multiple = options.get("stride", 0), options.get("pad_to_multiple_of")
    settings = (
        build_truncation_state(tokenizer, truncation, max_length, stride),
        build_padding_state(tokenizer, padding, max_length, multiple, options.get("padding_side")),
        False,
    )
    return settings, max_length


def _is_reusable(plan: EncodingPlan, options: Kwargs) -> bool:
    """Return whether `options` are immutable, and upstream resolves them without a warning.

    It warns about a `max_length` without `truncation`, and about a missing maximum length.
    """
    if not all(value is None or isinstance(value, (int, str)) for value in options.values()):
        return False
    truncation, padding, _ = plan.settings
    if options.get("truncation"):
        return truncation is not None
    is_padding_ignored = options.get("padding") and padding is None
    return options.get("max_length") is None and not is_padding_ignored


def _store_plan(tokenizer: FastTokenizer, key: object, plan: EncodingPlan) -> None:
    _, padding, _ = plan.settings
    backend, names = tokenizer._tokenizer, list(_STATE_ATTRIBUTES)
    if _SPLIT_ATTRIBUTE in vars(tokenizer):
        names.append(_SPLIT_ATTRIBUTE)
    if hasattr(backend, _BACKEND_SPLIT_ATTRIBUTE):
        names.append(f"_tokenizer.{_BACKEND_SPLIT_ATTRIBUTE}")
    get_attributes = attrgetter(*names)
    plan.get_state = partial(_get_state_with_padding, get_attributes) if padding else get_attributes
    try:
        input_names, *other_values = plan.get_state(tokenizer)
        plan.state = (input_names[:], *other_values)  # The list may be modified in place.
    except FALLBACK_ERRORS:
        return
    if type(plan.add_special_tokens) is bool and plan.is_split_into_words is False:
        plan.max_short_text_length = get_max_short_text_length(backend)
    plans = cached_plans.get(id(tokenizer))
    if plans is None or len(plans) >= MAX_PLANS_PER_TOKENIZER:
        plans = cached_plans.put(tokenizer, {})
    plans[key] = plan


def _get_state_with_padding(get_attributes: GetState, tokenizer: FastTokenizer) -> State:
    pad_token = get_pad_token_id(tokenizer), tokenizer.pad_token, tokenizer.pad_token_type_id
    return (*get_attributes(tokenizer), pad_token)
