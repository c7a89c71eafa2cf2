"""The restored `_convert_token_to_id`, where `self` is a fast tokenizer of 5.x."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.errors import InvalidArgumentError

from ._legacy_class import get_legacy_classes
from ._legacy_families import Algorithm

if TYPE_CHECKING:
    from shim.patches.common.types import FastTokenizer

# With these algorithms, the backend's model has exactly the tokens of the slow class's files.
_FILE_VOCABULARY_ALGORITHMS = Algorithm.WORDPIECE, Algorithm.BYTE_LEVEL, Algorithm.QWEN2


def _convert_token_to_id(self: FastTokenizer, token: str) -> int | None:
    """Return the id of `token`, or that of the unknown token.

    A slow class of 4.x looked only in its vocabulary files, so it did not know added tokens.
    """
    backend, legacy_class = self._tokenizer, get_legacy_classes(self)[0]
    token_id: int | None = backend.token_to_id(token)
    if token_id is None:
        return self.unk_token_id  # type: ignore[no-any-return]
    if legacy_class.is_fast or token == self.unk_token:
        return token_id
    is_in_files = backend.model.token_to_id(token) is not None
    if is_in_files and legacy_class.family.algorithm not in _FILE_VOCABULARY_ALGORITHMS:
        # The conversion of a SentencePiece model inserts and moves special tokens.
        is_in_files = token not in self.all_special_tokens
    if not is_in_files:
        raise InvalidArgumentError(
            f"{token!r} is an added token, for which _convert_token_to_id of {legacy_class.name} "
            "could return another id in transformers 4.x. Call "
            "tokenizer.convert_tokens_to_ids(token), which returns its own id."
        )
    return token_id
