"""Processors return int64 for empty token columns, and keep the dtypes of other columns."""

import numpy as np
import pytest
import transformers

from tests.support import describe_value, load_tokenizer, requires_version

pytestmark = pytest.mark.parametrize("return_tensors", ["pt", "np"])


@requires_version("4.48")
def test_llava_processor_accepts_empty_text_and_text_arrays(return_tensors):
    tokenizer = load_tokenizer("gpt2", additional_special_tokens=["<image>"])
    image_processor = transformers.CLIPImageProcessor()
    processor = transformers.LlavaProcessor(image_processor, tokenizer, patch_size=14)

    def process_input(**kwargs):
        return processor(return_tensors=return_tensors, **kwargs)

    batch = process_input(text="")
    assert tuple(batch["input_ids"].shape) == (1, 0)
    assert batch["input_ids"].dtype == batch["attention_mask"].dtype
    assert "int64" in str(batch["input_ids"].dtype)
    image_batch = process_input(text="<image>", images=np.zeros((8, 8, 3), "uint8"))
    assert "float32" in str(image_batch["pixel_values"].dtype)
    expected = describe_value(process_input(text=["a", "b"]))
    assert describe_value(process_input(text=np.array(["a", "b"]))) == expected


def test_only_token_columns_are_cast(return_tensors):
    batch = transformers.BatchFeature({"input_ids": [[]], "input_values": [[]]}, return_tensors)
    assert ["int64" in str(column.dtype) for column in batch.values()] == [True, False]
