"""Concurrent and reentrant calls return their single-threaded results, and never deadlock."""

import contextlib
import copy
import itertools
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from shim.cli.check.samples import make_bert_tokenizer
from shim.patches.backend.shared_settings.pool import get_backend_pool
from tests.support import count_patch_calls, is_version_in_range, requires_version

from .helpers import (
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

for_each_stage = pytest.mark.parametrize(
    "stage", ["after", pytest.param("during", marks=requires_version("4.34"))]
)


def count_tokens_in_thread(tokenizer, **kwargs):
    return submit_to_thread(count_tokens, tokenizer, **kwargs).result(TIMEOUT_SECONDS)


class TestThreads:
    def test_concurrent_calls_use_their_own_settings(self, bert):
        jobs = [partial(bert, TEXT, **kwargs) for kwargs in CALL_KWARGS]
        assert [len(job()["input_ids"]) for job in jobs] == EXPECTED_LENGTHS
        assert run_concurrently(jobs, 20_000) == []

    def test_encoding_is_concurrent_with_decoding_saving_and_pickling(self, tiny_bert, tmp_path):
        def save_tokenizer():
            directory = tmp_path / str(threading.get_ident())
            tiny_bert.save_pretrained(directory)
            return (directory / "tokenizer.json").read_text()

        jobs = [
            partial(tiny_bert, [TEXT, "a"], padding=True),
            partial(tiny_bert, [TEXT.split()], is_split_into_words=True, **PADDING_KWARGS),
            partial(tiny_bert.encode, TEXT, **TRUNCATION_KWARGS),
            partial(tiny_bert.tokenize, TEXT),
            partial(tiny_bert.batch_decode, [[5, 6], [7]]),
            partial(pickle.dumps, tiny_bert),
            lambda: copy.deepcopy(tiny_bert).backend_tokenizer.truncation,
            save_tokenizer,
        ]
        if is_version_in_range("4.42"):
            jobs += [
                partial(tiny_bert, "[SEP]", split_special_tokens=flag) for flag in (True, False)
            ]
        if is_version_in_range(max_version_exclusive="5"):
            jobs += [partial(tiny_bert.batch_encode_plus, [TEXT], **TRUNCATION_KWARGS)]
        assert run_concurrently(jobs, 3000) == []

    @for_each_stage
    def test_blocked_call_does_not_block_other_calls(self, tiny_bert, stage):
        with count_patch_calls() as call_counts:  # noqa: SIM117
            with block_concurrent_call(tiny_bert, stage, **TRUNCATION_KWARGS):
                lengths = [count_tokens_in_thread(tiny_bert, **kwargs) for kwargs in CALL_KWARGS]
        assert lengths == EXPECTED_LENGTHS
        assert call_counts["shared-settings"] == 2  # The call with equal settings needs no replica.

    @pytest.mark.parametrize("kwargs", CALL_KWARGS)
    def test_calls_with_equal_settings_use_no_replica(self, kwargs):
        with count_patch_calls() as call_counts:
            for _ in range(20):
                tokenizer = make_bert_tokenizer()
                count_tokens(tokenizer, truncation=True, max_length=5)
                with ThreadPoolExecutor(8) as executor:
                    lengths = executor.map(partial(count_tokens, **kwargs), [tokenizer] * 200)
                    assert len(set(lengths)) == 1
        assert "shared-settings" not in call_counts

    def test_calls_with_equal_settings_share_one_replica(self, tiny_bert):
        with block_concurrent_call(tiny_bert, **TRUNCATION_KWARGS):
            assert (
                run_concurrently([partial(count_tokens, tiny_bert, **PADDING_KWARGS)], 2000) == []
            )
        assert len(get_backend_pool(tiny_bert)._replicas) == 1

    @requires_version("4.42")
    def test_split_special_tokens_does_not_race_with_building_replicas(self):
        """Replicas are built during the first calls, so each iteration uses a new tokenizer."""
        call_kwargs = [*CALL_KWARGS, *[{"split_special_tokens": True}] * 2]
        original = make_bert_tokenizer()
        for _ in range(200):
            tokenizer = copy.deepcopy(original)
            jobs = [partial(tokenizer, "[SEP]", **kwargs) for kwargs in call_kwargs]
            assert run_concurrently(jobs, 160) == []
            assert get_backend_pool(tokenizer)._can_build_replicas


class TestNoDeadlock:
    def test_reentrant_call_with_other_settings(self, tiny_bert):
        def call_again():
            return count_tokens(tiny_bert, **PADDING_KWARGS), tiny_bert.backend_tokenizer.to_str()

        callback = EncodeCallback(tiny_bert, "after", call_again)
        assert count_tokens_in_thread(tiny_bert, **TRUNCATION_KWARGS) == 8
        assert callback.result == (64, tiny_bert.backend_tokenizer.to_str())

    def test_reentrant_calls_from_many_threads(self, tiny_bert):
        thread_state = threading.local()

        def call_again(*_):
            if not getattr(thread_state, "is_nested", False):
                thread_state.is_nested = True
                assert count_tokens(tiny_bert, **PADDING_KWARGS) == 64
                thread_state.is_nested = False

        tiny_bert._eventual_warn_about_too_long_sequence = call_again
        jobs = [partial(count_tokens, tiny_bert, **kwargs) for kwargs in CALL_KWARGS]
        assert run_concurrently(jobs, 2000) == []

    @pytest.mark.parametrize("batch_size", [1, 8])
    def test_custom_component_calls_its_tokenizer(self, tiny_bert, batch_size):
        callback = EncodeCallback(tiny_bert, "during", partial(tiny_bert.tokenize, "a"))
        submit_to_thread(tiny_bert, [TEXT] * batch_size).result(TIMEOUT_SECONDS)
        assert callback.result == ["a"]

    @requires_version("4.34")
    def test_custom_component_calls_its_tokenizer_with_other_settings(self, tiny_bert):
        callback = EncodeCallback(
            tiny_bert, "during", partial(count_tokens, tiny_bert, **TRUNCATION_KWARGS)
        )
        assert (count_tokens_in_thread(tiny_bert), callback.result) == (12, 8)

    @pytest.mark.parametrize("error_class", [ValueError, KeyboardInterrupt])
    def test_exception_releases_backend(self, tiny_bert, error_class):
        def raise_error():
            raise error_class

        EncodeCallback(tiny_bert, "after", raise_error)
        with pytest.raises(error_class):
            count_tokens(tiny_bert, **TRUNCATION_KWARGS)
        assert copy.deepcopy(tiny_bert).backend_tokenizer.truncation is None
        assert count_tokens_in_thread(tiny_bert) == 12

    def test_interrupt_at_any_line_leaves_consistent_state(self, tiny_bert):
        expected_pickle = pickle.dumps(tiny_bert)
        count_tokens(tiny_bert)

        def trace_line(frame, event, _):
            nonlocal remaining_lines
            if event == "line" and frame.f_globals["__name__"].startswith("shim."):
                remaining_lines -= 1
                if remaining_lines == 0:
                    raise KeyboardInterrupt
            return trace_line

        for line_count in itertools.count(1):
            remaining_lines = line_count
            with contextlib.suppress(KeyboardInterrupt):
                sys.settrace(trace_line)
                count_tokens(tiny_bert, **TRUNCATION_KWARGS)
            sys.settrace(None)
            assert (
                submit_to_thread(pickle.dumps, tiny_bert).result(TIMEOUT_SECONDS) == expected_pickle
            )
            assert count_tokens_in_thread(tiny_bert) == 12
            if remaining_lines:  # The call finished before the interrupt.
                break
        assert line_count > 20

    @for_each_stage
    def test_child_forked_during_call_can_encode(self, tiny_bert, stage):
        with block_concurrent_call(tiny_bert, stage, **TRUNCATION_KWARGS):
            child_pid = os.fork()
            if child_pid == 0:
                try:
                    signal.alarm(TIMEOUT_SECONDS)
                    lengths = [count_tokens(tiny_bert, **kwargs) for kwargs in CALL_KWARGS]
                    os._exit(lengths != EXPECTED_LENGTHS)
                finally:
                    os._exit(2)
            assert os.waitpid(child_pid, 0)[1] == 0
