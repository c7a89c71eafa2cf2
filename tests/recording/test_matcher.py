"""Which calls are compared with each other, and which runs pass."""

import numpy as np
import pytest
import transformers

import shim
from shim.cli.check.samples import make_bert_tokenizer
from tests.recording.support import format_counts, get_location


@pytest.fixture
def cased_tokenizer():
    """Unlike `tiny_bert`, this tokenizer encodes "A" as `[UNK]`."""
    return make_bert_tokenizer(do_lower_case=False)


EQUIVALENT_CALLS = {
    "encode_plus": (
        lambda tokenizer: tokenizer.encode_plus("A", "b"),
        lambda tokenizer: tokenizer("A", "b"),
    ),
    "batch_encode_plus": (
        lambda tokenizer: tokenizer.batch_encode_plus(["A"]),
        lambda tokenizer: tokenizer(["A"]),
    ),
    "keyword": (
        lambda tokenizer: tokenizer("A", "b"),
        lambda tokenizer: tokenizer(text_pair="b", text="A"),
    ),
    "default_option": (
        lambda tokenizer: tokenizer("A"),
        lambda tokenizer: tokenizer("A", padding=False, stride=0),
    ),
    "positional_option": (
        lambda tokenizer: tokenizer.encode("A", "b"),
        lambda tokenizer: tokenizer.encode("A", "b", True),
    ),
}


@pytest.mark.parametrize("name", EQUIVALENT_CALLS)
def test_edited_call_is_compared_with_its_original(name, tiny_bert, cased_tokenizer, verifier):
    original_call, edited_call = EQUIVALENT_CALLS[name]
    summary = verifier.compare_jobs(
        lambda: (original_call(tiny_bert), tiny_bert("c")),
        lambda: (tiny_bert("c"), edited_call(tiny_bert)),
    )
    assert format_counts(agreed=2) in summary
    assert "PASS: every recorded call agreed." in summary

    summary = verifier.verify_job(lambda: (tiny_bert("c"), edited_call(cased_tokenizer)))
    assert format_counts(agreed=1, differed=1) in summary
    assert summary.endswith("FAIL: 1 call differed.")


def test_array_input_matches_list_input(tiny_bert, verifier):
    summary = verifier.compare_jobs(
        lambda: tiny_bert.decode([2, 5]),
        lambda: tiny_bert.decode(np.array([2, 5]), skip_special_tokens=True),
    )
    assert format_counts(differed=1) in summary


def test_reshaped_input_agrees_only_with_identical_result(tiny_bert, cased_tokenizer, verifier):
    summary = verifier.compare_jobs(
        lambda: tiny_bert.batch_encode_plus([("A", "b"), ("c", "d")]),
        lambda: tiny_bert(["A", "c"], ["b", "d"]),
    )
    assert format_counts(agreed=1) in summary
    assert format_counts(missing=1, new=1) in verifier.verify_job(
        lambda: cased_tokenizer(["A", "c"], ["b", "d"])
    )


def test_errors_agree_only_for_the_same_input(tiny_bert, verifier):
    def encode_invalid_text(text):
        with pytest.raises((AssertionError, TypeError, ValueError)):
            tiny_bert(text)

    summary = verifier.compare_jobs(
        lambda: encode_invalid_text(1.5), lambda: encode_invalid_text(1.5)
    )
    assert format_counts(agreed=1) in summary
    assert format_counts(missing=1, new=1) in verifier.verify_job(lambda: encode_invalid_text(2.5))


def test_missing_call_fails_although_others_agree(tiny_bert, verifier):
    def encode_texts(*texts):
        for text in texts:
            tiny_bert(text)

    summary = verifier.compare_jobs(
        lambda: encode_texts("a", "a", "b"), lambda: encode_texts("a", "b")
    )
    assert f"{get_location(encode_texts, 2)}: tokenizer: 1 recorded call did not occur" in summary
    assert 'arguments: "a"' in summary
    assert summary.endswith("FAIL: 1 call in the record did not occur in this run.")


