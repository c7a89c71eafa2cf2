"""Every collator accepts empty rows and empty batches."""

import numpy as np
import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from shim.cli.check import samples
from tests.collating import collate_with_seed, make_features, parametrize_entry_points
from tests.patches.rows.containers import FEW_EXAMPLES, PADDING_SIDES
from tests.support import is_version_in_range, requires_version


@pytest.fixture(scope="module")
def tokenizer():
    return samples.make_bert_tokenizer()


@parametrize_entry_points
@FEW_EXAMPLES
@given(lengths=st.lists(st.sampled_from([0, 0, 2, 4]), max_size=3), padding_side=PADDING_SIDES)
def test_empty_input_has_keys_and_dtypes_of_nonempty_batch(
    tokenizer, entry_point, make_collator, label_key, layout, lengths, padding_side
):
    def collate_features(features):
        return collate_with_seed(make_collator, tokenizer, features)

    tokenizer.padding_side = padding_side
    features = make_features(lengths, label_key, layout)
    lengths = [np.shape(feature["input_ids"])[-1] for feature in features]
    if entry_point == "flattening" and is_version_in_range("5.24") and not any(lengths):
        with pytest.raises(ValueError, match="every example is empty"):  # This error is deliberate.
            collate_features(features)
        return
    reference = collate_features(make_features([2], label_key, layout))
    batch = collate_features(features)
    if entry_point.startswith("default") and not features:
        assert batch == {}
        return
    assert set(batch) == set(reference) if features else "input_ids" in batch
    if entry_point == "flattening":
        row_count, token_count = 1, sum(lengths)
    else:
        row_count, token_count = len(features), max(lengths, default=0)
    for key, column in batch.items():
        assert type(column) is type(reference[key]), key
        assert (column.dtype, column.ndim) == (reference[key].dtype, reference[key].ndim), key
        assert len(column) == row_count, key
        assert column.ndim == 1 or column.shape[-1] == token_count, key
    if entry_point in ("tokens", "seq2seq"):
        assert ((batch["labels"] != -100) == (batch["attention_mask"] == 1)).all()


@requires_version("4.57")
@pytest.mark.parametrize("lengths", [[], [0], [0, 2], [3, 2]])
def test_whole_word_masking_accepts_empty_and_ragged_offsets(bert, lengths):
    offsets = [(0, 1), (1, 2), (2, 3)]
    features = [
        {"input_ids": [5] * length, "offset_mapping": offsets[:length]} for length in lengths
    ]
    collator = transformers.DataCollatorForLanguageModeling(
        bert, whole_word_mask=True, mask_replace_prob=1, random_replace_prob=0
    )
    assert collator(features)["labels"].shape == (len(lengths), max(lengths, default=0))
