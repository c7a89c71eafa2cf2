"""`shim.record` and `shim.verify` as context managers."""

import os
import tempfile

import pytest

import shim
from shim.cli.check.samples import make_bert_tokenizer
from tests.recording.support import format_counts


def test_failure_is_an_assertion_error_with_the_diff(tiny_bert, record_path):
    with shim.record(str(record_path)):
        tiny_bert("a")
    with pytest.raises(AssertionError, match="first difference: input_ids"):  # noqa: SIM117
        with shim.verify(record_path):
            tiny_bert("a", add_special_tokens=False)


def test_block_without_calls_keeps_the_existing_record(tiny_bert, record_path):
    with shim.record(record_path):
        tiny_bert("a")
    previous_content = record_path.read_bytes()
    with pytest.raises(shim.RecordError, match="no comparable"), shim.record(record_path):
        make_bert_tokenizer()  # A load is not a call.
    assert record_path.read_bytes() == previous_content


def test_exception_in_block_propagates_and_keeps_the_record(tiny_bert, record_path):
    with shim.record(record_path):
        tiny_bert("a")
    previous_content = record_path.read_bytes()
    for context_manager in shim.record, shim.verify:
        with pytest.raises(KeyError), context_manager(record_path):
            tiny_bert("b")["absent"]
    assert record_path.read_bytes() == previous_content


def test_block_restores_methods_environment_and_temporary_directory(
    tiny_bert, tmp_path, monkeypatch
):
    def get_state():
        methods = [dict(vars(cls)) for cls in type(tiny_bert).__mro__]
        return methods, dict(os.environ), sorted(tmp_path.iterdir())

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "record").touch()
    previous_state = get_state()
    with shim.record(tmp_path / "record"):
        tiny_bert("a")
    assert get_state() == previous_state


def test_nested_blocks_both_see_the_inner_calls(tiny_bert, tmp_path, verifier):
    def record_inner_block():
        with shim.record(tmp_path / "inner"):
            tiny_bert("a")
        tiny_bert("b")

    summary = verifier.compare_jobs(record_inner_block, lambda: (tiny_bert("a"), tiny_bert("b")))
    assert format_counts(agreed=2) in summary
    assert format_counts(agreed=1) in verifier.verify_job(
        lambda: tiny_bert("a"), tmp_path / "inner"
    )
