"""Saves the vocabulary files and the flags, which a 4.x subclass reads and 5.x does not write."""

from __future__ import annotations

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.patch import Target
from shim.core.targets import FAST_MODULE_V5
from shim.patches.common.tokenizer_config import add_flag_entries
from shim.patches.releases._legacy_subclass import find_override, get_slow_class, has_v4_constructor


def _intercept_save(call: Call) -> HookWrapper | None:
    is_affected = has_v4_constructor(type(call.args[0]))
    return HookWrapper(_save_v4_files, is_counted=True) if is_affected else None


def _save_v4_files(call_next: CallNext, call: Call) -> object:
    tokenizer, saved_paths = call.args[0], call_next(call)
    add_flag_entries(saved_paths, tokenizer)
    if call.get("legacy_format") is False or not _can_save_vocabulary(call):
        return saved_paths
    directory, prefix = str(call.get("save_directory")), call.get("filename_prefix")
    return (*saved_paths, *tokenizer.save_vocabulary(directory, filename_prefix=prefix))


def _can_save_vocabulary(call: Call) -> bool:
    tokenizer = call.args[0]
    has_method = find_override(type(tokenizer), ("save_vocabulary",)) is not None
    has_slow_class = get_slow_class(type(tokenizer)) is not None
    return has_method and has_slow_class and bool(tokenizer.can_save_slow_tokenizer)


TARGETS = (Target(FAST_MODULE_V5, "TokenizersBackend._save_pretrained", _intercept_save),)
