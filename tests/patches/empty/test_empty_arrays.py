"""Every unpadded NumPy row is int64, including the empty rows."""

import numpy as np
import pytest

from tests.support import requires_version


@requires_version("4.30")
@pytest.mark.parametrize("texts", [["", "a"], ["a b", "", "a"]])
def test_empty_row_in_ragged_array_is_int64(gpt2, texts):
    for key, rows in gpt2(texts, return_tensors="np").items():
        assert np.concatenate(list(rows)).dtype == np.int64
        assert [row.tolist() for row in rows] == gpt2(texts)[key]
