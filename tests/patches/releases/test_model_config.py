"""`AutoTokenizer` loads a tokenizer whose model has an invalid `config.json`."""

import functools

import pytest
import transformers

from tests.support import capture_outcome, patches_disabled, requires_version

pytestmark = requires_version("5")

INVALID_CONFIG = '{"model_type": "bert", "id2label": 3}'


@pytest.mark.parametrize(
    "config", [INVALID_CONFIG, '{"model_type": "new", "num_labels": "x"}', "{", "[]"]
)
def test_tokenizer_loads_and_the_config_still_raises(config, tiny_bert, tmp_path):
    tiny_bert.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(config)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).encode("a") == [2, 5, 3]
    with patches_disabled():
        expected = capture_outcome(transformers.AutoConfig.from_pretrained, tmp_path)
    assert expected[0][0] == "raised"
    assert capture_outcome(transformers.AutoConfig.from_pretrained, tmp_path) == expected


def test_tokenizer_loads_under_a_pass_through_wrapper(tiny_bert, tmp_path, monkeypatch):
    wrapped = transformers.AutoConfig.from_pretrained.__func__

    @functools.wraps(wrapped)
    def pass_through(*args, **kwargs):
        return wrapped(*args, **kwargs)

    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", classmethod(pass_through))
    tiny_bert.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(INVALID_CONFIG)
    assert transformers.AutoTokenizer.from_pretrained(tmp_path).encode("a") == [2, 5, 3]


def test_config_load_inside_the_tokenizer_load_gets_no_placeholder(
    tiny_bert, tmp_path, monkeypatch
):
    tiny_bert.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(INVALID_CONFIG)

    def load_config(cls, name_or_path, **kwargs):
        return capture_outcome(transformers.AutoConfig.from_pretrained, name_or_path)[0][0]

    monkeypatch.setattr(type(tiny_bert), "from_pretrained", classmethod(load_config))
    assert transformers.AutoTokenizer.from_pretrained(tmp_path) == "raised"
