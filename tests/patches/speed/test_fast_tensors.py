"""fast-tensors converts large columns, and leaves a `BatchEncoding` in upstream's state."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BatchEncoding, default_data_collator

from tests.support import capture_outcome

from .comparison import assert_same_outcome, run_patched, run_unpatched
from .strategies import COLUMNS, TENSOR_TYPES_WITH_ENUM


def describe_column_types(batch):
    return [(key, type(column), column.dtype) for key, column in batch.items()]


@given(
    st.integers(1, 5),
    st.sampled_from((600, 9000)),
    TENSOR_TYPES_WITH_ENUM,
    st.sampled_from(((0, 2), (0, 200), (-1, 10**9))),
)
def test_large_column_uses_fast_path(row_count, row_length, tensor_type, value_range):
    rng = np.random.RandomState(row_count)
    rows = rng.randint(*value_range, (row_count, row_length)).tolist()

    def convert_columns():
        columns = {"label": [0.5] * row_count, "input_ids": rows}
        return BatchEncoding(columns, tensor_type=tensor_type)

    expected = run_unpatched(convert_columns)
    batch, call_counts = run_patched(convert_columns, "all")
    assert "fast-tensors" in call_counts
    assert describe_column_types(batch) == describe_column_types(expected)
    assert batch["input_ids"].tolist() == rows


@pytest.mark.parametrize("prepend_batch_axis", [False, True])
@pytest.mark.parametrize("middle_column", [[[1] * 600], [[True] * 600], [[1] * 600, [1]], ["text"]])
def test_columns_match_upstream_even_after_an_error(middle_column, prepend_batch_axis):
    def convert_columns():
        batch = BatchEncoding({"a": [[5] * 600], "b": middle_column, "c": [[6] * 600]})
        return capture_outcome(batch.convert_to_tensors, "pt", prepend_batch_axis), batch

    assert_same_outcome(convert_columns, "fast-tensors")


@given(COLUMNS, st.sampled_from(([1], ["text"], np.ones(2), torch.ones(2))), TENSOR_TYPES_WITH_ENUM)
def test_any_column_matches_upstream(column, first_column, tensor_type):
    def convert_columns():
        batch = BatchEncoding({"first": first_column, "second": column})
        return capture_outcome(batch.convert_to_tensors, tensor_type), batch

    assert_same_outcome(convert_columns, "fast-tensors")


@pytest.mark.parametrize("column", [[1, 0.5], [[True, 0.5]], [[True, 2]], [[[1], b"a"]], [[1, 1j]]])
@pytest.mark.parametrize("default_dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_mixed_numbers_get_upstream_dtype(column, default_dtype):
    torch.set_default_dtype(default_dtype)
    try:
        assert_same_outcome(lambda: BatchEncoding({"values": column}, tensor_type="pt"))
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("row_length", [2, 600])
def test_default_device_is_respected(row_length):
    with torch.device("meta"):
        assert BatchEncoding({"ids": [[5] * row_length]}, tensor_type="pt")["ids"].is_meta


def test_subclass_receives_converted_column_through_setitem():
    class DoublingEncoding(BatchEncoding):
        def __setitem__(self, key, value):
            self.data[key] = value * 2 if isinstance(value, np.ndarray) else value

    assert DoublingEncoding({"ids": [[5] * 600]}, tensor_type="np")["ids"][0, 0] == 10


def test_malformed_columns_warn_in_upstream_order():
    """Before 1.24, NumPy converts each of these columns to objects, with a different warning."""
    columns = {"input_ids": [[5, 6], torch.tensor([5, 6])], "label": [1, [None]]}
    assert_same_outcome(lambda: BatchEncoding(columns, tensor_type="np"))
    features = [{"input_ids": ids, "score": score} for ids, score in zip(*columns.values())]
    assert_same_outcome(lambda: default_data_collator(features, "np"))
