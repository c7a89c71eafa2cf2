"""Translates a `tokenizer_config.json` from 5.x into keyword arguments for 4.x."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Kwargs
from shim.patches.common.post_processors import (
    BOS_EOS_FLAGS,
    get_default_flags,
    get_template_from_state,
)
from shim.patches.releases._load_context import GENERIC_CLASS_V5, LoadContext, read_json

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject

_CLEAN_UP_KEY = "clean_up_tokenization_spaces"


def omit_configured(context: LoadContext, **defaults: object) -> Kwargs:
    """Return the entries of `defaults` that the config does not set."""
    return {name: value for name, value in defaults.items() if name not in context.config}


def translate_special_tokens(context: LoadContext, has_extra_special_tokens: bool) -> Kwargs:
    """On 5.x, `extra_special_tokens` is the list that 4.x calls `additional_special_tokens`."""
    token_list = context.config.get("extra_special_tokens")
    named_tokens = dict(context.config.get("model_specific_special_tokens") or {})
    # A constructor parameter, such as Wav2Vec2's `word_delimiter_token`, has its own config entry.
    parameter_names = list(filter(context.has_parameter, named_tokens))
    parameter_tokens = {str(named_tokens.pop(name)) for name in parameter_names}
    if not isinstance(token_list, list):
        if not named_tokens:
            return {}
        token_list = context.config.get("additional_special_tokens") or []

    token_list = [token for token in token_list if str(token) not in parameter_tokens]
    if not has_extra_special_tokens:
        token_list += [token for token in named_tokens.values() if token not in token_list]
    kwargs: Kwargs = {"extra_special_tokens": named_tokens if has_extra_special_tokens else {}}
    # Splinter passes its own list. `tokenizer.json` marks the remaining tokens as special.
    if token_list and context.family != "Splinter":
        kwargs["additional_special_tokens"] = token_list
    return kwargs


def derive_settings(context: LoadContext, tokenizer_json: JsonObject) -> Kwargs:
    """Return the settings that prevent 4.x from overriding a `tokenizer.json` from 5.x."""
    return {
        **_derive_clean_up_setting(context, tokenizer_json),
        **_derive_prefix_space_setting(context, tokenizer_json),
        **_derive_lowercase_setting(context, tokenizer_json),
        **_derive_flags(context, tokenizer_json),
    }


def _derive_clean_up_setting(context: LoadContext, tokenizer_json: JsonObject) -> Kwargs:
    """5.x ignores `clean_up_tokenization_spaces` for BPE, unless a second option forces it."""
    config = context.config
    is_forced = any(config[key] for key in config if key.startswith(f"{_CLEAN_UP_KEY}_for_bpe"))
    is_bpe = tokenizer_json.get("model", {}).get("type") == "BPE"
    return {_CLEAN_UP_KEY: False} if is_bpe and config.get(_CLEAN_UP_KEY) and not is_forced else {}


def _derive_prefix_space_setting(context: LoadContext, tokenizer_json: JsonObject) -> Kwargs:
    configured_value = context.config.get("add_prefix_space")
    if context.family in ("Llama", "T5") and configured_value is not None:
        return {"add_prefix_space": None}  # Any other value makes 4.x ignore `tokenizer.json`.
    pre_tokenizer = tokenizer_json.get("pre_tokenizer") or {}
    if pre_tokenizer.get("type") != "ByteLevel":
        return {}
    saved_value = pre_tokenizer["add_prefix_space"]
    # The generic 5.x class saves this entry without applying it.
    is_ignored = context.config.get("tokenizer_class") == GENERIC_CLASS_V5
    if (is_ignored or configured_value is None) and saved_value != bool(configured_value):
        return {"add_prefix_space": saved_value}
    return {}


def _derive_lowercase_setting(context: LoadContext, tokenizer_json: JsonObject) -> Kwargs:
    normalizer = tokenizer_json.get("normalizer") or {}
    if normalizer.get("type") != "BertNormalizer" or not context.has_parameter("do_lower_case"):
        return {}
    # DPR's 5.x classes save this entry without applying it.
    is_ignored = str(context.config.get("tokenizer_class")).startswith("DPR")
    is_configured = "do_lower_case" in context.config and not is_ignored
    return {} if is_configured else {"do_lower_case": normalizer["lowercase"]}


def _derive_flags(context: LoadContext, tokenizer_json: JsonObject) -> Kwargs:
    """5.x saves `add_bos_token` and `add_eos_token` only as part of the post-processor."""
    if not get_default_flags(context.family):
        return {}
    token_ids = {entry["content"]: entry["id"] for entry in tokenizer_json.get("added_tokens", ())}
    bos_id, eos_id = (
        token_ids.get(context.config.get(name)) for name in ("bos_token", "eos_token")
    )
    flags = get_template_from_state(tokenizer_json.get("post_processor")).get_flags(bos_id, eos_id)
    return omit_configured(context, **dict(zip(BOS_EOS_FLAGS, flags)))


def is_distilbert(context: LoadContext) -> bool:
    """5.x saves BERT's class for DistilBERT, whose 4.x model rejects `token_type_ids`."""
    if context.family != "Bert" or "model_input_names" in context.config:
        return False
    model_config = read_json(context.find_sibling_file("config.json")) or {}
    return model_config.get("model_type") == "distilbert"
