"""fast-masking masks the same tokens as upstream. `test_fast_collate.py` has a property test."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.support import capture_outcome, requires_version

from .comparison import assert_same_outcome, make_warmed_up_tokenizer, seed_random_generators


@pytest.mark.parametrize("tensor_type", ["pt", "np"])
def test_many_special_tokens_use_fast_path(tensor_type):
    tokenizer = make_warmed_up_tokenizer()
    special_tokens = [f"<{index}>" for index in range(9)]
    tokenizer.add_special_tokens({"additional_special_tokens": special_tokens})
    features = [{"input_ids": list(range(len(tokenizer)))}] * 2

    def collate_features():
        seed_random_generators()
        collator = transformers.DataCollatorForLanguageModeling(
            tokenizer, mlm_probability=1.0, return_tensors=tensor_type
        )
        return collator(features)

    assert assert_same_outcome(collate_features)["fast-masking"] == 1


def test_overridden_get_special_tokens_mask_is_called(tiny_bert):
    tiny_bert.get_special_tokens_mask = lambda ids, **_: [int(token_id == 5) for token_id in ids]
    collator = transformers.DataCollatorForLanguageModeling(tiny_bert, mlm_probability=1.0)
    assert collator([[2, 5, 6]])["labels"].tolist() == [[2, -100, 6]]


# Each function receives a boolean tensor, and returns a `special_tokens_mask` argument.
SUPPORTED_MASK_CONVERTERS = lambda mask: None, torch.clone, torch.Tensor.long, torch.Tensor.float
OTHER_MASK_CONVERTERS = torch.Tensor.tolist, lambda mask: mask[:1], lambda mask: mask[:, 1:]
# Each pair is `mask_replace_prob` and `random_replace_prob`.
VALID_REPLACEMENTS = (0.8, 0.1), (0.8, 0.2), (1.0, 0.0), (0.0, 1.0), (0.3, 0.0), (0.35, 0.45)
OTHER_REPLACEMENTS = (1, 0.1), (0.8, 0.5), (-0.1, 0.1)


@pytest.fixture(scope="module")
def tokenizer():
    return make_warmed_up_tokenizer()


def assert_same_masking(collator, input_ids, special_tokens_mask=None, seed=None):
    """Compare the outcome, the mutated input and the next random numbers with upstream's."""

    def mask_copy():
        seed_random_generators()
        collator.generator = None if seed is None else torch.Generator().manual_seed(seed)
        inputs = input_ids.clone()
        tensors = []

        def mask_tokens():
            tensors.extend(collator.torch_mask_tokens(inputs, special_tokens_mask))
            return tensors[0] is inputs

        outcome = capture_outcome(mask_tokens)
        layouts = [(tensor.dtype, tensor.shape, tensor.stride()) for tensor in tensors]
        values = [tensor.clone().numpy().tobytes() for tensor in (inputs, *tensors)]
        for tensor in tensors:
            tensor.resize_(2 * tensor.numel())
        next_numbers = torch.rand(2), torch.rand(2, generator=collator.generator)
        return outcome, str(layouts), values, next_numbers

    return assert_same_outcome(mask_copy)


@requires_version("4.50")
@given(
    st.sampled_from(((1, 1), (2, 7), (5, 33))),
    st.sampled_from((0.0, 0.15, 0.6, 1.0, 1.5, 1)),
    st.sampled_from(VALID_REPLACEMENTS * 2 + OTHER_REPLACEMENTS),
    st.sampled_from(SUPPORTED_MASK_CONVERTERS * 2 + OTHER_MASK_CONVERTERS),
    st.none() | st.integers(0, 99),
)
def test_torch_masking_matches_upstream(
    tokenizer, shape, probability, replacement, convert_mask, seed
):
    rng = np.random.RandomState(seed or 0)
    input_ids = torch.tensor(rng.randint(-2, 14, shape))
    special_tokens_mask = convert_mask(torch.tensor(rng.rand(*shape) < 0.3))
    collator = transformers.DataCollatorForLanguageModeling(tokenizer)
    collator.mlm_probability = probability
    collator.mask_replace_prob, collator.random_replace_prob = replacement
    call_counts = assert_same_masking(collator, input_ids, special_tokens_mask, seed)
    is_valid = type(probability) is float and probability <= 1 and replacement in VALID_REPLACEMENTS
    if is_valid and convert_mask in SUPPORTED_MASK_CONVERTERS:
        assert call_counts["fast-masking"] == 1


@requires_version("4.50")
@pytest.mark.parametrize("is_transposed", [False, True])
def test_large_batch_is_masked_as_upstream(tokenizer, is_transposed):
    input_ids = torch.tensor(np.random.RandomState(0).randint(0, 10, (130, 517)))
    collator = transformers.DataCollatorForLanguageModeling(tokenizer)
    call_counts = assert_same_masking(collator, input_ids.T if is_transposed else input_ids)
    assert ("fast-masking" in call_counts) != is_transposed


@requires_version("4.50")
def test_removed_mask_token_raises_upstream_error():
    collator = transformers.DataCollatorForLanguageModeling(make_warmed_up_tokenizer())
    collator.tokenizer.mask_token = None
    assert not assert_same_masking(collator, torch.tensor([[2, 5, 6, 3]]))
