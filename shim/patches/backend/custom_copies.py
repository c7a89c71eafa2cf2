"""On every version, a tokenizer with a custom Python component cannot be deep-copied or saved.

`copy.deepcopy` raises, and `save_pretrained` raises after it has written some of the files. The
patch adds a `__deepcopy__` that shares the Python components. `tokenizer.json` cannot represent
them, so saving still raises upstream's error, but before any file is written.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from shim.core.call import Call, CallNext, HookWrapper
from shim.core.counters import RAISES, WRONG_RESULT, increment_counter
from shim.core.introspection import OverrideDetector
from shim.core.patch import ErrorPattern, NewMethod, Patch, get_issue_url
from shim.core.targets import target_fast_tokenizer, target_tokenizer
from shim.patches.common.backend import find_custom_components, get_backend

from ._copying import Memo, copy_backend, get_reduced_state, reconstruct_tokenizer, reduce_tokenizer
from .shared_settings.serialization import copy_persistent_settings

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer

_SAVE_METHODS = OverrideDetector("_save_pretrained", "save_vocabulary", "save_chat_templates")


def _deepcopy_tokenizer(tokenizer: FastTokenizer, memo: Memo) -> FastTokenizer:
    """Copy `tokenizer` as `copy.deepcopy` would, with a custom backend's copy already in `memo`."""
    reduce_value = reduce_tokenizer(tokenizer)
    backend = get_backend(get_reduced_state(reduce_value).get("_tokenizer"))
    if find_custom_components(backend) and id(backend) not in memo:
        memo[id(backend)] = backend_copy = copy_backend(backend)
        copy_persistent_settings(backend, backend_copy)
        increment_counter(PATCH.name, RAISES)
    return reconstruct_tokenizer(tokenizer, reduce_value, memo)


def _check_before_saving(call: Call) -> HookWrapper | None:
    tokenizer, save_directory = call.args[0], call.first_argument
    if not find_custom_components(get_backend(tokenizer)):
        return None
    # An override or another library's wrapper may replace the component, and then saving succeeds.
    if not call.wraps_upstream or not _SAVE_METHODS.has_no_overrides(tokenizer):
        return None
    is_path = isinstance(save_directory, (str, os.PathLike))
    return HookWrapper(_serialize_first) if is_path and not os.path.isfile(save_directory) else None


def _check_before_saving_v4(call: Call) -> HookWrapper | None:
    """With `legacy_format=True`, 4.x does not serialize the backend, so saving succeeds."""
    return None if call.get("legacy_format") else _check_before_saving(call)


def _serialize_first(call_next: CallNext, call: Call) -> object:
    increment_counter(PATCH.name, WRONG_RESULT)
    get_backend(call.args[0]).to_str()  # This raises the same error as writing `tokenizer.json`.
    return call_next(call)


PATCH = Patch(
    name="custom-copies",
    summary="a tokenizer with custom components can be deep-copied, and is never partly saved",
    targets=(
        *target_fast_tokenizer("__deepcopy__", NewMethod(_deepcopy_tokenizer, is_counted=False)),
        target_tokenizer("save_pretrained", _check_before_saving_v4, max_version_exclusive="5.0.0"),
        target_tokenizer("save_pretrained", _check_before_saving, min_version="5.0.0"),
    ),
    reproducer="tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom("
    'SplitOnDashes()); copy.deepcopy(tokenizer).tokenize("a-b")',
    expected=["a", "b"],
    error_patterns=(
        ErrorPattern("Custom ... cannot be serialized", raised_in=("_deepcopy_dict",)),
    ),
    upstream_issue=get_issue_url(581, "tokenizers"),
    uses_backend=True,
    fastokens_limit="it does not apply, because that backend ignores custom components",
)
