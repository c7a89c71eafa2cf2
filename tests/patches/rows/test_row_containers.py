"""Features in every supported container collate to the same batch as dicts of lists."""

import copy

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from shim.cli.check import samples
from tests.collating import collate_with_seed, make_features, parametrize_entry_points
from tests.support import capture_outcome, count_patch_calls, make_tensordict, patches_disabled

from .containers import (
    CONVERTERS,
    FEW_EXAMPLES,
    LENGTHS,
    PADDING_SIDES,
    describe_fields,
    stack_features,
)


@pytest.fixture(scope="module")
def tokenizer():
    return samples.make_bert_tokenizer()


@parametrize_entry_points
@FEW_EXAMPLES
@given(lengths=LENGTHS, padding_side=PADDING_SIDES, empty_index=st.integers(1, 6))
def test_batch_is_independent_of_container(
    tokenizer, entry_point, make_collator, label_key, layout, lengths, padding_side, empty_index
):
    def collate_features(features):
        return collate_with_seed(make_collator, tokenizer, features)

    tokenizer.padding_side = padding_side
    features = make_features(lengths, label_key, layout)
    with patches_disabled():
        unpatched_result = capture_outcome(collate_features, copy.deepcopy(features))[0]
    assert capture_outcome(collate_features, features)[0] == unpatched_result
    if empty_index <= len(lengths):
        lengths = [*lengths[:empty_index], 0, *lengths[empty_index:]][::-1]
        features = make_features(lengths, label_key, layout)
    expected = collate_features(features)
    for container_name, convert_features in CONVERTERS.items():
        batch = collate_features(convert_features(features))
        if entry_point.startswith("default"):  # Upstream infers the labels' dtype from their type.
            assert batch["labels"].tolist() == expected["labels"].tolist(), container_name
            batch["labels"] = expected["labels"]
        assert describe_fields(batch) == describe_fields(expected), container_name


@parametrize_entry_points
@pytest.mark.parametrize("is_outer_dict", [False, True])
def test_nested_tensordict_has_same_outcome_as_nested_dict(
    tokenizer, entry_point, make_collator, label_key, layout, is_outer_dict
):
    if entry_point in ("permutation", "whole word", "flattening", "choices"):
        pytest.skip("this collator ignores unknown keys")
    features = [make_tensordict([5, 6], next={"reward": 0.5}, labels=[1, 2]) for _ in range(2)]
    dicts = [feature.clone().to_dict() for feature in features]
    if is_outer_dict:
        features = [dict(feature.items()) for feature in features]
    with patches_disabled():
        expected = capture_outcome(collate_with_seed, make_collator, tokenizer, dicts)[0]
    actual = capture_outcome(collate_with_seed, make_collator, tokenizer, features)[0]
    assert actual[:2] == expected[:2] if expected[0] == "raised" else actual[0] == "returned"


@pytest.mark.parametrize("class_suffix", ["ForSeq2Seq", "ForTokenClassification", "WithPadding"])
def test_string_field_raises_same_error_as_in_dict(bert, class_suffix):
    features = [
        make_tensordict([5, 6], uid="x", labels=[1, 2]),
        make_tensordict([7, 8], uid="y", labels=[3, 4]),
    ]
    collator = getattr(transformers, f"DataCollator{class_suffix}")(bert)
    with patches_disabled():
        expected = capture_outcome(collator, [feature.to_dict() for feature in features])[0]
    assert capture_outcome(collator, features)[0] == expected
    assert expected[0] == "raised"


def test_pad_accepts_one_tensordict_as_batch_or_feature(bert):
    stack = stack_features(make_features([2, 2], None, "even"))
    assert bert.pad(stack, pad_to_multiple_of=4)["input_ids"].shape == (2, 4)
    assert bert.pad(make_tensordict([5]), pad_to_multiple_of=2)["input_ids"].tolist() == [5, 0]
    assert bert.pad({"input_ids": torch.tensor([[5], [6]])})["input_ids"].tolist() == [[5], [6]]


def test_collator_override_receives_tensordicts(bert):
    class StackingCollator(transformers.DataCollatorForLanguageModeling):
        def torch_call(self, examples):
            return torch.stack(examples)

    batch = StackingCollator(bert)([make_tensordict([5]), make_tensordict([6])])
    assert batch.batch_size == (2,)


def test_no_patch_acts_on_stack_that_upstream_supports():
    stack = torch.stack([make_tensordict([5, 6]), make_tensordict([7, 8])])
    with count_patch_calls() as call_counts:
        batch = transformers.default_data_collator(stack)
    assert (batch["input_ids"].tolist(), call_counts) == ([[5, 6], [7, 8]], {})
