"""Describes the first difference between a recorded result and the current one."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from .record_file import Example
from .serializer import ARRAY_ITEMS, ARRAY_TYPE

# The number of list items and of characters shown on each side of the first difference.
_CONTEXT_ITEMS = 4
_CONTEXT_CHARACTERS = 40
# The empty key stands for a result that is not a dict.
_KEYS_WITH_TOKEN_IDS = ("", "input_ids", "labels", "decoder_input_ids")
_ABSENT = "(absent)"
# An escaped backslash is matched too, so that its second character cannot start an escape.
_JSON_ESCAPES = re.compile(r"\\\\|(?P<unicode>(?:\\u[0-9a-f]{4})+)")


class _Difference(NamedTuple):
    key: str
    indices: tuple[int, ...]
    # The innermost sequences or scalars that differ.
    recorded: object
    current: object


def format_arguments(example: Example) -> str:
    """Return the call's JSON arguments, with printable non-ASCII characters unescaped."""

    def unescape_characters(match: re.Match[str]) -> str:
        characters: str = json.loads(f'"{match[0]}"')
        return characters if match["unicode"] and characters.isprintable() else match[0]

    return _JSON_ESCAPES.sub(unescape_characters, example.arguments)


def describe_call_difference(recorded: Example, current: Example) -> list[str]:
    difference = _find_first_difference(recorded.value, current.value)
    subscripts = "".join(f"[{index}]" for index in difference.indices)
    return [
        f"first difference: {difference.key or 'result'}{subscripts}",
        f"  recorded: {_format_excerpt(difference.recorded, difference, recorded.tokens)}",
        f"  now:      {_format_excerpt(difference.current, difference, current.tokens)}",
    ]


def describe_load_difference(recorded: Example, current: Example) -> list[str]:
    lines = []
    for name, recorded_value in recorded.value.items():
        current_value = current.value[name]
        if recorded_value == current_value:
            continue
        if name == "all_special_ids":  # This list can have hundreds of items.
            removed_ids = sorted(set(recorded_value) - set(current_value))
            added_ids = sorted(set(current_value) - set(recorded_value))
            lines.append(f"{name}: only recorded {removed_ids!r:.200}, only now {added_ids!r:.200}")
        else:
            lines.append(f"{name}: recorded {recorded_value!r}, now {current_value!r}")
    return lines


def _find_first_difference(
    recorded: object, current: object, key: str = "", indices: tuple[int, ...] = ()
) -> _Difference:
    if _get_array_type(recorded) != _get_array_type(current):
        return _Difference(key, (), _describe_type(recorded), _describe_type(current))

    if isinstance(recorded, dict) and isinstance(current, dict):
        if ARRAY_TYPE in recorded:
            return _find_first_difference(recorded[ARRAY_ITEMS], current[ARRAY_ITEMS], key, indices)
        # Most other fields are derived from `input_ids`, so a difference there is shown first.
        for name in sorted({*recorded, *current}, key=lambda name: (name != "input_ids", name)):
            fields = recorded.get(name, _ABSENT), current.get(name, _ABSENT)
            if not _is_identical(*fields):
                return _find_first_difference(*fields, name)

    if isinstance(recorded, (list, str)) and isinstance(current, type(recorded)):
        for index, items in enumerate(zip(recorded, current)):
            if not _is_identical(*items):
                if all(isinstance(item, (list, dict)) for item in items):
                    return _find_first_difference(*items, key, (*indices, index))
                return _Difference(key, (*indices, index), recorded, current)
        return _Difference(key, (*indices, min(len(recorded), len(current))), recorded, current)

    if isinstance(recorded, dict) or isinstance(current, dict):
        return _Difference(key, indices, _describe_type(recorded), _describe_type(current))
    return _Difference(key, indices, recorded, current)


def _is_identical(recorded: object, current: object) -> bool:
    """Compare by `repr`, which distinguishes 1 from 1.0 and treats NaN as equal to NaN."""
    return repr(recorded) == repr(current)


def _get_array_type(value: object) -> str | None:
    return value.get(ARRAY_TYPE) if isinstance(value, dict) else None


def _describe_type(value: object) -> str:
    if isinstance(value, dict):
        return _get_array_type(value) or f"dict of {', '.join(value)}"
    return value if isinstance(value, str) else type(value).__name__


def _format_excerpt(value: object, difference: _Difference, tokens: dict[str, str | None]) -> str:
    if isinstance(value, str) and not difference.indices:
        return value[:200]
    if not isinstance(value, (list, str)):
        return f"{value!r:.200}"

    context = _CONTEXT_ITEMS if isinstance(value, list) else _CONTEXT_CHARACTERS
    start = max(difference.indices[-1] - context, 0) if difference.indices else 0
    end = start + 2 * context + 1
    excerpt = value[start:end]
    prefix = "... " if start else ""
    suffix = " ..." if end < len(value) else ""
    text = f"{prefix}{excerpt!r:.300}{suffix}"

    is_list_of_integers = bool(excerpt) and all(type(item) is int for item in excerpt)
    if is_list_of_integers and tokens and difference.key in _KEYS_WITH_TOKEN_IDS:
        return f"{[tokens.get(str(token_id)) or token_id for token_id in excerpt]} = {text}"
    return text
