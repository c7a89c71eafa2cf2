"""The text of a verification, and the effect of ignore patterns on its verdict."""

import os

import pytest
import transformers
from tokenizers import Tokenizer, models

from shim.recording.call_sites import is_matching_location
from tests.recording.support import format_counts, get_location
from tests.support import patches_disabled, wrap_backend


def truncate_texts(tokenizer, side, texts=("a", "a b c d")):
    tokenizer.truncation_side = side
    for text in texts:
        tokenizer([text], truncation=True, max_length=4, return_tensors="np")


def test_difference_is_shown_as_tokens_with_its_line_and_test(tiny_bert, verifier, request):
    summary = verifier.compare_jobs(
        lambda: truncate_texts(tiny_bert, "right"), lambda: truncate_texts(tiny_bert, "left")
    )
    assert f"{get_location(truncate_texts, 3)}: tokenizer: 1 of 2 calls differed" in summary
    assert "first difference: input_ids[0][1]" in summary
    assert "recorded: ['[CLS]', 'a', 'b', '[SEP]'] = [2, 5, 6, 3]" in summary
    assert "now:      ['[CLS]', 'c', 'd', '[SEP]'] = [2, 7, 8, 3]" in summary
    assert f"in test {request.node.nodeid}\n" in summary
    assert format_counts(agreed=1, differed=1) in summary


def test_non_ascii_arguments_are_readable(tiny_bert, verifier):
    summary = verifier.compare_jobs(
        lambda: tiny_bert("日本 🤗 \\u0041 \u200b"), lambda: tiny_bert("a")
    )
    assert 'arguments: "日本 🤗 \\\\u0041 \\u200b"' in summary


def test_changed_dtype_is_a_difference(verifier):
    def collate_labels():
        transformers.default_data_collator([{"label": 1}, {"label": 0.5}], "np")

    def collate_unpatched():
        with patches_disabled():
            collate_labels()

    summary = verifier.compare_jobs(collate_unpatched, collate_labels)
    assert "recorded: array of int64" in summary
    assert summary.endswith("FAIL: 1 call differed.")


def test_ignore_accepts_only_failures_at_the_matching_line(tiny_bert, verifier):
    def run_job(side):
        truncate_texts(tiny_bert, side)
        tiny_bert.encode("a b c d", truncation=True, max_length=4)
        tiny_bert.encode("a b c d", truncation=True, max_length=4)

    patterns = [get_location(truncate_texts, 3), get_location(run_job, 2), "other.py"]
    summary = verifier.compare_jobs(
        lambda: run_job("right"), lambda: run_job("left"), ignore=patterns
    )
    assert format_counts(agreed=1, differed=1, ignored=2) in summary
    assert "The ignore pattern 'other.py' matched no failing call." in summary

    summary = verifier.verify_job(lambda: run_job("left"), ignore="test_summary.py")
    assert "PASS: every recorded call agreed, except 3 ignored." in summary


def test_run_in_which_every_call_is_ignored_fails(tiny_bert, verifier):
    summary = verifier.compare_jobs(lambda: tiny_bert("a"), lambda: None, ignore="*")
    assert format_counts(ignored=1) in summary
    assert summary.endswith("FAIL: no call agreed with the record, so nothing was verified.")


def test_sampling_tokenizer_fails_unless_ignored(tiny_bert, verifier):
    model = models.BPE({"a": 0, "aa": 1}, [("a", "a")], dropout=0.5)
    sampling_tokenizer = wrap_backend(Tokenizer(model))

    def run_job():
        tiny_bert("a")
        sampling_tokenizer("aaaa")

    summary = verifier.compare_jobs(run_job, run_job)
    assert "cannot be compared: the tokenizer uses dropout or sampling" in summary
    assert summary.endswith("FAIL: 1 call cannot be compared.")
    assert format_counts(agreed=1, ignored=1) in verifier.verify_job(
        run_job, ignore=get_location(run_job, 2)
    )


def test_unreadable_result_fails(tiny_bert, verifier):
    def run_job():
        tiny_bert("a")
        tiny_bert.pad([{"input_ids": [5], "metadata": object()}])

    summary = verifier.compare_jobs(run_job, run_job)
    assert "cannot read the result: object is not serializable" in summary
    assert format_counts(agreed=1, uncomparable=1) in summary


@pytest.mark.parametrize(
    ("location", "pattern", "expected"),
    [
        ("job.py:12", "job.py:12", True),
        ("job.py:12", " ./Job.py\r\n", True),
        ("job.py:12", os.path.abspath("job.py:12"), True),
        ("src/job.py:12", "job.py:*", True),
        ("src/[id].py:12", "src\\[id].py", True),
        ("trl/trainer.py:5", "*/trl/*", True),
        ("/venv/trl/trainer.py:5", "trl/*", True),
        ("/venv/trl/trainer.py:5", "/venv/trl/trainer.py:5", True),
        ("job.py:12", "job.py:1", False),
        ("my_job.py:12", "job.py", False),
        ("job.py:12", "12", False),
        ("job.py:12", "", False),
    ],
)
def test_ignore_pattern_matches_whole_path_components(location, pattern, expected):
    assert is_matching_location(location, pattern) is expected
