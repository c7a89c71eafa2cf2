"""On a backend of fastokens, a call's settings affect no other thread, copy, pickle or save."""

import copy
import itertools
import json
import os
import pickle
import signal
import sys
from concurrent.futures import wait
from contextlib import suppress
from functools import partial

import pytest

from shim.patches.backend.shared_settings import fastokens_pool
from tests.patches.backend.shared_settings.helpers import (
    CALL_KWARGS,
    EXPECTED_LENGTHS,
    PADDING_KWARGS,
    TEXT,
    TIMEOUT_SECONDS,
    TRUNCATION_KWARGS,
    EncodeCallback,
    block_concurrent_call,
    count_tokens,
    run_concurrently,
    submit_to_thread,
)
from tests.support import patches_disabled

from .helpers import build_backend, load_with_fastokens, save_directory

SERIALIZERS = "deepcopy", "pickle", "save"


def get_serialized_settings(serializer, tokenizer, output_directory):
    """Return the truncation and padding in the JSON of a deep copy, a pickle or a saved file."""
    if serializer == "save":
        tokenizer.save_pretrained(output_directory)
        text = (output_directory / "tokenizer.json").read_text("utf-8")
    elif serializer == "pickle":
        text = pickle.loads(pickle.dumps(tokenizer)).backend_tokenizer.to_str()
    else:
        text = copy.deepcopy(tokenizer).backend_tokenizer.to_str()
    tokenizer_json = json.loads(text)
    return tokenizer_json["truncation"], tokenizer_json["padding"]


class TestThreads:
    def test_overlapping_call_changes_result_only_without_shim(self, tokenizer):
        backend, futures = tokenizer.backend_tokenizer, []
        encode_batch = backend.encode_batch

        def encode_after_other_call(timeout_seconds, *args, **kwargs):
            del backend.encode_batch
            futures.append(submit_to_thread(count_tokens, tokenizer, **TRUNCATION_KWARGS))
            wait(futures, timeout_seconds)
            return encode_batch(*args, **kwargs)

        backend.encode_batch = partial(encode_after_other_call, TIMEOUT_SECONDS)
        with patches_disabled():
            assert count_tokens(tokenizer) == 8
        backend.encode_batch = partial(encode_after_other_call, 0.2)
        assert count_tokens(tokenizer) == 12
        assert [future.result(TIMEOUT_SECONDS) for future in futures] == [8, 8]

    def test_concurrent_calls_and_pickles_are_correct(self, tokenizer):
        jobs = [
            partial(count_tokens, instance, **kwargs)
            for instance in (tokenizer, copy.copy(tokenizer))
            for kwargs in (*CALL_KWARGS, {"split_special_tokens": True})
        ]
        jobs += [
            partial(tokenizer, [TEXT, "[SEP]"], padding=True),
            partial(pickle.dumps, tokenizer),
        ]
        assert run_concurrently(jobs, call_count=800) == []

    def test_equal_call_does_not_wait(self, tokenizer, monkeypatch):
        monkeypatch.setattr(fastokens_pool, "WAIT_TIMEOUT_SECONDS", 2 * TIMEOUT_SECONDS)
        with block_concurrent_call(tokenizer, **TRUNCATION_KWARGS):
            future = submit_to_thread(count_tokens, tokenizer, **TRUNCATION_KWARGS)
            assert future.result(TIMEOUT_SECONDS / 2) == 8

    def test_conflicting_call_waits_for_active_call(self, tokenizer):
        with block_concurrent_call(tokenizer, **TRUNCATION_KWARGS):
            future = submit_to_thread(count_tokens, tokenizer)
            assert not wait([future], timeout=0.2).done
        assert future.result(TIMEOUT_SECONDS) == 12

    def test_wait_for_blocked_override_times_out(self, tokenizer, monkeypatch):
        monkeypatch.setattr(fastokens_pool, "WAIT_TIMEOUT_SECONDS", 0.01)
        with block_concurrent_call(tokenizer, **TRUNCATION_KWARGS):
            assert submit_to_thread(count_tokens, tokenizer).result(TIMEOUT_SECONDS / 2) == 12

    @pytest.mark.parametrize("nested_function", [count_tokens, pickle.dumps])
    def test_nested_call_does_not_wait_for_outer_call(self, tokenizer, nested_function):
        def call_without_callback():
            del tokenizer._eventual_warn_about_too_long_sequence
            return nested_function(tokenizer)

        expected = nested_function(tokenizer)
        callback = EncodeCallback(tokenizer, "after", call_without_callback)
        future = submit_to_thread(count_tokens, tokenizer, **TRUNCATION_KWARGS)
        assert future.result(fastokens_pool.WAIT_TIMEOUT_SECONDS / 2) == 8
        assert callback.result == expected

    def test_interrupted_call_does_not_block_other_threads(self, tokenizer):
        def interrupt_call(frame, event, argument):
            nonlocal remaining_calls
            if frame.f_globals["__name__"].startswith("shim."):
                remaining_calls -= 1
                if remaining_calls == 0:
                    raise KeyboardInterrupt

        for call_count in itertools.count(1):
            remaining_calls = call_count
            with suppress(KeyboardInterrupt):
                sys.settrace(interrupt_call)
                count_tokens(tokenizer, **TRUNCATION_KWARGS)
            sys.settrace(None)
            future = submit_to_thread(count_tokens, tokenizer)
            assert future.result(fastokens_pool.WAIT_TIMEOUT_SECONDS / 2) == 12
            if remaining_calls:  # The call finished before the interrupt.
                break
        assert call_count > 10

    @pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
    def test_child_forked_during_call_does_not_wait(self, tokenizer, monkeypatch):
        monkeypatch.setattr(fastokens_pool, "WAIT_TIMEOUT_SECONDS", 2 * TIMEOUT_SECONDS)
        with block_concurrent_call(tokenizer, **TRUNCATION_KWARGS):
            child_pid = os.fork()
            if child_pid == 0:
                try:
                    signal.alarm(TIMEOUT_SECONDS)
                    lengths = [count_tokens(tokenizer, **kwargs) for kwargs in CALL_KWARGS]
                    os._exit(lengths != EXPECTED_LENGTHS)
                finally:
                    os._exit(2)
            assert os.waitpid(child_pid, 0)[1] == 0


