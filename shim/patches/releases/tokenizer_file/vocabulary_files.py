"""Loads a directory without `tokenizer.json` as 4.x does.

Both major versions then convert the vocabulary files, by different rules. This module applies the
4.x rules for the most used families, and for the differences that several classes share.
"""

from __future__ import annotations

import base64
from importlib import import_module
from typing import TYPE_CHECKING, Sequence

from shim.core.call import Kwargs
from shim.core.introspection import get_default_value
from shim.patches.common.backend import get_component_state
from shim.patches.common.post_processors import (
    BOS_EOS_FLAGS,
    FIRST_TEXT_ID,
    SECOND_TEXT_ID,
    TemplateItem,
    build_post_processor,
    get_default_flags,
)
from shim.patches.releases._load_context import LoadContext

from . import overrides, pipeline
from .comparison import get_pipeline

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer, JsonObject

    from .comparison import Pipeline

# For these families, 5.x fails or returns other token ids than 4.x despite this module.
UNSUPPORTED_FAMILIES = (
    *("Albert", "BigBird", "Blenderbot", "FNet", "MBart50", "MLuke", "Pegasus", "Realm"),
    *("Reformer", "RemBert", "RetriBert", "Siglip", "XGLM", "XLM", "XLNet"),
)
# On 4.x, the mask token of these families includes the space before it.
_FAMILIES_WITH_LSTRIP_MASK = (
    *("Albert", "BigBird", "Blenderbot", "Deberta", "FNet", "Luke", "MBart50", "RemBert"),
    *("Roberta", "XLNet"),
)
_FAMILIES_WITH_SENTENCEPIECE_NORMALIZER = "BigBird", "Nllb", "Pegasus", "Reformer", "XGLM"

# The 4.x templates for one text and for a pair, in the syntax of `TemplateProcessing`. A name such
# as "bos" refers to the tokenizer's `bos_token`.
_V4_TEMPLATES = {
    "Barthez": ("bos $A eos", "bos $A eos eos $B eos"),
    "Blenderbot": ("$A eos", "$A $B:1"),
    "Deberta": ("cls $A sep", "cls $A sep $B:1 sep:1"),
    "FNet": ("cls $A sep", "cls $A sep $B:1 sep:1"),
    "XLMRoberta": ("bos $A eos", "bos $A eos eos $B eos"),
}
_OPT_TEMPLATES = "bos $A", "bos $A $B:1"

_STRIP_RIGHT = {"type": "Strip", "strip_left": False, "strip_right": True}
_STRIP_BOTH_SIDES = {"type": "Strip", "strip_left": True, "strip_right": True}
_FAIRSEQ_SPECIAL_TOKENS = "<s>", "<pad>", "</s>", "<unk>"
_XGLM_PLACEHOLDER_COUNT = 7


def find_vocabulary_file(context: LoadContext) -> None:
    """XGLM's 5.x class does not list its SentencePiece model, so its vocabulary would be empty."""
    if context.family == "XGLM" and not context.files.get("vocab_file"):
        path = context.find_sibling_file("sentencepiece.bpe.model")
        context.files["vocab_file"] = str(path) if path else None


def prepare_kwargs(kwargs: Kwargs, original_kwargs: Kwargs, context: LoadContext) -> list[str]:
    """Correct the `kwargs` that `convert_to_native_format` derived from `original_kwargs`.

    Return the names of the corrected parts.
    """
    from tokenizers import AddedToken

    changed_parts = []
    default_mask_token = get_default_value(context.upstream_class.__init__, "mask_token")
    mask_token = kwargs.get("mask_token", default_mask_token)
    if context.family in _FAMILIES_WITH_LSTRIP_MASK and isinstance(mask_token, str):
        kwargs["mask_token"] = AddedToken(mask_token, lstrip=True, normalized=False, special=True)
        changed_parts.append("mask token")
    unknown_token = kwargs.get("unk_token", "[UNK]")
    if context.family == "DebertaV2" and isinstance(unknown_token, str):
        kwargs["unk_token"] = AddedToken(unknown_token, normalized=True, special=True)
        changed_parts.append("unknown token")

    changed_parts += _preserve_special_tokens(kwargs, original_kwargs, context)
    # The conversion for the generic class clears `normalized` on every added token.
    if context.family == "Llama" and "added_tokens_decoder" in original_kwargs:
        kwargs["added_tokens_decoder"] = original_kwargs["added_tokens_decoder"]
    # Upstream omits fairseq's four special tokens, so every id is too low by one.
    if context.family == "XGLM" and _has_sentencepiece_model(context):
        special_entries = [(token, 0.0) for token in _FAIRSEQ_SPECIAL_TOKENS]
        placeholders = [(f"<madeupword{index}>", 0.0) for index in range(_XGLM_PLACEHOLDER_COUNT)]
        kwargs["vocab"] = special_entries + kwargs["vocab"][3:] + placeholders
        changed_parts.append("vocabulary")
    return changed_parts


def _preserve_special_tokens(
    kwargs: Kwargs, original_kwargs: Kwargs, context: LoadContext
) -> list[str]:
    """Keep the `additional_special_tokens` from `special_tokens_map.json` special.

    Upstream loads them as ordinary added tokens, or replaces them with SentencePiece's own.
    """
    from tokenizers import AddedToken

    special_tokens = original_kwargs.get("additional_special_tokens")
    if original_kwargs.get("extra_special_tokens"):
        return []
    if not special_tokens:
        if context.family != "Nllb":
            return []
        kwargs.pop("additional_special_tokens", None)  # The class then adds its language codes.
        return ["language codes"]

    is_changed = _has_sentencepiece_model(context)
    if is_changed:
        sentencepiece_tokens = kwargs.get("additional_special_tokens", ())
        kwargs["additional_special_tokens"] = [*sentencepiece_tokens, *special_tokens]
        kwargs.pop("extra_special_tokens", None)
    added_tokens = kwargs.get("added_tokens_decoder", {})
    for token_id, token in added_tokens.items():
        if token.content in special_tokens and not token.special:
            added_tokens[token_id] = AddedToken(token.content, normalized=False, special=True)
            is_changed = True
    return ["special tokens"] if is_changed else []


