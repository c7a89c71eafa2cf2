"""On 5.x, `_convert_token_to_id` returns the value of the slow class of 4.57.6, or raises."""

import pytest
import transformers

from tests.support import requires_version

from .fast_reference import get_expected, get_parent_directory
from .fast_scenarios import observe_token_lookups

pytestmark = requires_version("5")


def test_lookups_match_the_slow_class():
    tokenizer = transformers.BertTokenizer.from_pretrained(get_parent_directory() / "wordpiece")
    assert observe_token_lookups(tokenizer) == get_expected("lookups")


def test_added_token_raises_if_the_slow_class_can_be_meant():
    tokenizer = transformers.BertTokenizer.from_pretrained(get_parent_directory() / "two-lists")
    with pytest.raises(ValueError, match="convert_tokens_to_ids"):
        tokenizer._convert_token_to_id("<tool>")


def test_added_token_has_its_own_id_after_an_auto_load():
    tokenizer = transformers.AutoTokenizer.from_pretrained(get_parent_directory() / "two-lists")
    assert tokenizer._convert_token_to_id("<tool>") == tokenizer.get_added_vocab()["<tool>"]
