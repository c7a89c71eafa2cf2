"""Detects bugs of the `tokenizers` library, which no patch can fix."""

from __future__ import annotations

from shim.core.introspection import parse_major_minor

from . import samples

_TOKEN_COUNT = 100


def find_library_bugs() -> list[str]:
    """Return a description of each bug that the installed `tokenizers` has."""
    import tokenizers

    # transformers 4.21 requires at least 0.11, and tokenizers 1.0 has no `enable_truncation`.
    if not (0, 11) <= parse_major_minor(tokenizers.__version__) < (1, 0):
        return []
    covered_count = _count_tokens_in_overflow_windows()
    if covered_count == _TOKEN_COUNT:
        return []
    return [
        f"tokenizers {tokenizers.__version__} loses text with return_overflowing_tokens: its "
        f"windows covered {covered_count} of {_TOKEN_COUNT} tokens. No patch fixes this. Install "
        "another version of tokenizers, such as 0.23.3."
    ]


def _count_tokens_in_overflow_windows() -> int:
    backend = samples.make_word_level_backend()
    backend.enable_truncation(8, stride=2)
    encoding = backend.encode("a " * _TOKEN_COUNT)
    windows = encoding, *encoding.overflowing
    return len({offset for window in windows for offset in window.offsets})
