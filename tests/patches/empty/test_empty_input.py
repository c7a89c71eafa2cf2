"""Empty texts and empty batches on real tokenizers. These tests run on every version from 2.5."""

import numpy as np
import pytest
import torch
import transformers

from tests.support import (
    capture_outcome,
    describe_value,
    load_tokenizer,
    patches_disabled,
    requires_version,
)


def assert_int64_columns(batch, shape):
    assert all(str(column.dtype).endswith("int64") for column in batch.values())
    assert {tuple(column.shape) for column in batch.values()} == {shape}


@requires_version("3")
class TestEmptyBatch:
    def test_pad_returns_empty_lists(self, gpt2):
        assert dict(gpt2.pad([])) == {"input_ids": [], "attention_mask": []}

    @requires_version("4")
    @pytest.mark.parametrize("return_tensors", ["pt", "np"])
    @pytest.mark.parametrize(("padding", "padded_length"), [(True, 0), ("max_length", 4)])
    def test_pad_returns_int64_tensors(self, bert, return_tensors, padding, padded_length):
        batch = bert.pad([], padding, 4, return_tensors=return_tensors)
        assert_int64_columns(batch, (0, padded_length))


@requires_version("3")
@pytest.mark.parametrize("return_tensors", ["pt", "np"])
class TestEmptyText:
    def test_empty_text_is_int64(self, gpt2, return_tensors):
        assert_int64_columns(gpt2("", return_tensors=return_tensors), (1, 0))
        assert_int64_columns(gpt2(["", ""], return_tensors=return_tensors), (2, 0))
        assert_int64_columns({"ids": gpt2.encode("", return_tensors=return_tensors)}, (1, 0))

    def test_whitespace_text_is_int64(self, bert, slow_bert, return_tensors):
        for tokenizer in bert, slow_bert:
            batch = tokenizer(" \n", add_special_tokens=False, return_tensors=return_tensors)
            assert_int64_columns(batch, (1, 0))

    @requires_version("4.21")
    def test_padded_empty_rows_are_int64(self, bert, return_tensors):
        for feature in {"input_ids": []}, {"input_ids": torch.tensor([])}:
            assert_int64_columns(bert.pad([feature] * 2, return_tensors=return_tensors), (2, 0))

    @requires_version("4.21")
    def test_one_dimensional_empty_list_is_int64(self, return_tensors):
        batch = transformers.BatchEncoding({"input_ids": []}, tensor_type=return_tensors)
        assert_int64_columns(batch, (0,))

    @requires_version("4.21")
    def test_empty_float_array_is_not_cast(self, return_tensors):
        boxes = torch.zeros(0, 4) if return_tensors == "pt" else np.zeros((0, 4), "float32")
        columns = {"input_ids": [[]], "boxes": boxes}
        assert transformers.BatchEncoding(columns, tensor_type=return_tensors)["boxes"] is boxes

    @requires_version("4.21")
    def test_padded_empty_float_array_matches_unpatched(self, bert, return_tensors):
        def pad_boxes():
            feature = {"input_ids": torch.tensor([5]), "boxes": torch.zeros(0, 4)}
            return describe_value(bert.pad([feature], return_tensors=return_tensors)["boxes"])

        with patches_disabled():
            expected = pad_boxes()
        assert pad_boxes() == expected


@requires_version("2.5", "2.9")
class TestWhitespaceText:
    @pytest.fixture
    def fast_bert(self):
        return load_tokenizer("bert", add_special_tokens=False)

    def test_whitespace_matches_slow_tokenizer(self, fast_bert, slow_bert):
        assert fast_bert.encode_plus(" ") == slow_bert.encode_plus(" ", add_special_tokens=False)
        assert fast_bert.encode_plus(" ")["input_ids"] == []

    @pytest.mark.parametrize("texts", [[" "], ["hello"], ["hello", " "]])
    def test_batch_keeps_batch_axis(self, fast_bert, slow_bert, texts):
        expected = slow_bert.batch_encode_plus(texts, add_special_tokens=False)
        assert fast_bert.batch_encode_plus(texts)["input_ids"] == expected["input_ids"]

    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"return_offsets_mapping": True},
            {"return_tensors": "pt"},
            {"max_length": 2, "return_overflowing_tokens": True},
            {"max_length": 9, "return_overflowing_tokens": True},
        ],
    )
    def test_nonempty_text_matches_unpatched(self, fast_bert, options):
        with patches_disabled():
            expected = capture_outcome(fast_bert.encode_plus, "one two three", **options)
        assert capture_outcome(fast_bert.encode_plus, "one two three", **options) == expected
