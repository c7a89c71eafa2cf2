"""With fast-len, `len(tokenizer)` equals upstream's count."""

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from tests.support import (
    capture_outcome,
    load_tokenizer,
    patches_disabled,
    requires_version,
    wrap_backend,
)

pytestmark = requires_version(min_version="4.34", max_version_exclusive="5.16")

TOKEN_LISTS = st.lists(st.sampled_from(("a", "A", "new", "[CLS]", "x y")), max_size=3)


def assert_same_length(tokenizer):
    """Compare two consecutive calls, because the first one caches a Unigram model's size."""
    with patches_disabled():
        expected = capture_outcome(len, tokenizer)
    assert [capture_outcome(len, tokenizer), capture_outcome(len, tokenizer)] == [expected] * 2


@pytest.mark.parametrize("name", ["bert", "gpt2", "xlmr"])
def test_real_tokenizer_length_matches_upstream(name):
    tokenizer = load_tokenizer(name)
    many_tokens = [f"new{index}" for index in range(5000)]
    for new_tokens in [], ["the", "brand-new"], ["another"], many_tokens:
        tokenizer.add_tokens(new_tokens)
        assert_same_length(tokenizer)


@given(st.lists(TOKEN_LISTS, max_size=3))
def test_length_after_add_tokens_matches_upstream(token_lists):
    vocabulary = {f"word{index}": index for index in range(99)}
    model = tokenizers.models.WordLevel({**vocabulary, "a": 99}, unk_token="a")
    tokenizer = wrap_backend(tokenizers.Tokenizer(model))
    for index, new_tokens in enumerate(token_lists):
        tokenizer.add_tokens(new_tokens, special_tokens=bool(index % 2))
        assert_same_length(tokenizer)


def test_duplicate_unigram_piece_is_counted_as_upstream_does():
    pieces = [("<unk>", 0.0), ("a", -1.0), ("a", -2.0)]
    assert_same_length(wrap_backend(tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, 0))))
