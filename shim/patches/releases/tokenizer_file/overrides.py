"""Applies the settings with which 4.x overrides the components in `tokenizer.json`.

These rules describe 4.57.6. They do not apply to a directory that 5.x saved.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.patches.releases._components import find_components, iter_components
from shim.patches.releases._load_context import LoadContext

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject

    from .comparison import Pipeline

# Each option of `BertNormalizer`, the setting that overrides it, and that setting's 4.x default.
_BERT_OPTIONS = (
    ("lowercase", "do_lower_case", True),
    ("strip_accents", "strip_accents", None),
    ("handle_chinese_chars", "tokenize_chinese_chars", True),
)
PREPEND_NORMALIZER = {"type": "Prepend", "prepend": "▁"}
_STRIP_DECODER = {"type": "Strip", "content": " ", "start": 1, "stop": 0}


def apply_v4_settings(expected: Pipeline, built: Pipeline, context: LoadContext) -> None:
    """Edit the file's components in `expected`. `built` holds those that the 5.x class built."""
    apply_bert_settings(expected.get("normalizer"), context)
    _apply_byte_level_prefix_space(expected, built, context)
    _apply_sentencepiece_prefix_space(expected, context)
    _apply_offset_settings(expected.get("post_processor"), context)


def apply_bert_settings(normalizer: JsonObject | None, context: LoadContext) -> dict[str, object]:
    """Edit `normalizer` if it is a `BertNormalizer`, and return the settings that were applied."""
    if not normalizer or normalizer["type"] != "BertNormalizer":
        return {}
    applied_settings = {}
    for option, setting, default in _BERT_OPTIONS:
        # RoFormer accepts this setting and ignores it, because it splits Chinese into words.
        is_ignored = (context.family, setting) == ("RoFormer", "tokenize_chinese_chars")
        if context.has_parameter(setting) and not is_ignored:
            normalizer[option] = applied_settings[setting] = context.settings.get(setting, default)
    return applied_settings


def _apply_byte_level_prefix_space(
    expected: Pipeline, built: Pipeline, context: LoadContext
) -> None:
    pre_tokenizer = expected.get("pre_tokenizer")
    add_prefix_space = context.settings.get("add_prefix_space")
    if pre_tokenizer and pre_tokenizer["type"] == "ByteLevel":
        if add_prefix_space is None:  # The default of the class then overrides the file.
            defaults = find_components(built["pre_tokenizer"], "ByteLevel") or [pre_tokenizer]
            add_prefix_space = defaults[0]["add_prefix_space"]
        pre_tokenizer["add_prefix_space"] = bool(add_prefix_space)
    elif add_prefix_space and context.family in ("Bloom", "Cohere"):
        # Only these two classes also edit a `ByteLevel` inside a `Sequence`.
        for byte_level in find_components(pre_tokenizer, "ByteLevel"):
            byte_level["add_prefix_space"] = True


def _apply_sentencepiece_prefix_space(expected: Pipeline, context: LoadContext) -> None:
    """If `add_prefix_space` is set, 4.x converts the SentencePiece model of Llama or T5 again."""
    add_prefix_space = context.settings.get("add_prefix_space")
    if add_prefix_space is None or context.family not in ("Llama", "T5"):
        return
    normalizer, decoder = expected.get("normalizer"), expected.get("decoder")
    metaspaces = find_components(expected.get("pre_tokenizer"), "Metaspace")
    replacements = [member["content"] for member in find_components(normalizer, "Replace")]
    has_prefix_space = bool(find_components(normalizer, "Prepend")) or any(
        metaspace["prepend_scheme"] != "never" for metaspace in metaspaces
    )
    if has_prefix_space == bool(add_prefix_space) or not (metaspaces or "▁" in replacements):
        return

    prepend_scheme = "always" if context.settings.get("legacy", True) else "first"
    for metaspace in metaspaces + find_components(decoder, "Metaspace"):
        metaspace["prepend_scheme"] = prepend_scheme if add_prefix_space else "never"
    if not metaspaces:  # In a legacy Llama file, the normalizer prepends the `▁`.
        prefix = [PREPEND_NORMALIZER] if add_prefix_space else []
        normalizers = prefix + _remove_components(normalizer, "Prepend")
        expected["normalizer"] = {"type": "Sequence", "normalizers": normalizers}
    if find_components(decoder, "Fuse"):  # Llama's decoder strips the prefix space.
        suffix = [_STRIP_DECODER] if add_prefix_space else []
        decoders = _remove_components(decoder, "Strip") + suffix
        expected["decoder"] = {"type": "Sequence", "decoders": decoders}


def _remove_components(state: JsonObject | None, type_name: str) -> list[JsonObject]:
    return [member for member in iter_components(state) if member["type"] != type_name]


def _apply_offset_settings(post_processor: JsonObject | None, context: LoadContext) -> None:
    """A class with a `trim_offsets` parameter writes both offset options to the post-processor."""
    if post_processor and context.has_parameter("trim_offsets"):
        for option, default in ("add_prefix_space", False), ("trim_offsets", True):
            if option in post_processor:
                post_processor[option] = bool(context.settings.get(option, default))
