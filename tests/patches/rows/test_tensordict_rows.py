"""Real tokenizers pad lists of TensorDicts."""

import os

import pytest
import torch
import transformers

from tests.support import (
    capture_outcome,
    is_version_in_range,
    load_luke,
    make_tensordict,
    patches_disabled,
    requires_version,
)


@pytest.fixture
def features():
    return [make_tensordict([9, 8, 7]), make_tensordict([6, 5])]


def test_padding_collator_accepts_tensordicts(xlmr, features):
    collator = transformers.DataCollatorWithPadding(xlmr)
    with patches_disabled():
        unpatched_result = capture_outcome(collator, features)[0]
    assert (unpatched_result[0] == "raised") == is_version_in_range("4.55", "5")
    batch = collator(features)
    assert batch["input_ids"].tolist() == [[9, 8, 7], [6, 5, 1]]
    assert batch["attention_mask"].tolist() == [[1, 1, 1], [1, 1, 0]]


def test_language_model_collator_accepts_tensordicts(xlmr, features):
    collator = transformers.DataCollatorForLanguageModeling(xlmr, mlm=False)
    assert collator(features)["labels"].tolist() == [[9, 8, 7], [6, 5, -100]]


def test_pad_accepts_tensordicts_by_keyword(bert, features):
    batch = bert.pad(encoded_inputs=tuple(features))
    assert batch["input_ids"].tolist() == [[9, 8, 7], [6, 5, 0]]


@pytest.mark.parametrize("class_name", ["LukeTokenizer", "MLukeTokenizer"])
def test_luke_pad_accepts_tensordicts_and_empty_input(class_name, features, tmp_path):
    tokenizer = load_luke(tmp_path, class_name)
    assert tokenizer.pad(features)["input_ids"].tolist() == [[9, 8, 7], [6, 5, 1]]
    assert tokenizer.pad([])["input_ids"] == []
    assert tokenizer.pad([{"input_ids": []}] * 2)["input_ids"] == [[], []]
    ids = tokenizer.pad({"input_ids": [[]]}, return_tensors="pt")["input_ids"]
    assert (ids.shape, ids.dtype) == ((1, 0), torch.int64)


@requires_version("4.54", "5")
def test_mistral_pad_accepts_tensordicts(features):
    mistral_common = pytest.importorskip("mistral_common")
    from transformers.tokenization_mistral_common import MistralCommonTokenizer

    path = os.path.join(mistral_common.__path__[0], "data", "tekken_240911.json")
    tokenizer = MistralCommonTokenizer(path, padding_side="right")
    ids = tokenizer.pad(features)["input_ids"]
    assert ids.tolist() == [[9, 8, 7], [6, 5, tokenizer.pad_token_id]]