def restore_components(tokenizer: FastTokenizer, context: LoadContext) -> list[str]:
    """Replace the components that differ from those of 4.x, and return their names."""
    backend = tokenizer.backend_tokenizer
    built = get_pipeline(backend)
    expected = _get_sentencepiece_components(tokenizer, context)
    bert_settings = {}
    if type(backend.normalizer).__name__ == "BertNormalizer":  # Before 5.3, the default is cased.
        expected = {"normalizer": get_component_state(backend.normalizer)}
        bert_settings = overrides.apply_bert_settings(expected["normalizer"], context)
    post_processor = _build_v4_post_processor(tokenizer, context)
    if post_processor:
        expected["post_processor"] = post_processor

    changed_parts = pipeline.replace_components(backend, expected, built)
    if "normalizer" in changed_parts:  # A saved config would otherwise contradict the normalizer.
        vars(tokenizer).update(bert_settings)
        tokenizer.init_kwargs.update(bert_settings)
    return changed_parts + pipeline.update_flag_attributes(tokenizer, context)


def _has_sentencepiece_model(context: LoadContext) -> bool:
    """A `.model` file can also be a tiktoken vocabulary, which is plain text."""
    path = str(context.files.get("vocab_file"))
    if not path.endswith(".model"):
        return False
    with open(path, "rb") as model_file:
        return model_file.read(1) == b"\n"  # The protobuf tag of the `pieces` field.


def _get_sentencepiece_components(tokenizer: FastTokenizer, context: LoadContext) -> Pipeline:
    if not _has_sentencepiece_model(context):
        return {}
    if context.family in ("Llama", "CodeLlama"):
        return _get_llama_components(context)
    if context.family in _FAMILIES_WITH_SENTENCEPIECE_NORMALIZER:
        normalizers = [*_read_character_map(context), _STRIP_RIGHT, _build_space_collapser("▁")]
    elif context.family == "DebertaV2":
        normalizers = [{"type": "Lowercase"}] if tokenizer.do_lower_case else []
        normalizers += (
            _STRIP_BOTH_SIDES,
            *_read_character_map(context),
            _build_space_collapser(" "),
        )
    else:
        return {}
    return {"normalizer": _build_sequence(normalizers)}


def _get_llama_components(context: LoadContext) -> Pipeline:
    """On 4.x, `legacy` defaults to True, which also prepends `▁` after each special token."""
    add_prefix_space = context.settings.get("add_prefix_space") is not False
    if context.settings.get("legacy") is False:
        prepend_scheme = "first" if add_prefix_space else "never"
        options = {"replacement": "▁", "prepend_scheme": prepend_scheme, "split": False}
        return {"normalizer": None, "pre_tokenizer": {"type": "Metaspace", **options}}
    prefix = [overrides.PREPEND_NORMALIZER] if add_prefix_space else []
    replace_spaces = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    return {"normalizer": _build_sequence([*prefix, replace_spaces]), "pre_tokenizer": None}


def _read_character_map(context: LoadContext) -> list[JsonObject]:
    """Return the SentencePiece model's `Precompiled` normalizer in a list, if it has one."""
    extractor_class = import_module("transformers.convert_slow_tokenizer").SentencePieceExtractor
    normalizer_spec = extractor_class(context.files["vocab_file"]).proto.normalizer_spec
    character_map = base64.b64encode(normalizer_spec.precompiled_charsmap).decode()
    return [{"type": "Precompiled", "precompiled_charsmap": character_map}] if character_map else []


def _build_space_collapser(replacement: str) -> JsonObject:
    return {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": replacement}


def _build_sequence(normalizers: Sequence[JsonObject]) -> JsonObject:
    return {"type": "Sequence", "normalizers": list(normalizers)}


def _build_v4_post_processor(tokenizer: FastTokenizer, context: LoadContext) -> JsonObject | None:
    """Return the post-processor of 4.x, or None to keep the one that upstream built."""
    if get_default_flags(context.family):
        return pipeline.build_v4_post_processor(tokenizer, context)
    has_flag_argument = any(context.kwargs.get(name) is not None for name in BOS_EOS_FLAGS)
    templates = None if has_flag_argument else _V4_TEMPLATES.get(context.family)
    if context.family == "GPT2" and context.settings.get("add_bos_token"):
        templates = None if context.settings.get("add_eos_token") else _OPT_TEMPLATES
    if templates is None:
        return None
    single, pair = (_parse_template(template, tokenizer) for template in templates)
    state: JsonObject = get_component_state(
        build_post_processor(tokenizer.backend_tokenizer, single, pair)
    )
    return state


def _parse_template(template: str, tokenizer: FastTokenizer) -> list[TemplateItem]:
    placeholder_ids = {"$A": FIRST_TEXT_ID, "$B": SECOND_TEXT_ID}
    items = []
    for item in template.split():
        name, _, type_id = item.partition(":")
        token_id = placeholder_ids.get(name) or getattr(tokenizer, f"{name}_token_id")
        items.append((token_id, int(type_id or 0)))
    return items
