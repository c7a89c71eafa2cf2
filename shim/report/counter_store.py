"""Stores the call counters of all processes of a job in one directory.

Each counter is a small memory-mapped file. Incrementing it costs no system call, and the count
survives a worker that is killed. The file holds the count, followed by JSON that describes it.
"""

from __future__ import annotations

import sys
import sysconfig
import tempfile
from contextlib import suppress

# These are imported by name, so that a job which mocks `os.open` or `time.time_ns` sees no call.
from json import dumps, loads
from mmap import mmap
from os import O_CREAT, O_EXCL, O_RDWR, close, write
from os import open as open_file
from pathlib import Path
from time import time_ns
from typing import NamedTuple

from shim.core.counters import Counter
from shim.core.introspection import get_frame_module

_COUNT_SIZE = 8  # In bytes.
_INTERNAL_PACKAGES = "shim", "transformers", "importlib", "copy"
_LIBRARY_DIRECTORIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class CounterRecord(NamedTuple):
    """The contents of one counter file."""

    call_count: int
    patch_name: str  # Empty for the fallback counter.
    unpatched_outcome: str
    call_site: str  # The "file:line" of the first counted call.


class CounterStore:
    """Creates the counter files of one process and of its forked workers."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        # This one is created in advance, for a process that can no longer open a file.
        self._fallback_counter = self._map_new_file("", "", "")

    def create_counter(self, patch_name: str, unpatched_outcome: str) -> Counter:
        try:
            return self._map_new_file(patch_name, unpatched_outcome, _find_call_site())
        except OSError:
            return self._fallback_counter

    def _map_new_file(self, *description: str) -> Counter:
        descriptor = self._create_file()
        try:
            write(descriptor, bytes(_COUNT_SIZE) + dumps(description).encode())
            return memoryview(mmap(descriptor, _COUNT_SIZE)).cast("q")
        finally:
            close(descriptor)

    def _create_file(self) -> int:
        """Open a new file, whose name sorts after those of the earlier files."""
        timestamp, index = time_ns(), 0
        while True:
            path = f"{self._directory}/{timestamp}-{index:06}"
            try:
                return open_file(path, O_CREAT | O_EXCL | O_RDWR, 0o600)
            except FileExistsError:  # On Windows, the clock advances only every 15.6 ms.
                index += 1


def create_directory(parent: str | None) -> str:
    """Create a directory for counter files in `parent`, or else in the temporary directory."""
    cached_directory = tempfile.tempdir
    try:
        return tempfile.mkdtemp(prefix="shim-report-", dir=parent)
    finally:
        # `tempfile` caches its choice of directory, but the job may still set TMPDIR.
        tempfile.tempdir = cached_directory


def read_counters(directory: str) -> list[CounterRecord]:
    """Return the nonzero counters in order of creation, including those of nested reports."""
    records = []
    for path in sorted(Path(directory).rglob("[0-9]*"), key=lambda path: path.name):
        content = path.read_bytes()
        call_count = int.from_bytes(content[:_COUNT_SIZE], sys.byteorder)
        with suppress(ValueError):  # The JSON is incomplete if a worker was killed while writing.
            records.append(CounterRecord(call_count, *loads(content[_COUNT_SIZE:])))
    return [record for record in records if record.call_count]


def _find_call_site() -> str:
    """Return the innermost line outside all installed libraries, or else outside transformers."""
    call_sites, frame = [], sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if get_frame_module(frame).partition(".")[0] not in _INTERNAL_PACKAGES:
            call_sites.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
    user_call_sites = [call_site for call_site in call_sites if not _is_in_library(call_site)]
    return next(iter(user_call_sites + call_sites), "an unknown line")


def _is_in_library(path: str) -> bool:
    return path.startswith(_LIBRARY_DIRECTORIES) or "-packages" in path
