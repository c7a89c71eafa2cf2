"""On 5.x, a directory from 4.x gives the results of unpatched 4.57.6."""

import logging
import shutil

import pytest
import tokenizers
import transformers
from tokenizers import normalizers, pre_tokenizers

import shim
from tests.support import (
    capture_outcome,
    count_patch_calls,
    download_tokenizer,
    is_version_in_range,
    load_tokenizer,
    only_patches,
    patches_disabled,
    requires_version,
)

from .directories import get_custom_directory
from .observe import observe_encodings
from .reference_version import get_reference_results

pytestmark = requires_version("5")

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The real tokenizers that the installed version loads correctly without the shim.
CORRECT_TOKENIZERS = ["bert", "gpt2"]
if is_version_in_range("5.27"):
    CORRECT_TOKENIZERS += ["roberta", "t5", "xlmr"]


def get_shim_records(caplog):
    return [record for record in caplog.records if record.name == "shim"]


def test_ids_offsets_and_decoded_text_equal_those_of_v4(subtests):
    parent_directory, reference = get_reference_results("4")
    assert len({label.split()[0] for label in reference if "/" in label}) >= 15
    for label, (directory, class_name, kwargs, expected) in reference.items():
        with subtests.test(label):
            tokenizer_class = getattr(transformers, class_name)
            tokenizer = tokenizer_class.from_pretrained(parent_directory / directory, **kwargs)
            assert observe_encodings(tokenizer) == expected


def test_hub_load_keeps_its_class_and_logs_one_warning(caplog, tmp_path):
    with patches_disabled():
        unpatched = transformers.AutoTokenizer.from_pretrained(SMOLLM)
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM)
    expected_ids = [104, 446, 256, 33]
    assert (type(tokenizer), tokenizer.encode("x =  1")) == (type(unpatched), expected_ids)
    records = get_shim_records(caplog)
    assert len(records) == (unpatched.encode("x =  1") != expected_ids)
    for record in records:
        assert record.levelno == logging.WARNING
        assert all(
            text in record.getMessage() for text in (SMOLLM, "pre-tokenizer", "SHIM_DISABLE")
        )
    tokenizer.save_pretrained(tmp_path)
    saved_backend = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert saved_backend.encode("x =  1").ids == expected_ids


def test_processor_loads_the_saved_pre_tokenizer(tmp_path):
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(get_custom_directory("digits"))
    processor = transformers.WhisperProcessor(transformers.WhisperFeatureExtractor(), tokenizer)
    processor.save_pretrained(tmp_path)
    reloaded = transformers.WhisperProcessor.from_pretrained(tmp_path).tokenizer
    assert reloaded.tokenize("1234567") == list("1234567")


@pytest.mark.parametrize("name", CORRECT_TOKENIZERS)
def test_correctly_loaded_tokenizer_is_unchanged(name, caplog):
    with patches_disabled():
        expected = load_tokenizer(name)
    with count_patch_calls() as call_counts:
        actual = load_tokenizer(name)
    assert actual.backend_tokenizer.to_str() == expected.backend_tokenizer.to_str()
    assert {**vars(actual), "_tokenizer": None} == {**vars(expected), "_tokenizer": None}
    assert (call_counts, get_shim_records(caplog)) == ({}, [])


@requires_version("5.12")
def test_t5_drops_trailing_space_and_the_generic_class_keeps_it(tmp_path):
    assert load_tokenizer("t5").encode("hi ", add_special_tokens=False) == [7102]
    generic = transformers.PreTrainedTokenizerFast.from_pretrained(download_tokenizer("t5"))
    generic.save_pretrained(tmp_path)
    assert transformers.T5Tokenizer.from_pretrained(tmp_path).encode("hi ") == [7102, 3, 1]


