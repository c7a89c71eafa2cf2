"""Builds the backend that `check --tokenizer` compares a loaded tokenizer with.

The reference starts as `tokenizer.json`. Where the loaded tokenizer differs from it for a known
reason, that reason is verified and the reference adopts the loaded component. The reasons are
verified against the tokenizer and its config, and not by running the loading patches again, so
that the comparison can detect a mistake in those patches.
"""

from __future__ import annotations

import json
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from shim.patches.common.backend import (
    CUSTOMIZABLE_COMPONENTS,
    build_backend,
    find_custom_components,
    get_backend,
)
from shim.patches.common.post_processors import (
    FIRST_TEXT_ID,
    SECOND_TEXT_ID,
    PostProcessorTemplate,
    get_default_flags,
    get_model_family,
    get_template,
)
from shim.patches.releases._components import (
    find_components,
    is_whitespace_component,
    iter_components,
)
from shim.patches.releases._load_context import read_json
from shim.patches.releases.newer_files.older_format import convert_to_older_format
from shim.patches.releases.tokenizer_file.comparison import get_pipeline

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, JsonObject, Tokenizer
    from shim.patches.releases.tokenizer_file.comparison import Pipeline

# Maps an option of a component to the tokenizer setting that overrides it.
_OPTION_SETTINGS = {
    "lowercase": "do_lower_case",
    "strip_accents": "strip_accents",
    "handle_chinese_chars": "tokenize_chinese_chars",
    "add_prefix_space": "add_prefix_space",
    "trim_offsets": "trim_offsets",
}


class Reference(NamedTuple):
    backend: Backend
    reasons: list[str]  # Why `backend` differs from `tokenizer.json`.


def find_tokenizer_file(name_or_path: str, file_name: str) -> str | None:
    """Return the local path of a file in a directory or a Hub repository, if the file exists."""
    try:
        return str(import_module("transformers.utils").cached_file(name_or_path, file_name))
    except (OSError, AttributeError):  # Before 4.22, there is no `cached_file`.
        path = Path(name_or_path, file_name)
        return str(path) if path.is_file() else None


def read_tokenizer_config(name_or_path: str) -> JsonObject:
    return read_json(find_tokenizer_file(name_or_path, "tokenizer_config.json")) or {}


def build_reference(tokenizer: Tokenizer, tokenizer_path: str, config: JsonObject) -> Reference:
    """Build the reference for `tokenizer` from its `tokenizer.json` and its config."""
    reference, loaded = _load_backend(tokenizer_path), get_backend(tokenizer)
    reasons = []
    if loaded is not None:
        reasons += _adopt_custom_components(reference, loaded)
        reasons += _adopt_whitespace_handling(reference, loaded, tokenizer)
        reasons += _adopt_overridden_options(reference, loaded, tokenizer)
        reasons += _adopt_post_processor(reference, loaded, tokenizer, config)
    reasons += _adopt_added_tokens(reference, tokenizer, config)
    return Reference(reference, reasons)


def _load_backend(tokenizer_path: str) -> Backend:
    converted = convert_to_older_format(tokenizer_path)
    if converted:  # The installed `tokenizers` cannot parse the original file.
        return build_backend().from_str(json.dumps(converted))
    return build_backend().from_file(tokenizer_path)


def _copy_components(reference: Backend, loaded: Backend, *names: str) -> None:
    for name in names:
        if getattr(loaded, name) is not None or getattr(reference, name) is not None:
            setattr(reference, name, getattr(loaded, name))
    reference.add_tokens([])  # This normalizes the existing added tokens again.


def _adopt_custom_components(reference: Backend, loaded: Backend) -> list[str]:
    custom_names = find_custom_components(loaded)
    if not custom_names:
        return []
    _copy_components(reference, loaded, *custom_names)
    return ["its class has a component that is written in Python"]


def _adopt_whitespace_handling(
    reference: Backend, loaded: Backend, tokenizer: Tokenizer
) -> list[str]:
    """Accept a SentencePiece pipeline that differs only in components that handle spaces."""
    saved, actual = get_pipeline(reference), get_pipeline(loaded)
    if find_custom_components(loaded) or "▁" not in str(saved):
        return []
    if all(actual[name] == saved[name] for name in CUSTOMIZABLE_COMPONENTS):
        return []
    if _get_non_whitespace_components(actual) != _get_non_whitespace_components(saved):
        return []

    splits_on_whitespace = find_components(actual["pre_tokenizer"], "WhitespaceSplit")
    if splits_on_whitespace and find_components(saved["pre_tokenizer"], "Metaspace"):
        reason = "5.x drops extra whitespace, as SentencePiece does"
    elif tokenizer.init_kwargs.get("add_prefix_space") is not None:
        reason = "the config sets add_prefix_space"
    else:
        return []
    _copy_components(reference, loaded, *CUSTOMIZABLE_COMPONENTS)
    return [reason]


