"""An unlimited `model_max_length`, passed as `max_length`, disables truncation and padding."""

import pytest

from tests.support import patches_disabled


@pytest.mark.parametrize("padding", [False, True, "max_length"])
@pytest.mark.parametrize("truncation", [True, "only_first"])
def test_unlimited_max_length_equals_omitted_max_length(tiny_bert, padding, truncation):
    texts, kwargs = ["a b c", "d"], {"padding": padding, "truncation": truncation}
    with patches_disabled():
        expected = tiny_bert(texts, **kwargs)
        with pytest.raises(OverflowError):
            tiny_bert(texts, max_length=tiny_bert.model_max_length, **kwargs)
    assert tiny_bert(texts, max_length=tiny_bert.model_max_length, **kwargs) == expected
    assert tiny_bert(texts, max_length=3, **kwargs)["input_ids"][0] == [2, 5, 3]
