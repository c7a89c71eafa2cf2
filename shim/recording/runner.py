"""`--record` and `--verify`: runs a job in a child process, and returns the exit status."""

from __future__ import annotations

import sys
from typing import Sequence

from shim.bootstrap.launcher import run_job

from .activation import capture_calls
from .errors import RecordError
from .record_file import resolve_path
from .session import open_session


def record_job(path: str, program: list[str]) -> int:
    """Return the job's exit status, or 1 if the job succeeded but no record was written."""
    record_path = resolve_path(path)
    with open_session() as session:
        session.prepare_recording(record_path)
        with capture_calls(session.call_log):
            exit_status = run_job(program)
        try:
            message = session.finish_recording(record_path, exit_status)
        except RecordError as error:
            message, exit_status = f"transformers-shim: {error}", exit_status or 1
    print(message, file=sys.stderr)
    return exit_status


def verify_job(path: str, program: list[str], ignore_patterns: Sequence[str]) -> int:
    """Return 0 for PASS. For FAIL, return the job's exit status, or 1 if the job succeeded."""
    with open_session() as session:
        header = session.prepare_verification(resolve_path(path))
        with capture_calls(session.call_log):
            exit_status = run_job(program)
        summary = session.finish_verification(header, exit_status, ignore_patterns)
    print(summary.text, file=sys.stderr)
    return 0 if summary.has_passed else exit_status or 1