def _get_non_whitespace_components(pipeline: Pipeline) -> list[JsonObject]:
    return [
        component
        for name in ("normalizer", "pre_tokenizer")
        for component in iter_components(pipeline[name])
        if not is_whitespace_component(component)
    ]


def _adopt_overridden_options(
    reference: Backend, loaded: Backend, tokenizer: Tokenizer
) -> list[str]:
    """Accept each component whose differing options all equal a setting of `tokenizer`."""
    settings = {**vars(tokenizer), **tokenizer.init_kwargs}
    overrides = {
        option: settings[setting]
        for option, setting in _OPTION_SETTINGS.items()
        if setting in settings
    }
    saved_pipeline, applied_settings = get_pipeline(reference), []
    for name, actual in get_pipeline(loaded).items():
        saved = saved_pipeline.get(name)
        if not actual or not saved or actual["type"] != saved["type"]:
            continue
        changes = {option: value for option, value in actual.items() if value != saved.get(option)}
        if changes and all(change in overrides.items() for change in changes.items()):
            _copy_components(reference, loaded, name)
            applied_settings += [_OPTION_SETTINGS[option] for option in changes]
    return [f"the config or the class sets {name}" for name in dict.fromkeys(applied_settings)]


def _adopt_post_processor(
    reference: Backend, loaded: Backend, tokenizer: Tokenizer, config: JsonObject
) -> list[str]:
    template = get_template(loaded.post_processor)
    if template == get_template(reference.post_processor):
        return []
    if hasattr(tokenizer, "set_src_lang_special_tokens"):
        reason = "its class adds the language code"
    elif hasattr(tokenizer, "question_token_id"):
        reason = "its class adds the question token"
    elif _is_determined_by_flags(template, tokenizer, config):
        reason = "add_bos_token and add_eos_token, or their defaults, determine BOS and EOS"
    else:
        return []
    _copy_components(reference, loaded, "post_processor")
    return [reason]


def _is_determined_by_flags(
    template: PostProcessorTemplate, tokenizer: Tokenizer, config: JsonObject
) -> bool:
    """Return whether `template` is the one that 4.x builds from the BOS and EOS flags."""
    class_names = config.get("tokenizer_class"), *(cls.__name__ for cls in type(tokenizer).__mro__)
    candidates = (get_default_flags(get_model_family(name)) for name in class_names)
    defaults = next(filter(None, candidates), None)
    if defaults is None:
        return False
    prefix = [tokenizer.bos_token_id] if config.get("add_bos_token", defaults.bos) else []
    suffix = [tokenizer.eos_token_id] if config.get("add_eos_token", defaults.eos) else []
    expected_ids = [*prefix, FIRST_TEXT_ID, *suffix, *prefix, SECOND_TEXT_ID, *suffix]
    return [token_id for token_id, _ in template.pair] == expected_ids


def _adopt_added_tokens(reference: Backend, tokenizer: Tokenizer, config: JsonObject) -> list[str]:
    """Accept the tokens that the config adds or redefines, and the class's special tokens."""
    if hasattr(reference, "get_added_tokens_decoder"):
        entries = (config.get("added_tokens_decoder") or {}).values()
        declared = {entry.get("content") for entry in entries}.union(tokenizer.all_special_tokens)
        # `repr` includes a token's options, such as `lstrip`.
        saved_reprs = set(map(repr, reference.get_added_tokens_decoder().values()))
        new_tokens = [
            token
            for _, token in sorted(tokenizer.added_tokens_decoder.items())
            if token.content in declared and repr(token) not in saved_reprs
        ]
        reference.add_tokens(new_tokens)
        is_changed = bool(new_tokens)
    else:  # Before 0.14, tokenizers cannot list the added tokens.
        is_changed = reference.add_special_tokens(list(tokenizer.all_special_tokens_extended)) > 0
    return ["the config or the class adds or redefines tokens"] if is_changed else []
