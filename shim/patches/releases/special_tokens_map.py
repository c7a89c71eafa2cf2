"""5.x does not parse the `additional_special_tokens` list in `special_tokens_map.json`.

A token that is saved as a dict raises `TypeError`, and the whole list is ignored if
`tokenizer_config.json` has one too. This is not fixed upstream. The patch parses both lists and
passes their union as a keyword argument, which gives the special tokens of 4.57.6.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Call
from shim.core.counters import RAISES, WRONG_RESULT
from shim.core.patch import ErrorPattern, Patch
from shim.core.targets import target_tokenizer

from ._legacy_subclass import ADDITIONAL_TOKENS, merge_tokens
from ._load_context import read_config, read_json

if TYPE_CHECKING:
    from shim.patches.common.types import AddedToken, JsonObject

_TOKEN_FIELDS = "content", "single_word", "lstrip", "rstrip", "normalized"


def _parse_token(entry: str | JsonObject) -> str | AddedToken:
    from tokenizers import AddedToken

    if not isinstance(entry, dict):
        return entry
    return AddedToken(
        **{name: entry[name] for name in _TOKEN_FIELDS if name in entry}, special=True
    )


def _merge_token_lists(call: Call) -> Call | None:
    files = call.first_argument
    config = read_config(files)
    # Both major versions ignore the file if the config lists the added tokens.
    if "added_tokens_decoder" in {**config, **call.kwargs} or call.kwargs.get(ADDITIONAL_TOKENS):
        return None
    map_entries = (read_json(files.get("special_tokens_map_file")) or {}).get(ADDITIONAL_TOKENS)
    config_entries = config.get(ADDITIONAL_TOKENS) or []
    if not isinstance(map_entries, list) or not isinstance(config_entries, list):
        return None
    has_dicts = any(isinstance(entry, dict) for entry in map_entries)
    is_ignored = config_entries and any(entry not in config_entries for entry in map_entries)
    if not has_dicts and not is_ignored:
        return None
    merged_tokens = merge_tokens(map(_parse_token, (*config_entries, *map_entries)))
    merged_call = call.replace(**{ADDITIONAL_TOKENS: merged_tokens})
    return merged_call.with_unpatched_outcome(WRONG_RESULT if config_entries else RAISES)


PATCH = Patch(
    name="special-tokens-map",
    summary="the additional_special_tokens in special_tokens_map.json are loaded, also as dicts",
    targets=(target_tokenizer("_from_pretrained", _merge_token_lists, "resolved_vocab_files"),),
    reproducer='Path(directory, "vocab.txt").write_text("[UNK]\\n[CLS]\\n[SEP]\\na"); '
    'Path(directory, "special_tokens_map.json").write_text('
    """'{"additional_special_tokens": [{"content": "<x>"}]}'); """
    'BertTokenizerFast.from_pretrained(directory).tokenize("a<x>")',
    expected=["a", "<x>"],
    min_version="5.0.0",
    is_regression=True,
    error_patterns=(
        ErrorPattern("Input must be a List[Union[str, AddedToken]]"),
        ErrorPattern("extra_special_tokens must be a list/tuple of str or AddedToken"),
    ),
    changed_results="If `tokenizer_config.json` also listed `additional_special_tokens`, the "
    "tokens that only `special_tokens_map.json` listed were not special. They are, as on 4.x.",
)
