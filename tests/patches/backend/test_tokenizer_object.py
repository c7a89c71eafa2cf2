"""A fast tokenizer never mutates the `tokenizer_object` that it is built from."""

from pathlib import Path

import pytest
import tokenizers

from tests.support import download_tokenizer, wrap_backend


@pytest.mark.parametrize("name", ["bert", "gpt2"])
def test_tokenizer_object_is_not_mutated(name):
    backend = tokenizers.Tokenizer.from_file(str(Path(download_tokenizer(name), "tokenizer.json")))
    backend.enable_truncation(5)
    backend.enable_padding(length=7)
    json_before = backend.to_str()
    tokenizer = wrap_backend(backend)
    tokenizer.add_tokens(["brand-new"])
    assert len(tokenizer(["a b c d e f g h i"])["input_ids"][0]) >= 9
    assert backend.to_str() == json_before
