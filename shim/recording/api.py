"""`shim.record` and `shim.verify`: record and verify the calls of a `with` block."""

from __future__ import annotations

import os
import sys
from contextlib import contextmanager
from typing import Iterable, Iterator

from .activation import capture_calls
from .errors import RecordError, VerificationError
from .record_file import resolve_path
from .session import open_session

__all__ = ["RecordError", "VerificationError", "record", "verify"]


@contextmanager
def record(path: str | os.PathLike[str]) -> Iterator[None]:
    """Write what tokenizers and collators return during the block to the record at `path`.

    Nothing is written if the block raises. `RecordError` is raised if `path` holds another kind
    of file, or if the block makes no call.
    """
    record_path = resolve_path(path)
    with open_session() as session:
        session.prepare_recording(record_path)
        with capture_calls(session.call_log):
            yield
        message = session.finish_recording(record_path, exit_status=0)
    print(message, file=sys.stderr)


@contextmanager
def verify(path: str | os.PathLike[str], *, ignore: str | Iterable[str] = ()) -> Iterator[None]:
    """Raise `VerificationError` unless the block reproduces every call in the record at `path`.

    `ignore` holds glob patterns, such as "job.py:12", for the lines whose failures are accepted.
    `RecordError` is raised before the block if `path` is not a valid record.
    """
    ignore_patterns = [ignore] if isinstance(ignore, str) else list(ignore)
    with open_session() as session:
        header = session.prepare_verification(resolve_path(path))
        with capture_calls(session.call_log):
            yield
        summary = session.finish_verification(header, 0, ignore_patterns)
    if not summary.has_passed:
        raise VerificationError(summary.text)
    print(summary.text, file=sys.stderr)
