"""`pad` can call an override of `_pad` that has no `padding_side` parameter."""

import pytest

from tests.support import requires_version

FEATURES = {"input_ids": [5, 6]}, {"input_ids": [7]}


def override_row_padding(tokenizer, fixed_side=None):
    """Give `tokenizer` a subclass whose `_pad` pads on `fixed_side`, or else `padding_side`."""

    class OlderTokenizer(type(tokenizer)):
        def _pad(
            self,
            encoded_inputs,
            max_length,
            padding_strategy,
            pad_to_multiple_of,
            return_attention_mask,
        ):
            ids = encoded_inputs["input_ids"]
            padding = [0] * (max_length - len(ids))
            is_left = (fixed_side or self.padding_side) == "left"
            return {"input_ids": padding + ids if is_left else ids + padding}

    tokenizer.__class__ = OlderTokenizer


def test_override_is_called(tiny_bert):
    override_row_padding(tiny_bert)
    assert tiny_bert.pad(FEATURES, return_tensors="pt")["input_ids"].tolist() == [[5, 6], [7, 0]]


@requires_version("4.45")
def test_padding_side_argument_reaches_override(tiny_bert):
    override_row_padding(tiny_bert)
    assert tiny_bert.pad(FEATURES, padding_side="left")["input_ids"] == [[5, 6], [0, 7]]
    assert tiny_bert.padding_side == "right"


@requires_version("4.45")
def test_ignored_padding_side_raises(tiny_bert):
    override_row_padding(tiny_bert, fixed_side="right")
    with pytest.raises(ValueError, match="cannot pad with padding_side='left'"):
        tiny_bert.pad(FEATURES, padding_side="left")
