"""Intercepts the outermost tokenizer and collator calls of one process, and logs them."""

from __future__ import annotations

import sys
import threading
from typing import Callable, TypeVar

from shim.core.call import Call, CallNext
from shim.core.patch import Patch
from shim.engine.manager import manager
from shim.warning import warn_once

from . import format_1
from .call_log import CallLog
from .call_sites import is_tokenizer_internal_call
from .entries import EntryBuilder, Request
from .hooks import create_method_hooks, create_targets
from .operations import LOAD
from .remote_code import RemoteCodeHooks

Result = TypeVar("Result")


class Recorder:
    """An error in the recorder never reaches the job. It marks the call log as incomplete."""

    def __init__(self, call_log: CallLog, transformers_version: str) -> None:
        settings = call_log.read_settings()
        is_format_1 = settings.record_format == 1
        excluded_names = format_1.UNRECORDED_CALL_NAMES if is_format_1 else ()
        self._call_log = call_log
        self._entry_builder = EntryBuilder(settings, transformers_version)
        self._thread_state = threading.local()
        self._is_installed = False
        self._has_recording_ended = False
        self._observer = Patch(
            name=f"the recorder of {call_log.directory}",
            summary="the result of each call is logged",
            targets=tuple(create_targets(self._record_call, excluded_names)),
            reproducer="",
            expected=None,
            on_toggle=self._handle_toggle,
        )
        # A record of format 1 has the calls that the overrides make, in place of the overrides.
        method_hooks = {} if is_format_1 else create_method_hooks(self._record_call, ())
        self._remote_code_hooks = RemoteCodeHooks(self._observer, method_hooks)

    def start(self) -> None:
        self._remote_code_hooks.install()
        manager.add_observer(self._observer)
        if not self._is_installed:  # The engine has already warned about the cause.
            self._call_log.mark_incomplete()

    def stop(self) -> None:
        manager.remove_observer(self._observer)
        self._remote_code_hooks.uninstall()

    def _handle_toggle(self, is_enabled: bool) -> None:
        """The engine disables an observer only if one of its targets cannot be hooked."""
        self._is_installed = is_enabled
        if not is_enabled:
            self._call_log.mark_incomplete()

    def _record_call(self, call_name: str | None, call_next: CallNext, call: Call) -> object:
        frame = sys._getframe(1)
        is_nested = getattr(self._thread_state, "is_in_call", False)
        if is_nested or self._has_recording_ended or is_tokenizer_internal_call(frame, call_name):
            return call_next(call)
        self._thread_state.is_in_call = True
        try:
            capture_request = self._entry_builder.capture_request
            request = self._call_safely(capture_request, call_name, call, frame)
            try:
                result = call_next(call)
            except Exception as error:
                # Libraries try several loads until one succeeds, so a failed load is not logged.
                if request and call_name != LOAD:
                    self._call_safely(self._log_call, request, None, type(error).__name__)
                raise
            if request:
                self._call_safely(self._log_call, request, result, None)
            return result
        finally:
            self._thread_state.is_in_call = False

    def _log_call(self, request: Request, result: object, error_name: str | None) -> None:
        entries = self._entry_builder.build_entries(request, result, error_name)
        try:
            self._call_log.append(entries)
        except FileNotFoundError:
            self._has_recording_ended = True
            warn_once("this process outlived its recording, so its later calls are not logged.")

    def _call_safely(self, function: Callable[..., Result], *args: object) -> Result | None:
        try:
            return function(*args)
        except Exception as error:
            self._call_log.mark_incomplete()
            warn_once(f"a call could not be logged: {type(error).__name__}: {error}")
            return None
