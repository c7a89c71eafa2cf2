"""A tokenizer returns `token_type_ids` if, and only if, the model's config calls for them."""

import json
import shutil

import pytest
import transformers

from tests.support import patches_disabled, requires_version

from .directories import get_class_directory, get_custom_directory

pytestmark = requires_version("5")

PAIR_TYPE_IDS = [0, 0, 0, 1, 1]


def get_type_ids(tokenizer):
    return tokenizer("a", "a").get("token_type_ids")


@pytest.mark.parametrize("name", ["albert-cased", "fnet"])
def test_token_type_ids_are_returned_after_a_save(name, tmp_path):
    directory = get_class_directory(f"{name}.fast")
    transformers.AutoTokenizer.from_pretrained(directory).save_pretrained(tmp_path)
    assert get_type_ids(transformers.AutoTokenizer.from_pretrained(tmp_path)) == PAIR_TYPE_IDS


@pytest.mark.parametrize(
    ("model_config", "expected"),
    [
        ({"model_type": "albert"}, PAIR_TYPE_IDS),
        ({"model_type": "xlnet"}, PAIR_TYPE_IDS),
        ({"model_type": "custom", "type_vocab_size": 2}, PAIR_TYPE_IDS),
        ({"model_type": "albert", "type_vocab_size": 1}, None),
        ({"model_type": "mbart"}, None),
        (None, None),
    ],
    ids=str,
)
def test_albert_tokenizer_follows_the_model_config(model_config, expected, tmp_path):
    directory = shutil.copytree(get_class_directory("albert-cased.fast"), tmp_path / "copy")
    (directory / "config.json").unlink()
    if model_config:
        (directory / "config.json").write_text(json.dumps(model_config))
    assert get_type_ids(transformers.AlbertTokenizer.from_pretrained(directory)) == expected


def test_mbart_generates_from_an_albert_tokenizer_batch(tmp_path):
    directory = shutil.copytree(get_class_directory("albert-cased.fast"), tmp_path / "copy")
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "vocab_size": 600}
    config = transformers.MBartConfig(encoder_ffn_dim=16, decoder_ffn_dim=16, **sizes)
    config.save_pretrained(directory)
    batch = transformers.AlbertTokenizer.from_pretrained(directory)(["a"], return_tensors="pt")
    model = transformers.MBartForConditionalGeneration(config)
    assert model.generate(**batch, max_new_tokens=1).shape == (1, 2)


@pytest.mark.parametrize(("segment_count", "expected"), [(2, [0, 0, 1, 1]), (1, None)])
def test_generic_class_follows_the_model_config(segment_count, expected, tmp_path):
    directory = shutil.copytree(get_custom_directory("generic"), tmp_path / "copy")
    (directory / "config.json").write_text(json.dumps({"type_vocab_size": segment_count}))
    assert get_type_ids(transformers.PreTrainedTokenizerFast.from_pretrained(directory)) == expected


def test_explicit_model_input_names_are_kept(tmp_path):
    class CustomTokenizer(transformers.AlbertTokenizer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.model_input_names = ["input_ids", "attention_mask"]

    directory = get_class_directory("albert-cased.fast")
    load_albert = transformers.AlbertTokenizer.from_pretrained
    assert get_type_ids(CustomTokenizer.from_pretrained(directory)) is None
    assert get_type_ids(load_albert(directory, model_input_names=["input_ids"])) is None


def test_directory_saved_without_token_type_ids_is_unchanged(tmp_path):
    directory = get_class_directory("albert-cased.fast")
    with patches_disabled():
        transformers.AlbertTokenizer.from_pretrained(directory).save_pretrained(tmp_path)
    shutil.copy(directory / "config.json", tmp_path)
    assert get_type_ids(transformers.AlbertTokenizer.from_pretrained(tmp_path)) is None
