"""Every collator keeps the fractional part of labels."""

import numpy as np
import pytest
import torch
import transformers
from transformers import default_data_collator

from tests.support import describe_value, patches_disabled, requires_version


@pytest.mark.parametrize("return_tensors", ["pt", "np"])
@pytest.mark.parametrize(
    ("key", "labels", "float_labels"),
    [
        ("label", [1, 0.5], [1.0, 0.5]),
        ("label", [True, 0, np.float64(2.5)], [1.0, 0.0, 2.5]),
        ("label_ids", [[1, 0], [0, 0.5]], [[1.0, 0.0], [0.0, 0.5]]),
        ("label_ids", [[1, 0.5]], [[1.0, 0.5]]),
    ],
)
def test_default_collator_keeps_fractions(key, labels, float_labels, return_tensors):
    with patches_disabled():
        expected = default_data_collator([{key: label} for label in float_labels], return_tensors)
    actual = default_data_collator([{key: label} for label in labels], return_tensors)
    assert describe_value(actual) == describe_value(expected)


@pytest.mark.parametrize("task", ["TokenClassification", "Seq2Seq"])
@pytest.mark.parametrize("return_tensors", ["pt", "np"])
@pytest.mark.parametrize("padding_side", ["left", "right"])
@pytest.mark.parametrize("make_sequence", [list, np.array])
def test_padded_labels_keep_fractions(tiny_bert, task, return_tensors, padding_side, make_sequence):
    tiny_bert.padding_side = padding_side
    collator = getattr(transformers, f"DataCollatorFor{task}")(
        tiny_bert, return_tensors=return_tensors
    )

    def collate_labels(*label_rows):
        return collator(
            [{"input_ids": [5] * len(row), "labels": make_sequence(row)} for row in label_rows]
        )

    padded_row = [-100, 0.25] if padding_side == "left" else [0.25, -100]
    assert collate_labels([1.0, 0.5], [0.25])["labels"].tolist() == [[1, 0.5], padded_row]
    with patches_disabled():
        expected_without_fractions = describe_value(collate_labels([1.0, 2.0], [0.0]))
    assert describe_value(collate_labels([1.0, 2.0], [0.0])) == expected_without_fractions


@requires_version("4.49")
def test_multiple_choice_collator_keeps_fractions(tiny_bert):
    features = [{"input_ids": [[5], [6]], "label": label} for label in (1, 0.5)]
    labels = transformers.DataCollatorForMultipleChoice(tiny_bert)(features)["labels"]
    assert (labels.tolist(), labels.dtype) == ([1, 0.5], torch.float32)
