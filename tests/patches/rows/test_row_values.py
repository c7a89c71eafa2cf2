"""Tensors, arrays, tuples and columns of texts give the same results as lists."""

import numpy as np
import pytest
import torch
import transformers
from transformers import BatchEncoding, BatchFeature, default_data_collator

from tests.support import capture_outcome, describe_value, patches_disabled, requires_version

TEXTS = ["a b", "c"]


@pytest.mark.parametrize("batch_class", [BatchEncoding, BatchFeature])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32])
def test_list_of_tensors_is_stacked(batch_class, dtype):
    stacked = batch_class({"x": [torch.ones(2, dtype=dtype)] * 3}, tensor_type="pt")["x"]
    assert describe_value(stacked) == describe_value(torch.ones(3, 2, dtype=dtype))


def test_stacked_tensors_keep_their_gradient(tiny_bert):
    weights = torch.ones(2, dtype=torch.bfloat16, requires_grad=True)
    features = [{"input_ids": [5, 6], "weights": weights}] * 2
    stacked = tiny_bert.pad(features, return_tensors="pt")["weights"]
    stacked.sum().backward()
    assert (stacked.dtype, weights.grad.tolist()) == (torch.bfloat16, [2.0, 2.0])


@pytest.mark.parametrize("return_tensors", ["pt", "np"])
def test_tensor_labels_collate_with_list_ids(bert, return_tensors):
    collator = transformers.DataCollatorWithPadding(bert, return_tensors=return_tensors)
    features = [{"input_ids": [5] * length, "label": [0, 1]} for length in (1, 2)]
    with_tensors = [{**feature, "label": torch.tensor(feature["label"])} for feature in features]
    assert describe_value(collator(with_tensors)) == describe_value(collator(features))


def test_default_collator_stacks_list_and_tensor_to_numpy():
    features = [{"input_ids": [5, 6]}, {"input_ids": torch.tensor([7, 8])}]
    ids = default_data_collator(features, "np")["input_ids"]
    assert describe_value(ids) == describe_value(np.array([[5, 6], [7, 8]]))


def test_default_collator_keeps_upstream_dtypes():
    ids = torch.tensor([5], dtype=torch.int32)
    features = [{"input_ids": ids, "label": np.float64(1), "boxes": []}]
    with patches_disabled():
        expected = describe_value(default_data_collator(features))
    assert describe_value(default_data_collator(features)) == expected


@pytest.mark.parametrize(
    "features",
    [
        [{"pixel_values": torch.zeros(3, 2, size)} for size in (2, 3)],
        [{"input_ids": torch.tensor(ids)} for ids in ([5], [5, 6])],
    ],
)
def test_ragged_tensors_raise_upstream_error(features):
    with patches_disabled():
        expected = capture_outcome(default_data_collator, features)
    assert capture_outcome(default_data_collator, features) == expected
    assert expected[0][0] == "raised"


@pytest.mark.parametrize("dataset_format", [None, "numpy", "pandas"])
def test_datasets_column_encodes_as_list(tiny_bert, dataset_format):
    datasets = pytest.importorskip("datasets", exc_type=ImportError)
    column = datasets.Dataset.from_dict({"text": TEXTS}).with_format(dataset_format)["text"]
    assert tiny_bert(column, column) == tiny_bert(TEXTS, TEXTS)


class TestPandas:
    @pytest.fixture
    def pandas(self):
        return pytest.importorskip("pandas")

    @pytest.mark.parametrize("dtype", [None, "object", "string", "category"])
    def test_series_encodes_as_list(self, pandas, bert, slow_bert, dtype):
        series = pandas.Series(TEXTS, index=[7, 3], dtype=dtype)
        for tokenizer in bert, slow_bert:
            with patches_disabled(), pytest.raises(ValueError, match=r"[Ii]nput"):
                tokenizer(series)
            for texts in series, series.values, series.array, pandas.Index(series):
                assert tokenizer(texts) == tokenizer(TEXTS)
            assert tokenizer(TEXTS, text_pair=series[::-1]) == tokenizer(TEXTS, TEXTS[::-1])
            assert tokenizer(series[:0]) == tokenizer([])

    @requires_version("4.22")
    def test_series_is_accepted_as_target(self, pandas, bert):
        assert bert(text_target=pandas.Series(TEXTS)) == bert(text_target=TEXTS)

    @requires_version("4.22")
    def test_every_text_parameter_ignores_the_series_index(self, pandas, bert, slow_bert):
        parameters = "text", "text_pair", "text_target", "text_pair_target"
        indexes = [1, 0], ["x", "y"], [5, 5], [7, 3]
        lists = {name: [f"{name} {text}" for text in TEXTS] for name in parameters}
        series = {
            name: pandas.Series(lists[name], index=index) for name, index in zip(lists, indexes)
        }
        for tokenizer in bert, slow_bert:
            assert tokenizer(**series) == tokenizer(*series.values()) == tokenizer(**lists)

    def test_batch_encode_plus_accepts_a_series(self, pandas, bert):
        assert bert.batch_encode_plus(pandas.Series(TEXTS, index=[7, 3])) == bert(TEXTS)

    def test_series_of_word_lists_encodes_as_list(self, pandas, bert):
        word_lists = [text.split() for text in TEXTS]
        expected = bert(word_lists, is_split_into_words=True)
        assert bert(pandas.Series(word_lists), is_split_into_words=True) == expected

    def test_missing_value_raises_same_error_as_in_list(self, pandas, bert):
        series = pandas.Series(["a", None])
        with patches_disabled():
            expected = capture_outcome(bert, series.tolist())
        assert capture_outcome(bert, series) == expected
        assert expected[0][0] == "raised"

    def test_numbers_and_dataframes_raise_upstream_error(self, pandas, bert):
        for argument in pandas.Series([5, 6]), pandas.DataFrame({"text": TEXTS, "pair": TEXTS}):
            with patches_disabled():
                expected = capture_outcome(bert, argument)
            assert capture_outcome(bert, argument) == expected
            assert expected[0][0] == "raised"
