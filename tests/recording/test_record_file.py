"""Invalid files are rejected before the job runs, and records of format 1 still verify."""

import runpy
import sys

import pytest

import shim
from shim.cli.check import tokenizer_sample
from shim.cli.check.samples import make_bert_tokenizer
from shim.errors import CommandError
from shim.recording import runner
from tests.recording.programs import recorded
from tests.recording.support import PROGRAMS, format_counts
from tests.support import download_tokenizer, requires_version

FORMAT_1_RECORD = PROGRAMS / "recorded_format_1.record"
PRINTING_PROGRAM = ["-c", "print('ran')"]


@pytest.mark.parametrize(
    ("corrupt_content", "message"),
    [
        (None, "cannot read"),
        (lambda content: b"", "is not a record"),
        (lambda content: b"\x80\x04K\x01.", "is not a record"),
        (lambda content: b'{"patches": []}', "is not a record"),
        (lambda content: content[: len(content) // 2], "is truncated"),
        (lambda content: content.replace(b"cat", b"dog"), "was edited"),
        (lambda content: content.replace(b'"format":1', b'"format":9'), "has format 9"),
    ],
)
def test_invalid_record_is_rejected_before_the_job(corrupt_content, message, record_path, capfd):
    if corrupt_content:
        record_path.write_bytes(corrupt_content(FORMAT_1_RECORD.read_bytes()))
    with pytest.raises(CommandError, match=message):
        runner.verify_job(str(record_path), PRINTING_PROGRAM, [])
    assert capfd.readouterr().out == ""


def test_recording_overwrites_only_a_record(tmp_path, capfd):
    script = tmp_path / "job.py"
    script.write_text("pass")
    for path, message in (script, "not a record"), (tmp_path / "absent" / "file", "cannot write"):
        with pytest.raises(CommandError, match=message):
            runner.record_job(str(path), PRINTING_PROGRAM)
    assert (script.read_text(), capfd.readouterr().out) == ("pass", "")


def test_format_1_record_with_crlf_verifies(record_path, verifier, monkeypatch):
    """The job's directory and its other lines have changed since 0.3.0 recorded it on 4.57.6."""
    record_path.write_bytes(FORMAT_1_RECORD.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.setattr(sys, "argv", ["recorded.py", download_tokenizer("bert")])
    summary = verifier.verify_job(lambda: runpy.run_path(recorded.__file__, run_name="__main__"))
    assert format_counts(agreed=36) in summary


def test_format_1_record_detects_other_ids(gpt2, verifier):
    summary = verifier.verify_job(lambda: recorded.TextDataset(gpt2)[0], FORMAT_1_RECORD)
    assert "recorded: ['[CLS]', 'the', 'cat', 'sat', 'on', " in summary
    assert format_counts(differed=1, missing=35) in summary


@requires_version("4.44")  # Earlier versions have no special tokens in `get_added_vocab()`.
def test_format_1_record_of_the_tokenizer_check_verifies(verifier):
    """0.3.0 wrote this record with `check --tokenizer --record`, on 4.57.6."""
    # The recorder skips frames of the package `shim`, so the module is loaded under another name.
    collect_outputs = runpy.run_path(tokenizer_sample.__file__)["collect_outputs"]

    def verify_sample(**kwargs):
        tokenizer = make_bert_tokenizer(**kwargs)
        texts = tokenizer_sample.build_sample_texts(tokenizer)
        return verifier.verify_job(
            lambda: [collect_outputs(tokenizer, text) for text in texts],
            PROGRAMS / "sample_format_1.record",
        )

    assert format_counts(agreed=99) in verify_sample()
    assert "calls differed" in verify_sample(tokenize_chinese_chars=False)


def test_uncomparable_calls_of_format_1_fail_unless_ignored(tiny_bert, verifier):
    """0.3.0 stored no line for the call of `convert_ids_to_tokens`, whose input is an iterator."""

    def run_job():
        tiny_bert.encode("a")
        tiny_bert.convert_ids_to_tokens(iter([5]))

    path = PROGRAMS / "iterator_format_1.record"
    summary = verifier.verify_job(run_job, path)
    assert "unknown: call: 1 recorded call cannot be compared" in summary
    assert format_counts(agreed=1, ignored=1) in verifier.verify_job(
        run_job, path, ignore="unknown"
    )


def test_new_record_declares_format_2(tiny_bert, record_path):
    with shim.record(record_path):
        tiny_bert("a")
    assert record_path.read_text().startswith('{"kind":"transformers-shim record","format":2,')
