"""The recorder sees every call, changes none, and reports each call that it loses."""

import errno
import json
import multiprocessing
import os
from pathlib import Path

import pytest
import transformers

import shim
from shim.core.patch import Target
from shim.recording import call_log, entries, recorder
from tests.recording.programs import recorded
from tests.recording.support import format_counts, get_location
from tests.support import capture_outcome, download_tokenizer, requires_version


def get_call_log_directory():
    return Path(json.loads(os.environ["_SHIM_CALL_LOGS"])[-1])


def test_results_errors_and_iterators_are_unchanged(tiny_bert, record_path, capsys):
    def make_calls():
        return [
            capture_outcome(tiny_bert.convert_ids_to_tokens, iter([5, 6])),
            capture_outcome(tiny_bert, "a", return_tensors="pt"),
            capture_outcome(tiny_bert, None),
        ]

    expected = make_calls()
    with shim.record(record_path):
        assert make_calls() == expected
    assert "recorded 3 calls" in capsys.readouterr().err


METHOD_ARGUMENTS = {
    "encode": ("a",),
    "encode_plus": ("a",),
    "batch_encode_plus": (["a"],),
    "prepare_seq2seq_batch": (["a"],),
    "tokenize": ("a",),
    "pad": ([{"input_ids": [5]}],),
    "decode": ([5],),
    "batch_decode": ([[5]],),
    "convert_tokens_to_ids": ("a",),
    "convert_ids_to_tokens": (5,),
    "convert_tokens_to_string": (["a"],),
    "prepare_for_model": ([5],),
    "truncate_sequences": ([5, 6], None, 1),
    "build_inputs_with_special_tokens": ([5],),
    "create_token_type_ids_from_sequences": ([5],),
    "get_special_tokens_mask": ([5], None, True),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_each_method_is_recorded_once_even_if_the_shim_adds_it(tiny_bert, record_path, capsys):
    with shim.record(record_path):
        for method_name, args in METHOD_ARGUMENTS.items():
            getattr(tiny_bert, method_name)(*args)
    record_entries = map(json.loads, record_path.read_text().splitlines()[1:-1])
    call_names = [entry[3] for entry in record_entries if entry[0] == "site"]
    assert call_names == list(METHOD_ARGUMENTS)
    assert f"recorded {len(METHOD_ARGUMENTS)} calls" in capsys.readouterr().err


@requires_version("4.22")
def test_call_with_only_a_target_text_is_recorded(tiny_bert, verifier):
    summary = verifier.compare_jobs(
        lambda: tiny_bert(text_target="a"), lambda: tiny_bert(text_target="a")
    )
    assert format_counts(agreed=1) in summary


@requires_version("4.44")
def test_encoding_inside_an_unhooked_method_is_recorded(verifier):
    whisper = transformers.WhisperTokenizerFast.from_pretrained(download_tokenizer("gpt2"))
    summary = verifier.compare_jobs(
        lambda: whisper.get_prompt_ids("a"), lambda: whisper.get_prompt_ids("b")
    )
    assert format_counts(missing=1, new=1) in summary


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_order_fork_workers_and_random_masks_do_not_matter(bert, verifier):
    summary = verifier.compare_jobs(
        lambda: recorded.run_job(bert), lambda: recorded.run_job(bert, "fork")
    )
    assert format_counts(agreed=36) in summary


@pytest.mark.slow
@pytest.mark.parametrize("start_method", ["spawn", "forkserver"])
def test_worker_calls_are_recorded_at_the_parents_line(start_method, bert, verifier, record_path):
    # A forkserver that starts here never sees the environment variables of the block.
    process = multiprocessing.get_context(start_method).Process(target=int)
    process.start()
    process.join()
    summary = verifier.compare_jobs(
        lambda: recorded.run_job(bert, start_method), lambda: recorded.run_job(bert)
    )
    assert format_counts(agreed=36) in summary
    location = get_location(recorded.run_job, 3)
    assert f'{location}","DataCollatorForLanguageModeling"' in record_path.read_text()


def test_stored_values_are_bounded(tiny_bert, record_path, monkeypatch):
    monkeypatch.setattr(entries, "_MAX_EXAMPLE_BYTES_PER_LINE", 10_000)
    with shim.record(record_path):
        for index in range(100):
            tiny_bert.encode(f"{index} " + "a " * 100)
    kinds = [json.loads(line)[0] for line in record_path.read_text().splitlines()[1:-1]]
    assert kinds.count("call") == 100
    assert 0 < kinds.count("example") < 50


def raise_disk_full(*args):
    raise OSError(errno.ENOSPC, "No space left on device")


def fail_to_write(monkeypatch):
    monkeypatch.setattr(call_log, "write", raise_disk_full)


def fail_to_capture(monkeypatch):
    monkeypatch.setattr(entries, "split_arguments", raise_disk_full)


def write_partial_line(monkeypatch):
    (get_call_log_directory() / "1-1.jsonl").write_text('["call", "12')


@pytest.mark.filterwarnings("ignore::shim.ShimWarning")
@pytest.mark.parametrize("lose_calls", [fail_to_write, fail_to_capture, write_partial_line])
def test_lost_call_fails_both_record_and_verify(lose_calls, tiny_bert, record_path, verifier):
    def run_job():
        tiny_bert("a")
        with pytest.MonkeyPatch.context() as monkeypatch:
            lose_calls(monkeypatch)
            assert tiny_bert.encode("b") == [2, 6, 3]

    summary = verifier.compare_jobs(lambda: tiny_bert("a"), run_job)
    assert summary.endswith("FAIL: some calls could not be logged.")

    previous_content = record_path.read_bytes()
    with pytest.raises(shim.RecordError, match="could not be logged"), shim.record(record_path):
        run_job()
    assert record_path.read_bytes() == previous_content


def test_hook_that_cannot_be_installed_fails_the_recording(tiny_bert, record_path, monkeypatch):
    missing_target = Target(transformers.DataCollatorWithPadding.__module__, "absent", print)
    create_targets = recorder.create_targets
    monkeypatch.setattr(
        recorder, "create_targets", lambda *args: [*create_targets(*args), missing_target]
    )
    with pytest.warns(shim.ShimWarning, match="has no absent"):  # noqa: SIM117
        with pytest.raises(shim.RecordError, match="could not be logged"), shim.record(record_path):
            tiny_bert("a")
