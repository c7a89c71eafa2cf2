"""4.x fails to load a directory that a newer version saved, or loads it without some settings.

Not fixed upstream. The patch translates the settings that the installed version would misread, and
passes them as keyword arguments. It writes no files.
"""

from __future__ import annotations

import json
from functools import partial
from importlib import import_module
from logging import LogRecord
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from shim.core.call import Call, CallNext, HookWrapper, Kwargs
from shim.core.counters import RAISES, WRONG_RESULT, increment_counter
from shim.core.patch import ErrorPattern, Patch, Target, get_issue_url
from shim.core.targets import FAST_MODULE_V4, target_tokenizer
from shim.patches.common.backend import build_backend, skip_next_deepcopy
from shim.patches.common.post_processors import (
    BOS_EOS_FLAGS,
    get_default_flags,
    get_model_family,
    get_template,
)
from shim.patches.releases._file_format import FILE_FORMAT_TARGET
from shim.patches.releases._load_context import (
    AUTO_MODULE,
    FROM_PRETRAINED_TARGET,
    GENERIC_CLASS_V4,
    LoadContext,
    get_load_context,
    read_json,
)

from . import newer_config
from .older_format import convert_to_older_format

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer, JsonObject, Tokenizer

# Classes that later 4.x versions added, and whose tokenizers `tokenizer.json` fully describes.
_LATER_V4_FAMILIES = "Cohere", "Gemma", "Qwen2"
_V5_CONFIG_KEYS = "backend", "is_local", "local_files_only", "model_specific_special_tokens"


class _Capabilities(NamedTuple):
    """What the installed version supports, in the order in which upstream added it."""

    has_multiple_templates: bool = False
    keeps_spaces_by_default: bool = False  # `clean_up_tokenization_spaces` defaults to False.
    has_extra_special_tokens: bool = False  # Such a version also reads `chat_template.jinja`.
    reads_named_templates: bool = False


def _is_missing_class(config: JsonObject) -> bool:
    """Return whether `config` names an upstream class that the installed version lacks."""
    class_name = config.get("tokenizer_class")
    is_newer = (
        config.get("backend") == "tokenizers" or get_model_family(class_name) in _LATER_V4_FAMILIES
    )
    if not is_newer or not class_name or "auto_map" in config:
        return False
    find_class = import_module(AUTO_MODULE).tokenizer_class_from_name
    return not (find_class(class_name) or find_class(f"{class_name}Fast"))


def _substitute_missing_class(call_next: CallNext, call: Call) -> JsonObject:
    """Make `AutoTokenizer` use the generic class, which needs only `tokenizer.json`."""
    config: JsonObject = call_next(call)
    return {**config, "tokenizer_class": GENERIC_CLASS_V4} if _is_missing_class(config) else config


def _load_tokenizer(capabilities: _Capabilities, call_next: CallNext, call: Call) -> Tokenizer:
    context = get_load_context(call)
    is_fast = hasattr(context.tokenizer_class, "backend_tokenizer")
    path = context.files.get("tokenizer_file") if is_fast else None
    converted_json = convert_to_older_format(path) if path else None
    v5_json = (converted_json or read_json(path)) if context.is_saved_by_v5 else None
    is_generic = context.tokenizer_class.__name__ == GENERIC_CLASS_V4
    is_substitute = is_generic and _is_missing_class(context.config)

    kwargs = newer_config.translate_special_tokens(context, capabilities.has_extra_special_tokens)
    if "backend" in context.config and not capabilities.keeps_spaces_by_default:
        kwargs.update(newer_config.omit_configured(context, clean_up_tokenization_spaces=False))
    if v5_json:
        kwargs.update(newer_config.derive_settings(context, v5_json))
    if is_substitute or (v5_json and newer_config.is_distilbert(context)):
        input_names = ["input_ids", "attention_mask"]
        kwargs.update(newer_config.omit_configured(context, model_input_names=input_names))
    kwargs.update(_read_chat_templates(capabilities, context))
    if converted_json:
        # This is the class that upstream loads the file with, which fastokens replaces.
        backend = import_module(FAST_MODULE_V4).TokenizerFast.from_str(json.dumps(converted_json))
        kwargs["tokenizer_object"] = skip_next_deepcopy(backend)
    kwargs = {name: value for name, value in kwargs.items() if name not in context.kwargs}

    if is_substitute:
        tokenizer = _load_without_class_warning(call_next, call.replace(**kwargs))
    else:
        tokenizer = call_next(call.replace(**kwargs))
    is_restored = v5_json and _restore_post_processor(tokenizer, v5_json, context)
    if kwargs or is_restored:
        for key in _V5_CONFIG_KEYS:  # A directory that this tokenizer saves has the 4.x format.
            tokenizer.init_kwargs.pop(key, None)
        has_token_list = isinstance(context.config.get("extra_special_tokens"), list)
        is_list_rejected = has_token_list and capabilities.has_extra_special_tokens
        would_raise = converted_json or is_substitute or is_list_rejected
        increment_counter(PATCH.name, RAISES if would_raise else WRONG_RESULT)
    return tokenizer


