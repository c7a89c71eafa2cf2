"""A real Trainer reaches the same loss on TensorDict features as on dict features."""

import functools
import inspect

import pytest
import torch
import transformers
from transformers.trainer_utils import RemoveColumnsCollator

from shim.cli.check import samples
from tests.support import make_tensordict, patches_disabled, requires_version

from .containers import TensorclassFeature

requires_trainer = requires_version("4.56")

ID_ROWS = [[5 + index % 5] * (1 + index % 4) for index in range(8)]
DICTS = [
    {
        "input_ids": ids,
        "attention_mask": [1] * len(ids),
        "labels": index % 2,
        "reward": 0.5,
        "uid": f"u{index}",
    }
    for index, ids in enumerate(ID_ROWS)
]
TENSORDICTS = [
    make_tensordict(fields["input_ids"], labels=fields["labels"], reward=0.5, uid=fields["uid"])
    for fields in DICTS
]


def train_model(
    dataset, output_directory, trainer_class=None, collator=None, strategy=None, worker_count=0
):
    """Train a tiny BERT for two epochs with the sampling `strategy`, and return the loss."""
    transformers.set_seed(0)
    config = transformers.BertConfig(
        vocab_size=10,
        num_hidden_layers=1,
        hidden_size=8,
        intermediate_size=8,
        num_attention_heads=1,
    )
    sampling_kwargs = {}
    if "group_by_length" in inspect.signature(transformers.TrainingArguments).parameters:
        sampling_kwargs["group_by_length"] = strategy == "group_by_length"
    elif strategy:
        sampling_kwargs["train_sampling_strategy"] = strategy
    arguments = transformers.TrainingArguments(
        str(output_directory),
        per_device_train_batch_size=2,
        num_train_epochs=2,
        learning_rate=0.01,
        use_cpu=True,
        report_to=[],
        save_strategy="no",
        disable_tqdm=True,
        dataloader_num_workers=worker_count,
        **sampling_kwargs,
    )
    trainer = (trainer_class or transformers.Trainer)(
        transformers.BertForSequenceClassification(config),
        arguments,
        collator or transformers.DataCollatorWithPadding(samples.make_bert_tokenizer()),
        dataset,
    )
    return trainer.train().training_loss


@requires_trainer
@pytest.mark.parametrize(
    ("strategy", "worker_count"),
    [
        # The collator runs in the workers, but the samplers always run in the main process.
        (None, 2),
        ("group_by_length", 0),
        pytest.param("batch_rebalance", 0, marks=requires_version("5.17")),
    ],
)
def test_tensordicts_give_same_loss_as_dicts(tmp_path, strategy, worker_count):
    with patches_disabled():
        expected = train_model(DICTS, tmp_path, strategy=strategy)
        with pytest.raises((TypeError, ValueError)):
            train_model(TENSORDICTS, tmp_path, strategy=strategy)
    loss = train_model(TENSORDICTS, tmp_path, strategy=strategy, worker_count=worker_count)
    assert loss == expected


@requires_trainer
def test_custom_collator_receives_unfiltered_tensordicts(tmp_path):
    tokenizer, rewards = samples.make_bert_tokenizer(), []

    def collate_features(features):
        rewards.extend(float(feature["reward"]) for feature in features)
        return tokenizer.pad([feature.exclude("uid", "reward") for feature in features])

    loss = train_model(TENSORDICTS, tmp_path, collator=collate_features)
    assert loss == train_model(DICTS, tmp_path)
    assert set(rewards) == {0.5}


@requires_trainer
def test_numeric_unused_column_reaches_compute_loss(tmp_path):
    class WeightedTrainer(transformers.Trainer):
        def compute_loss(self, model, inputs, **_):
            return inputs.pop("reward").mean() * model(**inputs).loss

    dataset = [
        transformers.BatchEncoding({key: fields[key] for key in fields if key != "uid"})
        for fields in DICTS
    ]
    with patches_disabled():
        expected = train_model(dataset, tmp_path, WeightedTrainer)
    assert train_model(dataset, tmp_path, WeightedTrainer) == expected


@requires_trainer
def test_sampler_measures_tensorclass_features():
    from transformers.trainer_pt_utils import DistributedLengthGroupedSampler

    dataset = [
        TensorclassFeature(torch.ones(length), torch.ones(length), batch_size=[])
        for length in (3, 1)
    ]
    assert DistributedLengthGroupedSampler(2, dataset, num_replicas=1, rank=0).lengths == [3, 1]


def test_collator_receives_unused_columns_that_it_reads(bert):
    masking_collator = transformers.DataCollatorForLanguageModeling(bert, mlm_probability=1.0)
    collator = RemoveColumnsCollator(masking_collator, ["input_ids"])
    fields = {"input_ids": [2000, 2001], "special_tokens_mask": [1, 0], "reward": 0.5}
    batch = collator([transformers.BatchEncoding(fields)])
    assert (batch["labels"].tolist(), "reward" in batch) == ([[-100, 2001]], True)


def test_pad_override_receives_string_column(tiny_bert):
    class UidReadingTokenizer(type(tiny_bert)):
        @functools.wraps(type(tiny_bert).pad)
        def pad(self, features, **kwargs):
            return {"uid": [feature["uid"] for feature in features]}

    tiny_bert.__class__ = UidReadingTokenizer
    collator = RemoveColumnsCollator(transformers.DataCollatorWithPadding(tiny_bert), ["input_ids"])
    assert collator([transformers.BatchEncoding({"input_ids": [5], "uid": "u1"})]) == {
        "uid": ["u1"]
    }
