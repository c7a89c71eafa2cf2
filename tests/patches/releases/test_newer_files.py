"""On 4.x, a directory that the newest version saved gives the results of that version."""

import json
import shutil

import pytest
import tokenizers
import transformers
from packaging.version import Version

from tests.support import (
    capture_outcome,
    count_patch_calls,
    is_version_in_range,
    load_tokenizer,
    patches_disabled,
    requires_version,
)

from .directories import COMMIT_HASH, copy_to_hub_cache, update_config
from .observe import CHAT_TEMPLATE, observe_saved_state
from .reference_version import get_reference_results

pytestmark = requires_version("4.34", "5")

PROXIES = {"https": "http://proxy.invalid"}


def get_v5_directory(name):
    return get_reference_results("5")[0] / name


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def load_and_observe(directory):
    return observe_saved_state(transformers.AutoTokenizer.from_pretrained(directory))


def test_ids_special_tokens_and_chat_template_equal_those_of_v5(subtests):
    parent_directory, reference = get_reference_results("5")
    for name, expected in reference.items():
        with subtests.test(name):
            original_files = read_files(parent_directory / name)
            if name.startswith("llama") and not is_version_in_range("4.40"):
                with pytest.raises(ValueError, match=r"split=False.*tokenizers 0\.19.*4\.40"):
                    transformers.AutoTokenizer.from_pretrained(parent_directory / name)
                continue
            assert load_and_observe(parent_directory / name) == expected
            assert read_files(parent_directory / name) == original_files


@pytest.mark.parametrize("name", ["generic", "flan-t5-small"])
def test_saved_directory_loads_without_the_shim(name, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(get_v5_directory(name))
    tokenizer.save_pretrained(tmp_path)
    with patches_disabled():
        assert load_and_observe(tmp_path) == observe_saved_state(tokenizer)


def test_keywords_override_the_files():
    tokenizer = transformers.GPT2TokenizerFast.from_pretrained(
        get_v5_directory("gpt2"), add_prefix_space=True, chat_template="custom"
    )
    assert (tokenizer.tokenize("a"), tokenizer.chat_template) == (["Ġa"], "custom")


def test_setting_that_the_generic_v5_class_ignores_stays_ignored(tmp_path):
    directory = shutil.copytree(get_v5_directory("generic"), tmp_path / "copy")
    update_config(directory, add_prefix_space=True)
    assert load_and_observe(directory) == get_reference_results("5")[1]["generic"]


@requires_version("4.39", "5")
def test_named_chat_templates_are_loaded(tmp_path):
    directory = shutil.copytree(get_v5_directory("generic"), tmp_path / "copy")
    (directory / "additional_chat_templates").mkdir()
    (directory / "additional_chat_templates" / "tool_use.jinja").write_text("tools")
    templates = transformers.AutoTokenizer.from_pretrained(directory).chat_template
    assert templates == {"default": CHAT_TEMPLATE, "tool_use": "tools"}


@pytest.mark.skipif(
    Version(tokenizers.__version__) >= Version("0.20"), reason="tokenizers supports such merges"
)
def test_unsupported_feature_is_named_in_the_error(tmp_path):
    model = {"type": "BPE", "vocab": {" ": 0, "a": 1, " a": 2}, "merges": [[" ", "a"]]}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"added_tokens": [], "model": model}))
    with pytest.raises(ValueError, match=r"contain a space.*tokenizers 0\.20.*transformers 4\.45"):
        transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)


def test_older_directories_and_unknown_classes_are_unchanged(tmp_path):
    with count_patch_calls() as call_counts:
        load_tokenizer("gpt2").save_pretrained(tmp_path)
        transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert "newer-files" not in call_counts
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "TypoTokenizer"}')
    with patches_disabled():
        expected = capture_outcome(transformers.AutoTokenizer.from_pretrained, tmp_path)
    assert capture_outcome(transformers.AutoTokenizer.from_pretrained, tmp_path) == expected


