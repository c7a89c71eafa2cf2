"""A `tokenizer.json` in the format of tokenizers 1.0 raises an error that names the cause."""

import json

import pytest
import transformers

from tests.support import requires_version

pytestmark = requires_version("4.34")

# Format 2.0 has other post-processor items, a `piece_normalizer`, and a new version number.
TOKENIZER_JSON = {
    "version": "2.0",
    "added_tokens": [],
    "normalizer": None,
    "piece_normalizer": None,
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {
        "type": "TemplateProcessing",
        "single": [{"seq": "A", "type_id": 0}],
        "pair": [{"seq": "A", "type_id": 0}, {"seq": "B", "type_id": 1}],
    },
    "decoder": None,
    "model": {"type": "WordPiece", "unk_token": "[UNK]", "vocab": {"[UNK]": 0, "a": 1}},
}


@pytest.mark.parametrize(
    "class_name",
    ["AutoTokenizer", "BertTokenizerFast", "GPT2TokenizerFast", "PreTrainedTokenizerFast"],
)
def test_format_2_raises_an_error_that_names_the_file(class_name, tmp_path):
    (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER_JSON))
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizerFast"}')
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ValueError, match=r"has format 2\.0, which tokenizers 1\.0") as error_info:
        getattr(transformers, class_name).from_pretrained(tmp_path)
    assert str(tmp_path / "tokenizer.json") in str(error_info.value)
