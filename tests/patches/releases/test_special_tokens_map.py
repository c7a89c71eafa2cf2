"""On 5.x, `additional_special_tokens` in `special_tokens_map.json` load as on 4.57.6."""

import pytest
import transformers

from tests.support import requires_version

from .fast_reference import get_expected, get_parent_directory
from .fast_scenarios import observe_ids

pytestmark = requires_version("5")


@pytest.mark.parametrize("name", ["dict-fast", "dict-slow", "two-lists"])
def test_listed_tokens_are_special(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(get_parent_directory() / name)
    assert observe_ids(tokenizer) == get_expected("auto")[name]


def test_options_of_a_dict_entry_are_kept():
    tokenizer = transformers.AutoTokenizer.from_pretrained(get_parent_directory() / "dict-fast")
    assert tokenizer.added_tokens_decoder[tokenizer.convert_tokens_to_ids("<tool>")].lstrip


def test_keyword_replaces_the_list_in_the_file():
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        get_parent_directory() / "dict-fast", additional_special_tokens=["<other>"]
    )
    assert tokenizer.extra_special_tokens == ["<other>"]