def test_distilbert_returns_no_token_type_ids(tmp_path):
    directory = shutil.copytree(get_v5_directory("distilbert-base-uncased"), tmp_path / "copy")
    (directory / "config.json").write_text('{"model_type": "distilbert"}')
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    assert list(tokenizer("a")) == ["input_ids", "attention_mask"]


def test_word_delimiter_is_not_skipped_as_a_special_token(tmp_path):
    (tmp_path / "vocab.json").write_text('{"<pad>": 0, "<unk>": 1, "|": 2, "A": 3, "B": 4}')
    named_tokens = {"word_delimiter_token": "|"}
    config = {"backend": "custom", "model_specific_special_tokens": named_tokens, **named_tokens}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    tokenizer = transformers.Wav2Vec2CTCTokenizer.from_pretrained(tmp_path)
    assert tokenizer.decode([3, 2, 4], skip_special_tokens=True) == "A B"


def test_save_by_v4_overrides_the_remaining_v5_files(tmp_path):
    directory = shutil.copytree(get_v5_directory("gpt2"), tmp_path / "copy")
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        directory, clean_up_tokenization_spaces=True
    )
    tokenizer.chat_template = "new"
    tokenizer.init_kwargs["backend"] = "tokenizers"  # Unpatched 4.x keeps this entry.
    tokenizer.save_pretrained(directory)
    reloaded = transformers.AutoTokenizer.from_pretrained(directory)
    assert reloaded.clean_up_tokenization_spaces
    # These versions read the old `chat_template.jinja` themselves, and never overwrite it.
    if not is_version_in_range("4.47", "4.52"):
        assert reloaded.chat_template == "new"


def test_loading_needs_no_temporary_directory(monkeypatch):
    parent_directory, reference = get_reference_results("5")
    monkeypatch.setattr("tempfile.tempdir", "/no/such/directory")
    assert load_and_observe(parent_directory / "gpt2") == reference["gpt2"]


@pytest.fixture
def requested_files(monkeypatch, tmp_path):
    """Mock a Hub that is reachable only through `PROXIES`, and list the shim's requests to it.

    The cache in `tmp_path` has the files of "a/b" except `config.json` and the chat template.
    """
    source_directory = get_v5_directory("bert-base-cased")
    snapshot = copy_to_hub_cache(
        source_directory, tmp_path, excluded_files=("config.json", "*.jinja")
    )
    base_module, filenames = transformers.tokenization_utils_base, []
    real_cached_file = base_module.cached_file

    def mock_cached_file(name, filename, **options):
        if options.get("revision") != COMMIT_HASH:  # Upstream requests the main branch.
            return real_cached_file(name, filename, **{**options, "local_files_only": True})
        filenames.append(filename)
        if options.get("proxies") != PROXIES:
            raise OSError("connection refused")
        return shutil.copy(source_directory / filename, snapshot)

    monkeypatch.setattr(base_module, "cached_file", mock_cached_file)
    monkeypatch.setattr(base_module, "list_repo_templates", lambda *_, **__: [], raising=False)
    return filenames


def test_download_uses_the_proxies_of_the_call(requested_files, tmp_path, caplog):
    tokenizer = transformers.BertTokenizerFast.from_pretrained(
        "a/b", cache_dir=tmp_path, proxies=PROXIES
    )
    assert "config.json" in requested_files
    assert "download failed" not in caplog.text
    if not is_version_in_range("4.47"):  # Later versions download the template themselves.
        assert tokenizer.chat_template == CHAT_TEMPLATE


def test_failed_download_logs_a_warning_and_the_load_succeeds(requested_files, tmp_path, caplog):
    tokenizer = transformers.BertTokenizerFast.from_pretrained("a/b", cache_dir=tmp_path)
    assert tokenizer.tokenize("Red") == ["Red"]
    assert "config.json" in requested_files
    assert "a/b is loaded without config.json, because the download failed" in caplog.text
