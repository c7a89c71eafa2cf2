"""`pad`, collators and processors do not mutate their arguments."""

import copy

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from transformers import BatchEncoding, BatchFeature

from shim.cli.check import samples
from tests.collating import collate_with_seed, make_features, parametrize_entry_points
from tests.support import (
    count_patch_calls,
    describe_value,
    download_tokenizer,
    only_patches,
    patches_disabled,
    requires_version,
)

from .containers import CONVERTERS, FEW_EXAMPLES, LENGTHS, describe_fields

CONTAINER_NAMES = st.sampled_from(["tuple of features", "BatchEncodings", "tensors", "TensorDicts"])


@pytest.fixture(scope="module")
def tokenizer():
    return samples.make_bert_tokenizer()


@parametrize_entry_points
@FEW_EXAMPLES
@given(lengths=LENGTHS, container_name=CONTAINER_NAMES)
def test_collator_does_not_mutate_features(
    tokenizer, entry_point, make_collator, label_key, layout, lengths, container_name
):
    features = CONVERTERS[container_name](make_features(lengths, label_key, layout))
    original_features = list(map(describe_fields, features))
    first_batch = describe_fields(collate_with_seed(make_collator, tokenizer, features))
    assert list(map(describe_fields, features)) == original_features
    assert describe_fields(collate_with_seed(make_collator, tokenizer, features)) == first_batch


@pytest.mark.parametrize("mapping_class", [dict, BatchEncoding])
@pytest.mark.parametrize(
    "ids", [[5, 6], [], [[5, 6], [7]], torch.tensor([[5, 6]]), [np.array([5])]]
)
def test_pad_does_not_mutate_mapping(bert, mapping_class, ids):
    encoded_inputs = mapping_class({"input_ids": ids})
    bert.pad(encoded_inputs, padding="max_length", max_length=4, return_attention_mask=True)
    assert describe_value(encoded_inputs) == describe_value(mapping_class({"input_ids": ids}))


@pytest.mark.parametrize("fast_paths", [(), ("fast-pad",)])
def test_only_calls_with_user_data_are_counted(slow_bert, fast_paths):
    feature = {"input_ids": [5, 6]}
    with only_patches("untouched-rows", *fast_paths):
        with count_patch_calls() as encode_counts:
            slow_bert("one two", padding="max_length", max_length=9)
        with count_patch_calls() as pad_counts:
            transformers.DataCollatorWithPadding(slow_bert, pad_to_multiple_of=4)(feature)
            slow_bert.pad(feature, pad_to_multiple_of=4, return_attention_mask=True)
    assert "untouched-rows" not in encode_counts
    assert (pad_counts["untouched-rows"], feature) == (2, {"input_ids": [5, 6]})


@pytest.mark.parametrize("mapping_class", [dict, BatchFeature])
@pytest.mark.parametrize("make_sequence", [list, np.array, torch.tensor])
def test_feature_extractor_does_not_mutate_columns(mapping_class, make_sequence):
    extractor = transformers.Wav2Vec2FeatureExtractor()
    waveforms = [make_sequence([0.5, -1.0, 3.0]), make_sequence([2.0])]
    columns = mapping_class({"input_values": waveforms})
    original_columns = describe_value(columns)
    with patches_disabled():
        expected = describe_value(extractor.pad(copy.deepcopy(columns), return_tensors="pt"))
    assert describe_value(extractor.pad(columns, return_tensors="pt")) == expected
    assert describe_value(columns) == original_columns


@requires_version("4.45", "4.52")
@pytest.mark.parametrize("return_tensors", ["pt", "np"])
def test_processor_does_not_expand_image_tokens_in_place(return_tensors):
    tokenizer = transformers.Qwen2TokenizerFast.from_pretrained(download_tokenizer("gpt2"))
    processor = transformers.Qwen2VLProcessor(transformers.Qwen2VLImageProcessor(), tokenizer)

    def get_texts_after_call():
        texts = ["<|image_pad|>"]
        processor(text=texts, images=np.zeros((56, 56, 3), "uint8"), return_tensors=return_tensors)
        return texts

    assert get_texts_after_call() == ["<|image_pad|>"]
    with patches_disabled():
        assert get_texts_after_call() != ["<|image_pad|>"]
