"""`check --tokenizer`: compares a tokenizer without the shim, with it, and with its own file."""

from __future__ import annotations

import inspect
import os
import sys
import textwrap
from functools import partial
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Sequence

from shim.core.introspection import MODEL_MODULES, is_upstream_function, parse_major_minor
from shim.engine.manager import manager
from shim.patches import PATCHES
from shim.patches.common.post_processors import get_model_family
from shim.patches.releases.tokenizer_file.vocabulary_files import UNSUPPORTED_FAMILIES
from shim.recording.call_sites import REMOTE_CODE_PREFIX

from .file_reference import build_reference, find_tokenizer_file, read_tokenizer_config
from .progress import show_progress
from .tokenizer_sample import (
    Texts,
    build_sample_texts,
    collect_backend_outputs,
    collect_outputs,
    find_common_error,
    get_result_or_error,
    is_slow_remote_code,
    load_tokenizer,
)

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject, Tokenizer

Outputs = Dict[str, object]  # The outputs for one text, by the names in `_OUTPUT_NAMES`.
OutputsBySource = Dict[str, List[Outputs]]

# The names of the sources and of the outputs are part of the JSON output.
_UNPATCHED, _PATCHED, _FILE = "without the shim", "with the shim", "tokenizer.json"
_OUTPUT_NAMES = "ids", "type ids", "offsets", "decoded text"

_MAX_ERROR_LENGTH = 300
_RECORD_HINT = (
    "To compare two transformers versions, add --record FILE on one and --verify FILE on the other."
)
_NO_FILE_MESSAGE = f"It has no tokenizer.json, so there is no file to compare with. {_RECORD_HINT}"
_UNUSED_FILE_MESSAGE = (
    "Its class is a slow tokenizer from remote code, which does not use tokenizer.json, so there "
    f"is no file to compare with. {_RECORD_HINT}"
)
_UNSUPPORTED_MESSAGE = (
    "Without tokenizer.json, 5.x can return other ids than 4.x for this class, and the shim does "
    "not fix that. Load it on 4.x, call save_pretrained, and use the saved directory."
)


class TokenizerCheckResult(NamedTuple):
    """The field names are the keys of the JSON output. The last three hold a `_Difference`."""

    tokenizer: str
    ok: bool
    message: str
    patches: list[str]  # The fixes that acted during loading.
    text: str | Texts | None = None
    ids: dict[str, object] | None = None
    aspect: str | None = None


class _Difference(NamedTuple):
    """The first sample text for which two sources differ."""

    text: str | Texts
    values: dict[str, object]  # The value of the differing output, for each source.
    output_name: str


def check_tokenizer(
    name_or_path: str, trust_remote_code: bool, version: str
) -> TokenizerCheckResult:
    if name_or_path.startswith((".", os.sep)) and not os.path.exists(name_or_path):
        return TokenizerCheckResult(name_or_path, False, "There is no such directory.", [])
    load = partial(load_tokenizer, name_or_path, trust_remote_code)
    with show_progress("Loading the tokenizer without the shim"), manager.disable_temporarily():
        unpatched = get_result_or_error(load)
    _unload_remote_code()
    previous_counts = _count_fix_calls()
    with show_progress("Loading the tokenizer with the shim"):
        tokenizer = get_result_or_error(load)
    fixes = [name for name, count in _count_fix_calls().items() if count > previous_counts[name]]

    tokenizer_path = find_tokenizer_file(name_or_path, _FILE)
    config = read_tokenizer_config(name_or_path)
    ignores_file = not isinstance(tokenizer, str) and is_slow_remote_code(tokenizer)
    is_unsupported = (
        not tokenizer_path
        and not ignores_file
        and _requires_tokenizer_json(tokenizer, config, version)
    )
    if isinstance(tokenizer, str):
        message = _describe_load_error(tokenizer, is_unsupported)
        return TokenizerCheckResult(name_or_path, False, message, [])
    if not _has_vocabulary(tokenizer):
        message = (
            f"It has no vocabulary file, so transformers loads a stub of {len(tokenizer)} tokens, "
            "which cannot encode any word."
        )
        return TokenizerCheckResult(name_or_path, False, message, [])

    texts = build_sample_texts(tokenizer)
    outputs: OutputsBySource = {}
    reasons: list[str] = []
    with show_progress(f"Comparing the results for {len(texts)} texts"):
        if not isinstance(unpatched, str):
            with manager.disable_temporarily():
                outputs[_UNPATCHED] = [_collect_checked_outputs(unpatched, text) for text in texts]
        outputs[_PATCHED] = [_collect_checked_outputs(tokenizer, text) for text in texts]
        if tokenizer_path and not ignores_file:
            reference, reasons = build_reference(tokenizer, tokenizer_path, config)
            file_outputs = (collect_backend_outputs(reference, text) for text in texts)
            outputs[_FILE] = [_select_comparable(output, tokenizer) for output in file_outputs]

    error = find_common_error(outputs[_PATCHED])
    if error:
        error = textwrap.shorten(error, _MAX_ERROR_LENGTH)
        message = f"It cannot encode any sample text, even with the shim: {error}"
        return TokenizerCheckResult(name_or_path, False, message, fixes)

    patch_difference = _find_first_difference(texts, outputs, _UNPATCHED)
    file_difference = _find_first_difference(texts, outputs, _FILE)
    lines = [_describe_patch_effect(unpatched, patch_difference, fixes, len(texts))]
    if _FILE in outputs:
        lines += _describe_file_comparison(file_difference, reasons)
    elif tokenizer_path:
        lines.append(_UNUSED_FILE_MESSAGE)
    else:
        lines += [_NO_FILE_MESSAGE, _UNSUPPORTED_MESSAGE] if is_unsupported else [_NO_FILE_MESSAGE]
    is_ok = not file_difference and not is_unsupported
    difference = file_difference or patch_difference or (None, None, None)
    return TokenizerCheckResult(name_or_path, is_ok, "\n".join(lines), fixes, *difference)


