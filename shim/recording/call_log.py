"""The temporary directory in which a job's processes log their calls.

Each thread appends JSON lines to a file of its own. The entries have the same layout as those of a
record (see `record_file`), plus `["version", transformers_version]`.
"""

from __future__ import annotations

import os
from contextlib import suppress

# These are imported by name, so that a job's mocks of `json` and `os` never receive these calls.
from json import dumps, loads
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, unlink, write
from os import open as open_descriptor
from pathlib import Path
from threading import get_ident
from typing import Iterator, NamedTuple

from .record_file import CURRENT_FORMAT, Entry

_SETTINGS_FILE = "settings.json"
# A process reports a lost call by deleting this file, which works even if the disk is full or the
# process has no file descriptor left.
_COMPLETE_MARKER = "complete"


class RecorderSettings(NamedTuple):
    record_format: int = CURRENT_FORMAT
    # Call sites below this directory are shown as relative paths.
    working_directory: str = ""
    # When verifying: the input keys of the calls whose values the record contains.
    example_input_keys: tuple[str, ...] = ()


class CallLog:
    def __init__(self, directory: str) -> None:
        self.directory = directory

    def initialize(self, settings: RecorderSettings) -> None:
        Path(self.directory, _SETTINGS_FILE).write_text(dumps(settings), encoding="ascii")
        Path(self.directory, _COMPLETE_MARKER).touch()

    def read_settings(self) -> RecorderSettings:
        try:
            return RecorderSettings(*loads(Path(self.directory, _SETTINGS_FILE).read_bytes()))
        except FileNotFoundError:
            # The recording has ended. `append` raises if this process still makes a call.
            return RecorderSettings()

    def append(self, entries: list[Entry]) -> None:
        content = "".join(f"{dumps(entry)}\n" for entry in entries).encode()
        path = os.path.join(self.directory, f"{getpid()}-{get_ident()}.jsonl")
        # The file is opened for each call, because a job may close or reuse any descriptor.
        descriptor = open_descriptor(path, O_WRONLY | O_APPEND | O_CREAT, 0o600)
        try:
            while content:
                content = content[write(descriptor, content) :]
        finally:
            close(descriptor)

    def read_entries(self) -> Iterator[Entry]:
        for path in sorted(Path(self.directory).glob("*.jsonl")):
            with path.open("rb") as file:
                for line in file:
                    try:
                        yield loads(line)
                    except ValueError:  # The process was killed in the middle of a write.
                        self.mark_incomplete()

    def mark_incomplete(self) -> None:
        with suppress(OSError):
            unlink(os.path.join(self.directory, _COMPLETE_MARKER))

    def is_complete(self) -> bool:
        return Path(self.directory, _COMPLETE_MARKER).exists()
