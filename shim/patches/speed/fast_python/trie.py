"""Splits a text at its added tokens, without running Python code for each character."""

from __future__ import annotations

from itertools import compress, count
from types import ModuleType
from typing import Any, Callable, Dict, List, Protocol

# Maps each character to the next node. The key "" marks the end of a token.
Node = Dict[str, Any]

# Up to this many first characters, one substring search for each is faster than a scan of the text.
_MAX_SUBSTRING_SEARCHES = 16


class Trie(Protocol):
    data: Node

    def cut_text(self, text: str, offsets: list[int]) -> list[str]: ...


Split = Callable[[Trie, str], List[str]]


def create_split(wrapped: Split, module: ModuleType) -> Split:
    trie_class = module.Trie

    def split(self: Trie, text: str) -> list[str]:
        if type(self) is not trie_class or type(text) is not str:
            return wrapped(self, text)
        root = self.data
        if len(root) <= _MAX_SUBSTRING_SEARCHES:
            for first_character in root:
                if first_character in text:
                    break
            else:
                return [text] if text else []
        offsets = _find_token_offsets(root, text)
        return wrapped(self, text) if offsets is None else self.cut_text(text, offsets)

    return split


def _find_token_offsets(root: Node, text: str) -> list[int] | None:
    """Return 0, followed by the start and the end of each leftmost longest token in `text`.

    Return None if upstream might split elsewhere. When a token ends just before the character at
    which an earlier, partial match fails, upstream continues that match after the character: with
    the tokens "abc" and "b", it treats "abxc" as one token.
    """
    offsets = [0]
    text_length = len(text)
    token_end = ambiguous_end = 0
    for start in compress(count(), map(root.__contains__, text)):
        if start < token_end:
            continue
        node, index = root, start
        while index < text_length and text[index] in node:
            node = node[text[index]]
            index += 1
            if "" in node:
                token_end = index
        if token_end > start:
            if start < ambiguous_end:
                return None
            offsets += start, token_end
        elif text[index + 1 : index + 2] in node:
            ambiguous_end = max(ambiguous_end, index)
    return offsets
