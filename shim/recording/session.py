"""One recording or verification, from the creation of its call log to its result.

The commands and the context managers differ only in how they run the job.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Iterator, Sequence

from . import format_1, record_file
from .call_log import CallLog, RecorderSettings
from .comparison import Comparison
from .database import CallDatabase, Run
from .errors import RecordError
from .record_file import Header
from .summary import Summary, format_count, summarize_comparison

_LOST_CALLS = "some calls could not be logged"


@contextmanager
def open_session() -> Iterator[Session]:
    directory = tempfile.mkdtemp(prefix="shim-calls-")
    try:
        with closing(CallDatabase(os.path.join(directory, "calls.db"))) as database:
            yield Session(CallLog(directory), database)
    finally:
        # A process that outlives the job may be creating a log file at this moment.
        shutil.rmtree(directory, ignore_errors=True)


class Session:
    """Call `prepare_recording` or `prepare_verification`, run the job, then call `finish_*`."""

    def __init__(self, call_log: CallLog, database: CallDatabase) -> None:
        self.call_log = call_log
        self._database = database

    def prepare_recording(self, path: Path) -> None:
        record_file.check_writable(path)
        self.call_log.initialize(RecorderSettings(working_directory=os.getcwd()))

    def finish_recording(self, path: Path, exit_status: int) -> str:
        """Write the record and return a message, or raise `RecordError` and write nothing."""
        environment = self._read_call_log()
        call_count = self._database.count_current_calls()
        if exit_status and record_file.has_content(path):
            raise RecordError(f"the job failed, so the existing record {path} is kept.")
        if not self.call_log.is_complete():
            raise RecordError(f"{_LOST_CALLS}, so {path} was not written.")
        if not call_count:
            raise RecordError(
                f"no comparable tokenizer or collator call was made, so {path} was not written."
            )
        record_file.write_record(path, environment, exit_status, self._database.export_entries())

        lines = [f"transformers-shim: recorded {format_count(call_count, 'call')} in {path}."]
        for site, reason, count in self._database.get_uncomparable_calls(Run.CURRENT):
            calls = format_count(count, "call")
            lines.append(f"{site.location}: {site.name}: {calls} cannot be compared: {reason}")
        if exit_status:
            lines.append("The job failed, so the record is incomplete and verify cannot pass.")
        return "\n".join(lines)

    def prepare_verification(self, path: Path) -> Header:
        header, entries = record_file.read_record(path)
        if header.record_format == 1:
            entries = format_1.upgrade_entries(entries)
        self._database.add_entries(Run.RECORDED, entries)
        input_keys = self._database.get_example_input_keys()
        self.call_log.initialize(RecorderSettings(header.record_format, os.getcwd(), input_keys))
        return header

    def finish_verification(
        self, header: Header, exit_status: int, ignore_patterns: Sequence[str]
    ) -> Summary:
        environment = self._read_call_log()
        run_errors = []
        if exit_status:
            run_errors.append(f"the job exited with status {exit_status}")
        if header.exit_status:
            run_errors.append("the recorded job failed, so the record is incomplete")
        if not self.call_log.is_complete():
            run_errors.append(_LOST_CALLS)
        comparison = Comparison(self._database, ignore_patterns)
        return summarize_comparison(comparison, header, environment, run_errors)

    def _read_call_log(self) -> str:
        """Load the job's calls into the database, and return a description of its environment."""
        self._database.add_entries(Run.CURRENT, self.call_log.read_entries())
        versions = " and ".join(sorted(self._database.transformers_versions)) or "(never called)"
        variables = [
            f"{name}={os.environ[name]}"
            for name in ("SHIM_ONLY", "SHIM_DISABLE")
            if os.environ.get(name)
        ]
        return ", ".join([f"transformers {versions}", *variables])
