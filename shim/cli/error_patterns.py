"""Matches an `ErrorPattern` against an error message or a traceback, however it was pasted."""

from __future__ import annotations

import re
from typing import NamedTuple

from shim.core.patch import ErrorPattern

# ANSI colours, the borders that rich draws, and the line prefixes of torchrun and pytest.
_DECORATION = re.compile(r"\x1b\[[\d;]*m|[\u2500-\u257f]|^\[(?:rank|default)\d+\]:|^E {3}", re.M)
# The function name of a frame, as Python, IPython and pytest print it.
_FRAME_FUNCTION = re.compile(r"\d[,:]?\s+in\s+(?:\w+\.)*(\w+)")
# Whitespace and quotes depend on how a message was wrapped, pasted or typed.
_INSIGNIFICANT_CHARACTERS = re.compile(r"[\s`'\"]")


class PatternMatch(NamedTuple):
    pattern: ErrorPattern
    # True if the pattern needs a certain function to raise the error, and the text has no frames.
    needs_traceback: bool


def remove_decoration(text: str) -> str:
    return _DECORATION.sub("", text)


def match_patterns(text: str, patterns: tuple[ErrorPattern, ...]) -> PatternMatch | None:
    """Return the most certain match of `patterns` among the chained errors in `text`."""
    matches = []
    for error_text in remove_decoration(text).split("Traceback (most recent call last)"):
        innermost_functions = _FRAME_FUNCTION.findall(error_text)[-2:]
        # A function of the user's program may have the same name as one of transformers.
        mentions_transformers = "transformers" in error_text or "tokenizer" in error_text.lower()
        normalized_text = _normalize_text(error_text)
        for pattern in patterns:
            if not _contains_message(error_text, normalized_text, pattern):
                continue
            is_raised_there = not set(pattern.raised_in).isdisjoint(innermost_functions)
            if not pattern.raised_in or (mentions_transformers and is_raised_there):
                matches.append(PatternMatch(pattern, needs_traceback=False))
            elif not innermost_functions:
                matches.append(PatternMatch(pattern, needs_traceback=True))
    return min(
        matches,
        key=lambda match: (match.needs_traceback, bool(match.pattern.only_if)),
        default=None,
    )


def _normalize_text(text: str) -> str:
    return _INSIGNIFICANT_CHARACTERS.sub("", text).lower()


def _contains_message(text: str, normalized_text: str, pattern: ErrorPattern) -> bool:
    message = re.sub(r"^\w+Error: ", "", pattern.message)
    fragments = re.split(r"\.\.\.(?!\.)", message)
    position = 0
    for fragment in fragments:
        position = normalized_text.find(_normalize_text(fragment), position)
        if position < 0:
            return False
    # A trailing identifier must match completely: `encode_plus` is not `encode_plus_boxes`.
    identifier = re.search(r"(\w+)'?$", fragments[-1])
    if identifier:
        wrappable_identifier = r"\s*".join(identifier[1])
        if not re.search(rf"{wrappable_identifier}(?!\.?\w)", text, re.IGNORECASE):
            return False
    single_line_text = " ".join(text.split())
    return not (pattern.exclude_regex and re.search(pattern.exclude_regex, single_line_text))
