"""Starts a job's report, and prints or writes it when the job ends.

The first process that sees a value of SHIM_REPORT owns the report. The processes that it starts
inherit its description through the environment, and add their counters to its directory.
"""

from __future__ import annotations

import atexit
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shim.core import counters

from . import counter_store
from .summary import build_summary, format_summary

_REPORT_VARIABLE = "_SHIM_REPORT_STATE"  # Holds the innermost `_Report`, as JSON.
_TRUE_VALUES = "1", "true", "yes", "on"
_FALSE_VALUES = "", "0", "false", "no", "off"


class _Report(NamedTuple):
    setting: str  # The value of SHIM_REPORT for which this report was started.
    owner_pid: int
    directory: str
    is_nested: bool  # Whether `directory` is inside that of another report, which removes it.
    output_path: str | None  # None if the report is only printed.


class Reporter:
    """Emits a report when its job ends. By default, that job is this process."""

    def __init__(self, report: _Report) -> None:
        self.is_printed = report.output_path is None
        self.is_job_a_child = False
        self._report = report
        atexit.register(self._finish_report)

    def report_child_job(self, returncode: int) -> None:
        self._emit_summary(has_job_failed=returncode != 0)
        self._remove_counters()

    def _finish_report(self) -> None:
        if self._report.owner_pid != os.getpid():  # A forked process inherits `atexit` callbacks.
            return
        try:
            if not self.is_job_a_child:
                # Python does not expose the status of `sys.exit` to `atexit` callbacks.
                self._emit_summary(has_job_failed=True if _has_uncaught_exception() else None)
        finally:
            self._remove_counters()

    def _remove_counters(self) -> None:
        if not self._report.is_nested:
            shutil.rmtree(self._report.directory, ignore_errors=True)

    def _emit_summary(self, has_job_failed: bool | None) -> None:
        try:
            records = counter_store.read_counters(self._report.directory)
            summary = build_summary(records, has_job_failed)
            if self.is_printed:
                _print_to_stderr(format_summary(summary))
            if self._report.output_path:
                text = json.dumps(summary, indent=2) + "\n"
                Path(self._report.output_path).write_text(text, encoding="utf-8")
        except OSError as error:
            _print_to_stderr(f"transformers-shim: the report could not be written: {error}")


_reporter: Reporter | None = None  # Set if this process owns a report.


def start_reporting() -> None:
    """Count this process's calls for the report that SHIM_REPORT requests, if it requests one."""
    if _get_setting().lower() not in _FALSE_VALUES:
        _start_report(_get_setting(), is_separate=False)


def get_launcher_reporter(is_printed: bool) -> Reporter | None:
    """Return the reporter for the job of `run`, if SHIM_REPORT or `is_printed` requests one."""
    if is_printed and _reporter is None:
        if _get_setting().lower() in _FALSE_VALUES:
            os.environ["SHIM_REPORT"] = "1"
        _start_report(_get_setting(), is_separate=True)
    if _reporter:
        _reporter.is_printed |= is_printed
        _reporter.is_job_a_child = True
    return _reporter


def _get_setting() -> str:
    return os.environ.get("SHIM_REPORT", "").strip()


def _start_report(setting: str, is_separate: bool) -> None:
    """Join the inherited report for `setting`. If there is none, or `is_separate`, create one."""
    global _reporter
    report = _read_inherited_report()
    try:
        if report is None or report.setting != setting or is_separate:
            report = _create_report(setting, outer_report=report)
        # The owner's pid is also that of a program which has replaced the owner through `exec`.
        if report.owner_pid == os.getpid():
            _reporter = Reporter(report)
        counters.create_counter = counter_store.CounterStore(report.directory).create_counter
    except OSError as error:
        _print_to_stderr(f"transformers-shim: cannot create the report's counter files: {error}")


def _read_inherited_report() -> _Report | None:
    if not os.environ.get(_REPORT_VARIABLE):
        return None
    report = _Report(*json.loads(os.environ[_REPORT_VARIABLE]))
    return report if os.path.isdir(report.directory) else None  # Its owner may have exited.


def _create_report(setting: str, outer_report: _Report | None) -> _Report:
    is_written_by_outer_report = outer_report is not None and outer_report.setting == setting
    is_written = setting.lower() not in _TRUE_VALUES and not is_written_by_outer_report
    report = _Report(
        setting=setting,
        owner_pid=os.getpid(),
        output_path=os.path.abspath(os.path.expanduser(setting)) if is_written else None,
        directory=counter_store.create_directory(outer_report.directory if outer_report else None),
        is_nested=outer_report is not None,
    )
    os.environ[_REPORT_VARIABLE] = json.dumps(report)
    return report


def _has_uncaught_exception() -> bool:
    if not hasattr(sys, "last_value"):
        return False
    # pytest also sets `sys.last_value`, for exceptions that it catches below the outermost frame.
    traceback = getattr(sys, "last_traceback", None)
    return traceback is None or traceback.tb_frame.f_back is None


def _print_to_stderr(text: str) -> None:
    with suppress(OSError, ValueError):  # The job may have closed stderr.
        if sys.stderr:
            print(text, file=sys.stderr)
