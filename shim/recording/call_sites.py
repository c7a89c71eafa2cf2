"""Finds the line of the job that made a call, and matches `--ignore` patterns against it."""

from __future__ import annotations

import linecache
import os
from fnmatch import fnmatchcase
from types import FrameType
from typing import Collection, NamedTuple

from shim.core.introspection import get_frame_module, is_upstream_module

from .digests import digest_text
from .operations import TOKENIZER_CALL

# These packages forward the job's calls, from other lines in a worker than in the main process.
FORWARDING_PACKAGES = frozenset(
    (
        "accelerate",
        "concurrent",
        "datasets",
        "multiprocess",
        "multiprocessing",
        "threading",
        "torch",
    )
)
LIBRARY_PACKAGES = frozenset(("shim", "transformers"))
_NON_JOB_PACKAGES = FORWARDING_PACKAGES | LIBRARY_PACKAGES
_DISPATCH_MODULES = ("shim.core.", "shim.engine.", "shim.recording.")
REMOTE_CODE_PREFIX = "transformers_modules."


class CallSite(NamedTuple):
    site_id: str
    location: str  # "path:line_number"
    name: str  # The name of the call. See `operations`.
    line_key: str  # Identifies the line and the test, regardless of line number and directory.
    test_name: str  # The pytest node id, or an empty string.


UNKNOWN_SITE = CallSite("", "unknown", "call", "", "")


class SourceLine(NamedTuple):
    path: str
    line_number: int
    function_name: str
    test_name: str  # The pytest node id of the running test, or an empty string.

    def describe_content(self) -> str:
        """Return a description that is independent of the directory and of other lines."""
        source_text = linecache.getline(self.path, self.line_number).strip() or self.line_number
        return f"{os.path.basename(self.path)} {self.function_name} {source_text}"


# In a spawn or forkserver worker: the line of the parent process that started the worker.
_worker_start_line: SourceLine | None = None


def set_worker_start_line(line: SourceLine) -> None:
    global _worker_start_line
    _worker_start_line = line


def find_job_line(frame: FrameType) -> SourceLine:
    """Return the nearest line of the job's own code, or of a library that calls tokenizers."""
    caller = find_caller(frame, _NON_JOB_PACKAGES)
    if _worker_start_line is None:
        return get_source_line(caller)
    if caller.f_back is None:  # The worker's stack has only library code, as in a DataLoader.
        return _worker_start_line
    # A forkserver worker's environment names the test that started the server.
    return get_source_line(caller)._replace(test_name=_worker_start_line.test_name)


def get_source_line(frame: FrameType) -> SourceLine:
    # pytest appends the phase to the node id, such as " (call)".
    test_name = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    return SourceLine(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name, test_name)


def create_call_site(line: SourceLine, call_name: str, working_directory: str) -> CallSite:
    location = f"{_make_relative(line.path, working_directory)}:{line.line_number}"
    line_key = digest_text(f"{line.describe_content()} {line.test_name}")
    site_id = digest_text(f"{location} {call_name} {line_key}")
    return CallSite(site_id, location, call_name, line_key, line.test_name)


def find_caller(frame: FrameType, skipped_packages: Collection[str]) -> FrameType:
    while frame.f_back and get_package_name(frame) in skipped_packages:
        frame = frame.f_back
    return frame


def is_tokenizer_internal_call(frame: FrameType, call_name: str | None) -> bool:
    """Return whether a tokenizer or a patch made the call, as the lookup of `pad_token_id` does.

    Such calls are implementation details, which differ between versions. A call from remote code
    belongs to the caller of that code, such as the base class that calls its `get_vocab`.
    """
    forwarding_modules = (*_DISPATCH_MODULES, REMOTE_CODE_PREFIX)
    while frame.f_back and get_frame_module(frame).startswith(forwarding_modules):
        frame = frame.f_back
    module_name = get_frame_module(frame)
    # A tokenizer calls itself only for the job's own text, as Whisper's `get_prompt_ids` does.
    if is_upstream_module(module_name) and call_name != TOKENIZER_CALL:
        return "tokenization_" in module_name or "convert_slow" in module_name
    return module_name.startswith("shim.patches.")


def get_package_name(frame: FrameType) -> str:
    return get_frame_module(frame).partition(".")[0]


def is_matching_location(location: str, pattern: str) -> bool:
    """Match a glob against "path:line" or "path", from the start of any path component.

    The pattern must match up to the end, so `job.py:1` does not match `job.py:12`.
    """
    pattern = _normalize_path(_make_relative(pattern.strip(), os.getcwd()))
    # Brackets are literal characters, as in the file names of some notebooks and web routes.
    pattern = pattern.replace("[", "[[]")
    location = f"/{_normalize_path(location)}"
    path = location.rpartition(":")[0]
    globs = pattern, f"*/{pattern}"
    return any(fnmatchcase(text, glob) for text in (location, path) for glob in globs)


def _make_relative(path: str, directory: str) -> str:
    prefix = os.path.join(directory, "")
    return path[len(prefix) :] if path.startswith(prefix) else path


def _normalize_path(path: str) -> str:
    return os.path.normpath(path).replace("\\", "/").lower()
