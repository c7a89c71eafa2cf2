"""A large tokenizer of another model than Mistral loads without a warning or a Hub request."""

import json

import pytest
import tokenizers
import transformers

from tests.support import capture_outcome, is_version_in_range, patches_disabled, requires_version

from .directories import COMMIT_HASH, copy_to_hub_cache

pytestmark = requires_version("4.57.3", "5.23")


@pytest.fixture(scope="module")
def large_directory(tmp_path_factory):
    """A tokenizer with more than 100,000 tokens, and a config for which upstream warns."""
    directory = tmp_path_factory.mktemp("large")
    vocabulary = {str(token_id): token_id for token_id in range(100_001)}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "0"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    backend.save(str(directory / "tokenizer.json"))
    tokenizer_config = {"tokenizer_class": "PreTrainedTokenizerFast", "added_tokens_decoder": {}}
    (directory / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    version_entry = {} if is_version_in_range("5.6") else {"transformers_version": "4.57.3"}
    (directory / "config.json").write_text(json.dumps({"model_type": "bert", **version_entry}))
    return directory


@pytest.fixture
def offline_hub(monkeypatch):
    def reject_request(*args, **kwargs):
        raise ConnectionError("unexpected Hub request")

    monkeypatch.setattr("huggingface_hub.model_info", reject_request)


def load_and_encode(name_or_path, **kwargs):
    return transformers.PreTrainedTokenizerFast.from_pretrained(name_or_path, **kwargs).encode("7")


def get_log_messages(name_or_path, **kwargs):
    (status, *_), _, log_messages = capture_outcome(load_and_encode, name_or_path, **kwargs)
    assert status == "returned"
    return log_messages


def test_local_directory_logs_no_warning(large_directory):
    with patches_disabled():
        assert "fix_mistral_regex" in str(get_log_messages(large_directory))
    assert get_log_messages(large_directory) == []


@requires_version("4.57.3", "5.6")
def test_local_files_only_makes_no_request(large_directory, offline_hub, tmp_path):
    copy_to_hub_cache(large_directory, tmp_path)
    with patches_disabled(), pytest.raises((ConnectionError, OSError)):
        load_and_encode("a/b", cache_dir=tmp_path, local_files_only=True)
    assert load_and_encode("a/b", cache_dir=tmp_path, local_files_only=True) == [7]


@pytest.mark.parametrize("revision", ["main", COMMIT_HASH])
def test_cached_model_logs_no_warning(
    revision, large_directory, offline_hub, tmp_path, monkeypatch
):
    copy_to_hub_cache(large_directory, tmp_path, has_main_branch=revision == "main")
    # The 5.x check searches only the default cache.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert (
        get_log_messages("a/b", cache_dir=tmp_path, local_files_only=True, revision=revision) == []
    )


def test_mistral_model_keeps_its_warning(large_directory, offline_hub, tmp_path, monkeypatch):
    snapshot = copy_to_hub_cache(large_directory, tmp_path)
    (snapshot / "config.json").write_text('{"model_type": "mistral"}')
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    log_messages = get_log_messages("a/b", cache_dir=tmp_path, local_files_only=True)
    assert "fix_mistral_regex" in str(log_messages)