def test_new_call_passes_and_is_reported(tiny_bert, verifier):
    summary = verifier.compare_jobs(
        lambda: tiny_bert("a"), lambda: (tiny_bert("a"), tiny_bert("b"))
    )
    assert "PASS: every recorded call agreed. The record has no result for 1 new call." in summary


def test_additional_call_with_recorded_arguments_can_differ(tiny_bert, verifier):
    def encode_text():
        tiny_bert("a b c", truncation=True, max_length=3)

    def encode_with_both_sides():
        encode_text()
        tiny_bert.truncation_side = "left"
        tiny_bert("a b c", max_length=3, truncation=True)

    assert format_counts(agreed=1, differed=1) in verifier.compare_jobs(
        encode_text, encode_with_both_sides
    )


def test_results_swapped_between_lines_differ(tiny_bert, cased_tokenizer, verifier):
    def encode_with_both(student, teacher):
        student("A")
        teacher("A")

    summary = verifier.compare_jobs(
        lambda: encode_with_both(tiny_bert, cased_tokenizer),
        lambda: encode_with_both(cased_tokenizer, tiny_bert),
    )
    assert format_counts(differed=2) in summary


def test_one_line_can_serve_tokenizers_in_any_order(tiny_bert, cased_tokenizer, verifier):
    cased_tokenizer.name_or_path = tiny_bert.name_or_path

    def encode_with_each(*tokenizers):
        for tokenizer in tokenizers:
            tokenizer("A")

    summary = verifier.compare_jobs(
        lambda: encode_with_each(tiny_bert, cased_tokenizer),
        lambda: encode_with_each(cased_tokenizer, tiny_bert),
    )
    assert format_counts(agreed=2) in summary


def test_call_with_unreadable_input_is_compared_by_result(tiny_bert, verifier):
    def convert_ids(*token_ids):
        tiny_bert.convert_ids_to_tokens(iter(token_ids))

    summary = verifier.compare_jobs(lambda: convert_ids(5, 6), lambda: convert_ids(5, 6))
    assert format_counts(agreed=1) in summary
    assert format_counts(differed=1) in verifier.verify_job(lambda: convert_ids(5, 7))


@pytest.fixture
def model_directory(tiny_bert, tmp_path):
    tiny_bert.save_pretrained(tmp_path / "model")
    (tmp_path / "model" / "config.json").write_text('{"model_type": "bert"}')
    return tmp_path / "model"


def load_tokenizer(directory, **kwargs):
    return transformers.AutoTokenizer.from_pretrained(directory, **kwargs)


@pytest.mark.parametrize(
    ("kwargs", "expected"),
    [
        ({"padding_side": "left"}, "padding_side: recorded 'right', now 'left'"),
        ({"truncation_side": "left"}, "truncation_side: recorded 'right', now 'left'"),
        ({"model_max_length": 7}, ", now 7"),
        ({"model_input_names": ["input_ids"]}, ", now ['input_ids']"),
        ({"pad_token": "[UNK]"}, "pad_token_id: recorded 0, now 1"),
        ({"eos_token": "e"}, "all_special_ids: only recorded [], only now [9]"),
    ],
)
def test_changed_load_setting_fails(kwargs, expected, tiny_bert, model_directory, verifier):
    summary = verifier.compare_jobs(
        lambda: (load_tokenizer(model_directory), tiny_bert("a")),
        lambda: (load_tokenizer(model_directory, **kwargs), tiny_bert("a")),
    )
    assert expected in summary
    assert summary.endswith("FAIL: 1 load differed.")


def test_number_of_loads_is_not_compared(tiny_bert, model_directory, verifier):
    def load_twice():
        load_tokenizer(model_directory)
        type(tiny_bert).from_pretrained(model_directory)
        tiny_bert("a")

    summary = verifier.compare_jobs(
        load_twice, lambda: (load_tokenizer(model_directory), tiny_bert("a"))
    )
    assert format_counts(agreed=2, label="Loads") in summary
    assert format_counts(missing=2, label="Loads") in verifier.verify_job(lambda: tiny_bert("a"))


def test_load_keywords_are_not_stored(model_directory, record_path):
    with shim.record(record_path):
        load_tokenizer(model_directory, cache_dir="private-value")("a")
    assert "private-value" not in record_path.read_text()
