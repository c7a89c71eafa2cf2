"""`BatchEncoding.to` supports columns that are not tensors."""

import torch
from transformers import BatchEncoding


def test_to_keeps_strings_and_moves_nested_batches():
    nested_batch = BatchEncoding({"x": torch.ones(1)})
    batch = BatchEncoding({"uid": ["a"], "input_ids": torch.ones(1), "inner": nested_batch})
    assert batch.to("meta") is batch
    assert (list(batch), batch["uid"]) == (["uid", "input_ids", "inner"], ["a"])
    assert batch["input_ids"].is_meta and batch["inner"]["x"].is_meta