@pytest.mark.parametrize("serializer", SERIALIZERS)
class TestSerialization:
    def test_call_settings_are_omitted(self, tokenizer, serializer, tmp_path):
        tokenizer(TEXT, truncation=True, **PADDING_KWARGS)
        assert get_serialized_settings(serializer, tokenizer, tmp_path) == (None, None)
        with patches_disabled():  # The backend itself keeps them, as with fastokens alone.
            assert None not in get_serialized_settings(serializer, tokenizer, tmp_path)

    @pytest.mark.parametrize("uses_property", [False, True])
    def test_user_settings_are_kept(self, tokenizer, serializer, uses_property, tmp_path):
        backend = tokenizer.backend_tokenizer
        tokenizer(TEXT, **TRUNCATION_KWARGS)
        if uses_property:
            backend.truncation = {"max_length": 8}
        else:
            backend.enable_truncation(8)
        tokenizer(TEXT, **PADDING_KWARGS)
        truncation, padding = get_serialized_settings(serializer, tokenizer, tmp_path)
        assert (truncation["max_length"], padding) == (8, None)

    def test_file_settings_are_kept_until_call(self, serializer, tmp_path):
        backend = build_backend()
        backend.enable_truncation(5)
        tokenizer = copy.deepcopy(load_with_fastokens(save_directory(tmp_path, backend)))
        truncation, _ = get_serialized_settings(serializer, tokenizer, tmp_path / "first")
        assert truncation["max_length"] == 5
        tokenizer(TEXT)
        assert get_serialized_settings(serializer, tokenizer, tmp_path / "second") == (None, None)


def test_saved_files_equal_those_of_fastokens_alone(directory, tmp_path):
    def save_files(tokenizer, output_directory):
        tokenizer.add_tokens(["new"])
        tokenizer(TEXT)
        tokenizer.save_pretrained(output_directory)
        return {path.name: path.read_bytes() for path in output_directory.iterdir()}

    with patches_disabled():
        expected = save_files(load_with_fastokens(directory), tmp_path / "alone")
    assert save_files(load_with_fastokens(directory), tmp_path / "both") == expected


def test_pickle_loads_without_shim(tokenizer):
    tokenizer.backend_tokenizer.enable_truncation(5)
    count_tokens(tokenizer, **PADDING_KWARGS)
    pickled_tokenizer = pickle.dumps(tokenizer)
    assert b"shim." not in pickled_tokenizer
    with patches_disabled():
        assert count_tokens(pickle.loads(pickled_tokenizer)) == 12


def test_calls_do_not_change_datasets_hash(tokenizer):
    hasher = pytest.importorskip("datasets.fingerprint", exc_type=ImportError).Hasher
    with patches_disabled():
        expected = hasher.hash(tokenizer)
    for kwargs in CALL_KWARGS:
        count_tokens(tokenizer, **kwargs)
        assert hasher.hash(tokenizer) == expected
