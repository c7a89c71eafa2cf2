"""Model-specific columns are padded as lists are, whatever their sequence type."""

import numpy as np
import pytest
import torch
import transformers

from shim.patches.common.features import convert_to_lists
from tests.support import download_tokenizer, load_luke, patches_disabled, requires_version

pytestmark = pytest.mark.parametrize("padding_side", ["left", "right"])

BOX = [1, 2, 3, 4]
ENTITY_POSITIONS = [1] + [-1] * 29
# For each model: the additional fields of a feature with 2 tokens, and of one with 3 tokens.
MODEL_FIELDS = {
    "led": ({"global_attention_mask": [1, 0]}, {"global_attention_mask": [1, 0, 0]}),
    "layout": ({"bbox": [BOX] * 2, "labels": [1, 0]}, {"bbox": [BOX] * 3, "labels": [1, 0, 2]}),
    "luke": (
        {"entity_ids": [2], "entity_position_ids": [ENTITY_POSITIONS]},
        {"entity_ids": [2, 3], "entity_position_ids": [ENTITY_POSITIONS] * 2},
    ),
}


def load_model_tokenizer(model_name, directory):
    if model_name == "luke":
        return load_luke(directory)
    if model_name == "led":
        return transformers.LEDTokenizerFast.from_pretrained(download_tokenizer("roberta"))
    return transformers.LayoutLMv2TokenizerFast.from_pretrained(download_tokenizer("bert"))


@pytest.mark.parametrize(
    "model_name",
    [pytest.param("led", marks=requires_version(max_version_exclusive="5")), "layout", "luke"],
)
def test_arrays_and_tuples_are_padded_as_lists(model_name, padding_side, tmp_path):
    tokenizer = load_model_tokenizer(model_name, tmp_path)
    tokenizer.padding_side = padding_side

    def pad_features(make_sequence):
        features = [
            {"input_ids": [5] * length, **{key: make_sequence(row) for key, row in fields.items()}}
            for length, fields in zip((2, 3), MODEL_FIELDS[model_name])
        ]
        return {key: convert_to_lists(column) for key, column in tokenizer.pad(features).items()}

    with patches_disabled():
        expected = pad_features(list)
    assert all(len(first_row) == len(second_row) for first_row, second_row in expected.values())
    for make_sequence in np.array, torch.tensor, tuple:
        assert pad_features(make_sequence) == expected, make_sequence


def test_led_global_attention_mask_is_padded(padding_side, tmp_path):
    tokenizer = load_model_tokenizer("led", tmp_path)
    tokenizer.padding_side = padding_side
    features = [
        {"input_ids": [5] * length, "global_attention_mask": [1, 0, 0][:length]}
        for length in (3, 2)
    ]
    masks = transformers.DataCollatorWithPadding(tokenizer)(features)["global_attention_mask"]
    assert masks.tolist() == [[1, 0, 0], [-1, 1, 0] if padding_side == "left" else [1, 0, -1]]