@pytest.mark.parametrize("kwargs", [{}, {"add_eos_token": True}])
def test_ids_depend_on_no_other_patch(kwargs):
    label = " ".join(["byte-level-llama LlamaTokenizerFast", *(f"{name}=True" for name in kwargs)])

    def load_and_observe():
        directory = get_custom_directory("byte-level-llama")
        tokenizer = transformers.LlamaTokenizer.from_pretrained(directory, **kwargs)
        return observe_encodings(tokenizer, includes_whitespace=True)

    with only_patches("tokenizer-file"):
        assert load_and_observe() == get_reference_results("4")[1][label][-1]
    with patches_disabled():
        expected = load_and_observe()
    shim.disable("tokenizer-file")
    assert load_and_observe() == expected


def test_bert_with_only_a_vocabulary_file_is_uncased_by_default(tmp_path):
    class CasedTokenizer(transformers.BertTokenizer):
        def __init__(self, vocab=None, **kwargs):
            super().__init__(vocab, False, **kwargs)

    shutil.copy(f"{download_tokenizer('bert')}/vocab.txt", tmp_path)
    load_bert = transformers.BertTokenizer.from_pretrained
    assert load_bert(tmp_path).tokenize("Paris") == ["paris"]
    assert load_bert(tmp_path, do_lower_case=False).tokenize("Paris") == ["[UNK]"]
    assert CasedTokenizer.from_pretrained(tmp_path).tokenize("Paris") == ["[UNK]"]


@pytest.mark.parametrize(
    ("unknown_id", "byte_fallback", "expected_ids"),
    [(1, False, [1]), (2, True, [3]), (2, False, [2])],
)
def test_unigram_options_come_from_the_file(unknown_id, byte_fallback, expected_ids, tmp_path):
    pieces = [(token, -1.0) for token in ("<pad>", "</s>", "<unk>", "<0x7A>", "a")]
    model = tokenizers.models.Unigram(pieces, unknown_id, byte_fallback)
    tokenizers.Tokenizer(model).save(str(tmp_path / "tokenizer.json"))
    tokenizer = transformers.T5Tokenizer.from_pretrained(tmp_path, extra_ids=0)
    assert tokenizer.encode("z", add_special_tokens=False) == expected_ids


@requires_version("5.6")  # Earlier versions raise, because they pass the keyword twice.
def test_fix_mistral_regex_overrides_the_file(tmp_path):
    vocabulary = {str(token_id): token_id for token_id in range(100_001)}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("1", "2")]))
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Whitespace(), pre_tokenizers.Punctuation()]
    )
    backend.save(str(tmp_path / "tokenizer.json"))
    model_config = '{"model_type": "mistral", "transformers_version": "4.50.0"}'
    (tmp_path / "config.json").write_text(model_config)

    def tokenize_number(tokenizer_class, **kwargs):
        return tokenizer_class.from_pretrained(tmp_path, **kwargs).tokenize("12")

    for tokenizer_class in transformers.PreTrainedTokenizerFast, transformers.GPT2Tokenizer:
        assert tokenize_number(tokenizer_class) == ["12"]
    assert tokenize_number(transformers.PreTrainedTokenizerFast, fix_mistral_regex=True) == [
        "1",
        "2",
    ]
    (tmp_path / "tokenizer_config.json").write_text('{"fix_mistral_regex": true}')
    assert len(tokenize_number(transformers.GPT2Tokenizer)) == 2


def test_legacy_llama_handles_spaces_as_its_file_does():
    tokenizer = transformers.LlamaTokenizer.from_pretrained(get_custom_directory("llama"))
    assert tokenizer.tokenize(" a<s>b") == ["▁▁", "a", "<s>", "▁b"]


def test_subclass_constructor_overrides_the_file():
    class LowercaseTokenizer(transformers.GPT2Tokenizer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self._tokenizer.normalizer = normalizers.Lowercase()

    assert LowercaseTokenizer.from_pretrained(get_custom_directory("digits")).tokenize("A") == ["a"]


@pytest.mark.parametrize("content", ["", "{", "[]", '{"model": {}}', '{"model": {"vocab": 5}}'])
def test_malformed_file_raises_the_upstream_error(tmp_path, content):
    (tmp_path / "tokenizer.json").write_text(content)
    with patches_disabled():
        expected = capture_outcome(transformers.GPT2Tokenizer.from_pretrained, tmp_path)
    assert capture_outcome(transformers.GPT2Tokenizer.from_pretrained, tmp_path) == expected