def format_result(result: TokenizerCheckResult, version: str) -> str:
    lines = [result.message]
    if result.ids:
        lines.append(
            f"The first text with a difference in its {result.aspect}: {result.text!r:.200}"
        )
        lines += [f"    {source + ':':18} {value!r:.200}" for source, value in result.ids.items()]
    summary = f"{'PASS' if result.ok else 'FAIL'}: {result.tokenizer} on transformers {version}"
    if result.ok and result.patches:
        summary += f", with the shim ({', '.join(result.patches)})"
    return "\n".join([*lines, "", f"{summary}."])


def _unload_remote_code() -> None:
    """Make the next load import remote code again, because the shim changes what it imports."""
    for module_name in [name for name in sys.modules if name.startswith(REMOTE_CODE_PREFIX)]:
        del sys.modules[module_name]


def _collect_checked_outputs(tokenizer: Tokenizer, texts: Texts) -> Outputs:
    # The LayoutLM family requires words, whose results the file's backend would not reproduce.
    if tokenizer.is_fast and hasattr(tokenizer, "pad_token_label"):
        return collect_backend_outputs(tokenizer.backend_tokenizer, texts)
    return collect_outputs(tokenizer, texts)


def _count_fix_calls() -> dict[str, int]:
    fix_names = {patch.name for patch in PATCHES if not patch.is_fast_path}
    return {
        status.name: status.calls for status in manager.get_status() if status.name in fix_names
    }


def _requires_tokenizer_json(tokenizer: Tokenizer | str, config: JsonObject, version: str) -> bool:
    """Return whether this class may load its vocabulary files wrongly, even with the shim."""
    family = get_model_family(config.get("tokenizer_class") or type(tokenizer).__name__)
    return parse_major_minor(version) >= (5,) and family in UNSUPPORTED_FAMILIES


def _has_vocabulary(tokenizer: Tokenizer) -> bool:
    """Without a vocabulary file, 5.x loads only special tokens and at most one other token."""
    added_tokens = {*tokenizer.all_special_tokens, *tokenizer.get_added_vocab()}
    return len(tokenizer.get_vocab().keys() - added_tokens) > 1


def _select_comparable(file_outputs: Outputs, tokenizer: Tokenizer) -> Outputs:
    """Return those outputs of the reference that `tokenizer` is expected to reproduce."""
    if not tokenizer.is_fast:
        return {"ids": file_outputs["ids"]}
    # Some of upstream's classes post-process the decoded text.
    methods = map(inspect.unwrap, (type(tokenizer).decode, type(tokenizer)._decode))
    has_model_decode = any(is_upstream_function(method, MODEL_MODULES) for method in methods)
    if has_model_decode or "decode" in getattr(tokenizer.backend_tokenizer, "__dict__", {}):
        return {name: value for name, value in file_outputs.items() if name != "decoded text"}
    return file_outputs


def _find_first_difference(
    texts: Sequence[Texts], outputs: OutputsBySource, source: str
) -> _Difference | None:
    """Compare `source` with the patched tokenizer. A difference in the ids takes precedence."""
    if source not in outputs:
        return None
    for name in _OUTPUT_NAMES:
        for index, (expected, actual) in enumerate(zip(outputs[source], outputs[_PATCHED])):
            if name in expected and name in actual and expected[name] != actual[name]:
                values = {label: results[index].get(name) for label, results in outputs.items()}
                is_pair = len(texts[index]) > 1
                return _Difference(texts[index] if is_pair else texts[index][0], values, name)
    return None


def _describe_load_error(error: str, is_unsupported: bool) -> str:
    lines = [f"It fails to load, even with the shim: {textwrap.shorten(error, _MAX_ERROR_LENGTH)}"]
    if "trust_remote_code" in error:
        lines.append("Pass --trust-remote-code to run the code that comes with it.")
    if is_unsupported:
        lines.append(_UNSUPPORTED_MESSAGE)
    return "\n".join(lines)


def _describe_patch_effect(
    unpatched: Tokenizer | str, difference: _Difference | None, fixes: Sequence[str], count: int
) -> str:
    """Describe what the shim changes. `unpatched` is an error message if loading failed."""
    fixed_by = f" Fixed by: {', '.join(fixes)}." if fixes else ""
    if isinstance(unpatched, str):
        error = textwrap.shorten(unpatched, _MAX_ERROR_LENGTH)
        return f"It loads only with the shim.{fixed_by} The error without the shim: {error}"
    if difference:
        return f"Without the shim, it returns different {difference.output_name}.{fixed_by}"
    message = f"The results for {count} sample texts are the same without and with the shim."
    return f"{message} Other settings or inputs may differ.{fixed_by}" if fixes else message


def _describe_file_comparison(difference: _Difference | None, reasons: Sequence[str]) -> list[str]:
    if difference:
        return [f"It differs from {_FILE} in its {difference.output_name}, for no known reason."]
    if not reasons:
        return [f"It matches {_FILE}."]
    return [f"It matches {_FILE}, except that:", *(f"    {reason}" for reason in reasons)]