def _load_without_class_warning(call_next: CallNext, call: Call) -> Tokenizer:
    """Suppress upstream's warning that the generic class is not the class in the config."""

    def is_other_message(record: LogRecord) -> bool:
        return "is not the same type as the class" not in str(record.msg)

    call.module.logger.addFilter(is_other_message)
    try:
        return call_next(call)
    finally:
        call.module.logger.removeFilter(is_other_message)


def _restore_post_processor(
    tokenizer: FastTokenizer, tokenizer_json: JsonObject, context: LoadContext
) -> bool:
    """Replace the post-processor that some 4.x classes build from their default flags."""
    is_requested = any(name in context.settings for name in BOS_EOS_FLAGS) or any(
        name in context.kwargs for name in ("bos_token", "eos_token")
    )
    state = tokenizer_json.get("post_processor")
    if is_requested or not state or not get_default_flags(context.family):
        return False
    post_processor = build_backend(post_processor=state).post_processor
    if get_template(post_processor) == get_template(tokenizer._tokenizer.post_processor):
        return False
    tokenizer._tokenizer.post_processor = post_processor
    return True


def _read_chat_templates(capabilities: _Capabilities, context: LoadContext) -> Kwargs:
    """Read the template files: the default one exists since 4.47, and named ones since 4.52."""
    is_newer = "backend" in context.config or "extra_special_tokens" in context.config
    # A template in the config takes precedence: an older version saved it after the files.
    if capabilities.reads_named_templates or not is_newer or "chat_template" in context.settings:
        return {}
    directory = Path(str(context.files["tokenizer_config_file"])).parent
    paths = {
        path.stem: path for path in sorted(directory.glob("additional_chat_templates/*.jinja"))
    }
    if capabilities.has_extra_special_tokens and not paths:
        return {}
    default_path = context.find_sibling_file("chat_template.jinja")
    if default_path:
        paths = {"default": default_path, **paths}
    templates = {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
    if templates.keys() - {"default"} and capabilities.has_multiple_templates:
        return {"chat_template": templates}
    return {"chat_template": templates["default"]} if "default" in templates else {}


def _needs_reload(tokenizer: Tokenizer) -> bool:
    """Return whether the tokenizer's config has entries that only a newer version writes."""
    init_kwargs = vars(tokenizer).get("init_kwargs", ())
    has_extra_special_tokens = hasattr(type(tokenizer), "_set_model_specific_special_tokens")
    return "backend" in init_kwargs or (
        "extra_special_tokens" in init_kwargs and not has_extra_special_tokens
    )


def _target_load(
    capabilities: _Capabilities,
    min_version: str | None = None,
    max_version_exclusive: str | None = None,
) -> Target:
    wrapper = HookWrapper(partial(_load_tokenizer, capabilities))
    return target_tokenizer(
        "_from_pretrained",
        lambda call: wrapper,
        "resolved_vocab_files",
        min_version=min_version,
        max_version_exclusive=max_version_exclusive,
    )


_V4_39 = _Capabilities(has_multiple_templates=True)
_V4_45 = _V4_39._replace(keeps_spaces_by_default=True)
_V4_47 = _V4_45._replace(has_extra_special_tokens=True)
_V4_52 = _V4_47._replace(reads_named_templates=True)

PATCH = Patch(
    name="newer-files",
    summary="a directory saved by a newer version loads with the same token ids, special tokens "
    "and chat template",
    targets=(
        FROM_PRETRAINED_TARGET,
        FILE_FORMAT_TARGET,
        _target_load(_Capabilities(), max_version_exclusive="4.39.0"),
        _target_load(_V4_39, min_version="4.39.0", max_version_exclusive="4.45.0"),
        _target_load(_V4_45, min_version="4.45.0", max_version_exclusive="4.47.0"),
        _target_load(_V4_47, min_version="4.47.0", max_version_exclusive="4.52.0"),
        _target_load(_V4_52, min_version="4.52.0"),
        Target(
            AUTO_MODULE, "get_tokenizer_config", lambda call: HookWrapper(_substitute_missing_class)
        ),
    ),
    reproducer="tokenizer.save_pretrained(directory); "
    'Path(directory, "tokenizer_config.json").write_text('
    """'{"backend": "tokenizers", "tokenizer_class": "TokenizersBackend"}'); """
    'AutoTokenizer.from_pretrained(directory).tokenize("a b")',
    expected=["a", "b"],
    min_version="4.34.0",
    fixed_in="5.0.0",
    error_patterns=(
        ErrorPattern("Tokenizer class TokenizersBackend does not exist"),
        ErrorPattern(
            "'list' object has no attribute 'keys'",
            raised_in=("_set_model_specific_special_tokens",),
        ),
        ErrorPattern(
            "data did not match any variant of untagged enum",
            only_if="the file is valid, and a newer 0.x version of `tokenizers` saved it",
        ),
    ),
    changed_results="Special tokens and chat templates were missing or replaced by defaults, and "
    "BOS was added for tokenizers that were saved without it. They now match the version that "
    "saved the directory.",
    upstream_issue=get_issue_url(47553),
    needs_reload=_needs_reload,
)
