"""On a GPU, the results, dtypes and devices equal those of unpatched transformers."""

import contextlib
import copy

import pytest
import torch
import transformers
from tensordict import TensorDict

from tests.collating import collate_with_seed, make_features, parametrize_entry_points
from tests.support import capture_outcome, patches_disabled, requires_version

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

ROW_LENGTHS = (4, 2, 6), (4, 4), (2,), (300, 180, 2, 64) * 8


@contextlib.contextmanager
def set_default_device():
    torch.set_default_device("cuda")
    try:
        yield
    finally:
        torch.set_default_device(None)


@contextlib.contextmanager
def set_default_tensor_type():
    torch.set_default_tensor_type(torch.cuda.FloatTensor)
    try:
        yield
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)


parametrize_default_devices = pytest.mark.parametrize(
    "use_cuda_by_default",
    [lambda: torch.device("cuda"), set_default_device, set_default_tensor_type],
    ids=["torch.device", "set_default_device", "set_default_tensor_type"],
)


def convert_to_tensors(features, devices=("cuda",), dtype=torch.int64):
    """Convert each feature's values to tensors. The features cycle through `devices`."""
    return [
        {
            key: torch.tensor(value, dtype=dtype, device=devices[index % len(devices)])
            for key, value in feature.items()
        }
        for index, feature in enumerate(features)
    ]


def capture_collation(make_collator, tokenizer, features):
    """Collate a copy of `features`, because some unpatched collators mutate them."""
    return capture_outcome(collate_with_seed, make_collator, tokenizer, copy.deepcopy(features))


def list_values(batch):
    return {
        key: value.tolist() if hasattr(value, "tolist") else value for key, value in batch.items()
    }


@parametrize_entry_points
@pytest.mark.parametrize("devices", [("cuda",), ("cuda", "cpu")], ids="+".join)
@pytest.mark.parametrize("dtype", [torch.int64, torch.int32], ids=str)
def test_cuda_features_give_the_unpatched_result(
    tiny_bert, entry_point, make_collator, label_key, layout, devices, dtype
):
    for lengths in ROW_LENGTHS:
        list_features = make_features(lengths, label_key, layout)
        features = convert_to_tensors(list_features, devices, dtype)
        capture_collation(make_collator, tiny_bert, list_features)  # Emits the one-time warnings.
        with patches_disabled():
            expected = capture_collation(make_collator, tiny_bert, features)
        actual = capture_collation(make_collator, tiny_bert, features)
        if expected[0][0] == "returned" and entry_point != "flattening":
            assert actual == expected
        elif actual[0][0] == "returned":
            # Upstream raises, or its flattening collator adds tensors instead of joining them.
            batch = collate_with_seed(make_collator, tiny_bert, features)
            list_batch = collate_with_seed(make_collator, tiny_bert, list_features)
            assert list_values(batch) == list_values(list_batch)
        else:
            assert actual[0][:2] == expected[0][:2]


@parametrize_entry_points
def test_cuda_tensordicts_give_the_result_of_dicts(
    tiny_bert, entry_point, make_collator, label_key, layout
):
    for lengths in ROW_LENGTHS:
        features = convert_to_tensors(make_features(lengths, label_key, layout))
        tensordicts = [TensorDict(feature, batch_size=[], device="cuda") for feature in features]
        expected, _, _ = capture_collation(make_collator, tiny_bert, features)
        assert capture_collation(make_collator, tiny_bert, tensordicts)[0] == expected


@parametrize_entry_points
@parametrize_default_devices
def test_collators_follow_the_default_device(
    tiny_bert, entry_point, make_collator, label_key, layout, use_cuda_by_default
):
    for lengths in ROW_LENGTHS:
        features = make_features(lengths, label_key, layout)
        capture_collation(make_collator, tiny_bert, features)  # Emits the one-time warnings.
        with use_cuda_by_default():
            with patches_disabled():
                expected = capture_collation(make_collator, tiny_bert, features)
            assert capture_collation(make_collator, tiny_bert, features) == expected


@parametrize_default_devices
@pytest.mark.parametrize("text", ["a b", ["a b", "c"], ["a b c " * 40] * 40])
def test_tokenizer_follows_the_default_device(tiny_bert, use_cuda_by_default, text):
    with use_cuda_by_default():
        with patches_disabled():
            expected = capture_outcome(tiny_bert, text, padding=True, return_tensors="pt")
        assert capture_outcome(tiny_bert, text, padding=True, return_tensors="pt") == expected


def test_empty_text_gives_integers_on_the_default_device(tiny_bert):
    with torch.device("cuda"):
        ids = tiny_bert([""], add_special_tokens=False, return_tensors="pt")["input_ids"]
    assert (ids.shape, ids.dtype, ids.is_cuda) == ((1, 0), torch.int64, True)


@pytest.mark.parametrize("device", ["cuda", 0, torch.device("cuda", 0)], ids=repr)
@pytest.mark.parametrize("kwargs", [{}, {"non_blocking": True}], ids=str)
def test_batch_moves_to_the_device(tiny_bert, device, kwargs):
    def move_batch():
        return tiny_bert(["a b", "c"], padding=True, return_tensors="pt").to(device, **kwargs)

    with patches_disabled():
        expected = capture_outcome(move_batch)
    assert capture_outcome(move_batch) == expected


def test_batch_with_strings_and_a_nested_batch_moves_to_the_device():
    nested_batch = transformers.BatchEncoding({"x": torch.ones(1)})
    batch = transformers.BatchEncoding({"uid": ["a"], "inner": nested_batch}).to("cuda")
    assert (batch["uid"], batch["inner"]["x"].is_cuda) == (["a"], True)


@requires_version("4.56")
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_trainer_reaches_the_unpatched_loss(tiny_bert, tmp_path, device):
    def train_model(dataset):
        transformers.set_seed(0)
        sizes = {"vocab_size": 10, "hidden_size": 32, "intermediate_size": 32}
        config = transformers.BertConfig(num_hidden_layers=1, num_attention_heads=2, **sizes)
        model = transformers.BertForSequenceClassification(config)
        arguments = transformers.TrainingArguments(
            str(tmp_path), per_device_train_batch_size=4, report_to=[], full_determinism=True
        )
        collator = transformers.DataCollatorWithPadding(tiny_bert)
        loss = transformers.Trainer(model, arguments, collator, dataset).train().training_loss
        assert model.device.type == "cuda"
        return loss

    list_features = make_features(range(2, 34), "label", "ragged")
    features = convert_to_tensors(list_features, [device])
    try:
        with patches_disabled():
            expected = train_model(list_features)
        assert train_model(list_features) == expected
        assert train_model(features) == expected
        assert train_model([TensorDict(feature, batch_size=[]) for feature in features]) == expected
    finally:
        torch.use_deterministic_algorithms(False)
