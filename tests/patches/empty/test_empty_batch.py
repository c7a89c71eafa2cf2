"""Encoding and decoding accept any sequence type, and any batch size including 0."""

from functools import partial

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.support import capture_outcome, describe_value, patches_disabled, requires_version

TEXTS = st.lists(st.sampled_from(["", " ", "one", "one two three"]), max_size=3)
OUTPUT_OPTIONS = st.fixed_dictionaries(
    {
        "return_tensors": st.sampled_from([None, "pt", "np"]),
        "add_special_tokens": st.booleans(),
        "return_special_tokens_mask": st.booleans(),
    }
)
PADDING_OPTIONS = st.sampled_from([{"padding": True}, {"padding": "max_length", "max_length": 9}])


@pytest.fixture(scope="module", params=["bert", "slow_bert"])
def tokenizer(request):
    return request.getfixturevalue(request.param)


@given(TEXTS, OUTPUT_OPTIONS, PADDING_OPTIONS, st.booleans())
def test_encoding_accepts_any_sequence_type_and_batch_size(
    tokenizer, texts, output_options, padding_options, has_pairs
):
    def encode_texts(sequence):
        pairs = sequence if has_pairs else None
        return tokenizer(sequence, pairs, **output_options, **padding_options)

    batch, reference = encode_texts(texts), encode_texts(["one"])
    for make_sequence in tuple, np.array, partial(np.array, dtype=object):
        assert describe_value(encode_texts(make_sequence(texts))) == describe_value(batch)
    assert list(batch) == list(reference)
    for key, column in batch.items():
        assert (type(column), len(column)) == (type(reference[key]), len(texts))
        if output_options["return_tensors"]:
            assert (column.dtype, column.ndim) == (reference[key].dtype, 2)
            if "max_length" in padding_options or not texts:
                assert column.shape[1] == padding_options.get("max_length", 0)


@requires_version("4.22")
def test_empty_targets_give_empty_labels(tokenizer):
    assert tokenizer([], text_target=[])["labels"] == []


def test_empty_batch_needs_no_pad_token(gpt2):
    assert (gpt2([]).data, gpt2([]).encodings) == ({"input_ids": [], "attention_mask": []}, [])


def test_batch_with_empty_first_row_has_unpatched_outcome(slow_bert):
    for tokenizer in slow_bert, transformers.ByT5Tokenizer():
        with patches_disabled():
            expected = capture_outcome(tokenizer, [[], [5]])
        assert capture_outcome(tokenizer, [[], [5]]) == expected


def test_empty_word_list_is_one_text(bert):
    assert bert([], is_split_into_words=True)["input_ids"] == [101, 102]


@given(st.integers(0, 3), st.integers(0, 3))
def test_decoding_accepts_any_sequence_type_and_batch_size(tokenizer, row_count, token_count):
    ids = np.arange(2000, 2000 + row_count * token_count).reshape(row_count, token_count)
    expected = [tokenizer.decode(row) for row in ids.tolist()]
    for rows in ids.tolist(), ids, torch.tensor(ids), list(ids), [list(row) for row in ids]:
        assert tokenizer.batch_decode(rows) == expected
        assert [tokenizer.decode(row) for row in rows] == expected
