"""On 5.x, a constructor can assign special tokens before it calls `super().__init__`."""

import pytest
import transformers

from shim.cli.check import samples
from tests.support import requires_version

from .slow_classes import CharacterTokenizer, EarlyTokensTokenizer

pytestmark = requires_version("5")


def test_later_assignment_replaces_an_early_token():
    tokenizer = EarlyTokensTokenizer()
    assert (tokenizer.unk_token, tokenizer.bos_token, tokenizer.bos_token_id) == ("<unk>", "<s>", 2)
    tokenizer.unk_token = "<eod>"
    assert (tokenizer.unk_token, tokenizer.unk_token_id) == ("<eod>", 5)


def test_fast_subclass_assigns_an_early_token():
    class FastTokenizer(transformers.PreTrainedTokenizerFast):
        def __init__(self):
            self.pad_token = "[PAD]"
            backend = samples.make_word_level_backend()
            super().__init__(tokenizer_object=backend, pad_token=self.pad_token)

    assert FastTokenizer()(["a b", "c"], padding=True)["input_ids"] == [[5, 6], [7, 0]]


def test_early_assignment_calls_a_property_setter():
    class PropertyTokenizer(CharacterTokenizer):
        bos_token = property(None, lambda self, token: setattr(self, "start_text", token))

        def __init__(self):
            self.bos_token = "<s>"

    assert PropertyTokenizer().start_text == "<s>"


def test_invalid_token_still_raises_after_construction():
    with pytest.raises(ValueError, match="non-string"):
        CharacterTokenizer().pad_token = 5
