"""Each fix applies to a tokenizer with a backend of fastokens, or `status` says that it cannot."""

import pytest
import transformers
from tokenizers import pre_tokenizers, processors

import shim
from shim.cli.check import reproducers
from shim.patches import PATCHES
from tests.support import capture_outcome, get_patch_state, patches_disabled, requires_version

from .helpers import build_backend, enable_fastokens, load_with_fastokens, save_directory

# The reproducers that cannot run on fastokens, although their patches do not depend on the backend.
UNSUPPORTED_REPRODUCERS = {
    "mistral-check": "unsupported pre-tokenizer type",
    "offset-padding": "does not track character offsets",
    "segment-ids": "unsupported normalizer type",
    "special-tokens-map": "unsupported normalizer type",
}
# `test_shared_settings` and the tests below replace these reproducers, which need other tokenizers.
REPLACED_REPRODUCERS = "model-columns", "removed-methods", "shared-settings"
TESTED_PATCHES = [
    patch
    for patch in PATCHES
    if get_patch_state(patch.name) != "not needed" and patch.name not in REPLACED_REPRODUCERS
]


def tokenize_through_ids(tokenizer, text, add_special_tokens=False):
    """Replace `tokenize`, which raises on a backend of fastokens."""
    input_ids = tokenizer.encode(text, add_special_tokens=add_special_tokens)
    return tokenizer.convert_ids_to_tokens(input_ids)


def save_gpt2_directory(directory, pre_tokenizer):
    backend = build_backend()
    backend.pre_tokenizer, backend.post_processor = pre_tokenizer, processors.ByteLevel()
    backend.normalizer = None
    add_prefix_space = getattr(pre_tokenizer, "add_prefix_space", False)
    config = {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": add_prefix_space}
    return save_directory(directory, backend, **config)


@pytest.mark.parametrize("patch", TESTED_PATCHES, ids=lambda patch: patch.name)
def test_reproducer_is_correct_or_limit_is_declared(patch, directory, monkeypatch):
    fast_class = transformers.PreTrainedTokenizerFast
    monkeypatch.setattr(fast_class, "tokenize", tokenize_through_ids)
    with enable_fastokens():
        monkeypatch.setitem(
            reproducers._SAMPLE_FACTORIES,
            "tokenizer",
            lambda: fast_class.from_pretrained(directory),
        )
        outcome = reproducers.run_reproducer(patch)
    monkeypatch.undo()
    if outcome.is_correct is None:
        pytest.skip(outcome.text)
    if patch.name in UNSUPPORTED_REPRODUCERS:
        assert UNSUPPORTED_REPRODUCERS[patch.name] in outcome.text
    else:
        assert outcome.is_correct or patch.fastokens_limit, outcome.traceback or outcome.text


def test_status_reports_declared_limits(tokenizer):
    limits = {patch.name: patch.fastokens_limit for patch in PATCHES}
    applied_patches = [patch for patch in shim.status() if patch.state is shim.State.APPLIED]
    details = {patch.name: patch.detail for patch in applied_patches if patch.detail}
    assert "custom-copies" in details
    assert details == {
        patch.name: f"with a fastokens backend, {limits[patch.name]}"
        for patch in applied_patches
        if limits[patch.name]
    }


@requires_version("5")
class TestVersion5:
    def test_tokenizer_file_supplies_pre_tokenizer(self, tmp_path):
        byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False)
        pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(True), byte_level])
        directory = save_gpt2_directory(tmp_path, pre_tokenizer)
        with patches_disabled():
            assert len(load_with_fastokens(directory, "AutoTokenizer").encode("11")) == 1
        assert len(load_with_fastokens(directory, "AutoTokenizer").encode("11")) == 2

    def test_flag_changes_only_its_token(self, tokenizer):
        tokenizer.bos_token = "[CLS]"
        tokenizer.add_bos_token = False
        assert tokenizer.encode("a") == [5, 3]

    @pytest.mark.parametrize("class_name", ["AutoTokenizer", "GPT2TokenizerFast"])
    @pytest.mark.parametrize("has_prefix_space", [False, True])
    def test_restored_methods_match_default_backend(self, class_name, has_prefix_space, tmp_path):
        def call_methods(tokenizer):
            return [
                capture_outcome(tokenizer.encode_plus, "a b"),
                capture_outcome(tokenizer.batch_encode_plus, ["a b", "c"], padding=True),
                capture_outcome(tokenizer.prepare_for_model, [5, 6]),
                capture_outcome(tokenizer.build_inputs_with_special_tokens, [5], [6]),
                capture_outcome(tokenizer.get_special_tokens_mask, [5, 6]),
                capture_outcome(tokenizer, "a b", add_prefix_space=True),
            ]

        directory = save_gpt2_directory(tmp_path, pre_tokenizers.ByteLevel(has_prefix_space))
        expected = call_methods(getattr(transformers, class_name).from_pretrained(directory))
        assert call_methods(load_with_fastokens(directory, class_name)) == expected

    def test_removing_prefix_space_raises(self, tmp_path):
        directory = save_gpt2_directory(tmp_path, pre_tokenizers.ByteLevel(add_prefix_space=True))
        tokenizer = load_with_fastokens(directory, "GPT2TokenizerFast")
        with pytest.raises(ValueError, match="Pass it to from_pretrained"):
            tokenizer("a", add_prefix_space=False)
