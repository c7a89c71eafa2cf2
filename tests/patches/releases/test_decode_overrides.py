"""On 5.x, `batch_decode` calls an override of `decode` once for each sequence."""

import numpy as np
import pytest
import torch
import transformers

from shim.cli.check import samples
from tests.support import capture_outcome, patches_disabled, requires_version

from .slow_classes import CharacterTokenizer

pytestmark = requires_version("5")


class SingleSequenceTokenizer(transformers.PreTrainedTokenizerFast):
    def decode(self, ids, suffix="", **kwargs):
        return super().decode(ids, **kwargs).upper() + suffix


class BatchAwareTokenizer(CharacterTokenizer):
    def decode(self, token_ids, **kwargs):
        texts = super().decode(token_ids, **kwargs)
        return texts.upper() if isinstance(texts, str) else [text.upper() for text in texts]


@pytest.mark.parametrize("container", [list, tuple, np.array, torch.tensor])
def test_override_receives_each_sequence_and_the_keywords(container):
    backend = samples.make_word_level_backend()
    tokenizer = SingleSequenceTokenizer(tokenizer_object=backend, pad_token="[PAD]")
    assert tokenizer.batch_decode(container([[5, 6], [7, 0]]), True, suffix="!") == ["A B!", "C!"]


@pytest.mark.parametrize("sequences", [[[16, 17], [], [0]], [16, 17], np.array([16]), 16, None])
def test_v5_override_keeps_its_results_and_errors(sequences):
    tokenizer = BatchAwareTokenizer()
    with patches_disabled():
        expected = capture_outcome(tokenizer.batch_decode, sequences)[0]
    assert capture_outcome(tokenizer.batch_decode, sequences)[0] == expected


def test_override_can_take_the_ids_only_by_keyword():
    class KeywordOnlyTokenizer(CharacterTokenizer):
        def decode(self, *, token_ids, **kwargs):
            return super().decode(token_ids, **kwargs)

    assert KeywordOnlyTokenizer().batch_decode([[16], [17]]) == ["a", "b"]


@pytest.mark.parametrize(("cleans_up", "expected"), [(False, "a ."), (True, "a.")])
def test_clean_up_argument_is_accepted_by_position(cleans_up, expected):
    tokenizer = CharacterTokenizer()
    assert (
        tokenizer.decode(tokenizer.convert_tokens_to_ids(list("a .")), False, cleans_up) == expected
    )
