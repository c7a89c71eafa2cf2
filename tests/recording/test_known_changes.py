"""Deliberate changes of transformers 5.x are named, and their remedies reach PASS."""

import pytest

from shim.recording.known_changes import find_known_changes
from shim.recording.record_file import Example
from tests.recording.support import PROGRAMS, format_counts
from tests.support import ROOT, download_tokenizer, requires_version


@pytest.mark.slow
@requires_version("5.27")
def test_migration_from_v4_is_diagnosed_and_then_passes(verifier, monkeypatch):
    from tests.recording.programs import migration

    download_tokenizer("gpt2")
    download_tokenizer("t5")
    monkeypatch.chdir(ROOT)
    summary = verifier.verify_job(migration.run_original_job, PROGRAMS / "migration.record")
    assert format_counts(agreed=3, differed=4) in summary
    assert summary.count("known change in 5.x") == 4
    for remedy in "return_dict=False", "[[token_id] for", "_for_bpe_", "PreTrainedTokenizerFast":
        assert remedy in summary

    summary = verifier.verify_job(migration.run_migrated_job, PROGRAMS / "migration.record")
    assert format_counts(agreed=7) in summary
    assert format_counts(agreed=2, label="Loads") in summary


def make_example(value, tokenizer_class="BertTokenizer", argument_names=(), is_slow=False):
    tokens = {"0": "<pad>", "3": "▁"}
    return Example("", value, tokens, argument_names, tokenizer_class, is_slow)


def make_load(padding_side="right", input_names=("input_ids",), tokenizer_class="BertTokenizer"):
    settings = {"padding_side": padding_side, "model_input_names": input_names}
    return make_example(settings, tokenizer_class)


IDS = make_example({"input_ids": [5]})


@pytest.mark.parametrize(
    ("call_name", "recorded", "current", "expected_remedy"),
    [
        ("tokenizer", IDS, make_example({"input_ids": [5], "token_type_ids": [0]}), "input_names"),
        (
            "from_pretrained",
            make_load(),
            make_load(input_names=("input_ids", "token_type_ids")),
            "input_names",
        ),
        (
            "from_pretrained",
            make_load("left"),
            make_load(tokenizer_class="TokenizersBackend"),
            "padding_side",
        ),
        ("encode", make_example([5, 0]), make_example([5], "SeamlessM4TTokenizer"), "padding=True"),
        ("tokenizer", IDS, make_example({}, "CodeLlamaTokenizer", ["text_pair"]), "infilling"),
        ("tokenizer", IDS, make_example({}, "Wav2Vec2CTC", ["is_split_into_words"]), "one text"),
        ("encode", make_example([5], is_slow=True), make_example([6]), "BertTokenizerLegacy"),
    ],
)
def test_known_change_is_named(call_name, recorded, current, expected_remedy):
    (change,) = find_known_changes(call_name, recorded, current)
    assert expected_remedy in change.remedy


@pytest.mark.parametrize(
    ("call_name", "recorded", "current"),
    [
        ("apply_chat_template", make_example([6]), IDS),
        ("decode", make_example("a b"), make_example("a  b")),
        ("decode", make_example("a ."), make_example("a.")),
        ("decode", make_example("raises TypeError"), make_example("a")),
        ("batch_decode", make_example(["a", "b"]), make_example(["a", "c"])),
        ("encode", make_example([5, 3]), make_example([6], "T5Tokenizer")),
        ("encode", make_example([5, 3]), make_example([5], "LlamaTokenizer")),
        ("from_pretrained", make_load("left"), make_load()),
    ],
)
def test_other_difference_gets_no_remedy(call_name, recorded, current):
    assert find_known_changes(call_name, recorded, current) == []
