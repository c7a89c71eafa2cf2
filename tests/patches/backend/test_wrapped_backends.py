"""The wrapper classes of `tokenizers.implementations` truncate and pad as their backends do."""

import copy

import pytest
import tokenizers

from tests.support import download_tokenizer, patches_disabled, wrap_backend


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", ["bert", "gpt2"])
def test_wrapper_truncates_and_pads_like_its_backend(name, side):
    directory = download_tokenizer(name)
    if name == "bert":
        wrapper = tokenizers.BertWordPieceTokenizer(f"{directory}/vocab.txt")
    else:
        files = f"{directory}/vocab.json", f"{directory}/merges.txt"
        wrapper = tokenizers.ByteLevelBPETokenizer(*files)

    def encode_batch(tokenizer_object):
        tokenizer = wrap_backend(tokenizer_object, truncation_side=side, pad_token="!")
        texts = ["one two three four five", "a"]
        return tokenizer(texts, truncation=True, padding=True, max_length=4)

    with patches_disabled():
        expected = encode_batch(copy.deepcopy(wrapper._tokenizer))
    assert encode_batch(wrapper) == expected
    assert [len(ids) for ids in expected["input_ids"]] == [4, 4]
    assert wrapper.truncation is None
