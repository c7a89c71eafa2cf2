"""Reads and writes a record: JSON Lines with a header first and a checksum last.

In format 2, each line between them is one of these entries:

    ["site", site_id, location, call_name, line_key, test_name]
    ["call", site_id, input_key, options_key, result_key, count]
    ["uncomparable", site_id, reason, count]
    ["example", input_key, options_key, result_key, {fields of Example}]
"""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from itertools import chain
from pathlib import Path
from typing import Any, Iterable, Iterator, List, NamedTuple, Sequence

from shim import __version__

from .errors import RecordError

CURRENT_FORMAT = 2
_READABLE_FORMATS = (1, CURRENT_FORMAT)
_FILE_KIND = "transformers-shim record"
_MAX_HEADER_BYTES = 10_000

Entry = List[Any]


class Header(NamedTuple):
    record_format: int
    environment: str  # The transformers version and the `SHIM_*` variables.
    exit_status: int


class Example(NamedTuple):
    """The values of one call, which are stored to show a difference. Other calls have digests."""

    arguments: str  # Truncated.
    value: Any  # The result, as parsed JSON.
    tokens: dict[str, str | None]  # The token for each integer in `value`.
    # Format 1 has none of the following fields.
    argument_names: Sequence[str] = ()
    tokenizer_class: str = ""
    is_slow_tokenizer: bool = False


def resolve_path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.fspath(path).strip())))


def has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def check_writable(path: Path) -> None:
    try:
        if has_content(path) and _read_header_fields(path) is None:
            raise RecordError(
                f"{path} is not a record, so it is not overwritten. Use another path."
            )
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise RecordError(f"cannot write {path}: {error.strerror}.") from error


def write_record(path: Path, environment: str, exit_status: int, entries: Iterable[Entry]) -> None:
    """Replace `path` atomically, so that an existing record survives any failure."""
    header_fields = {
        "kind": _FILE_KIND,
        "format": CURRENT_FORMAT,
        "on": environment,
        "shim": __version__,
        "exit_status": exit_status,
    }
    checksum = hashlib.sha256()
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as directory:
            temporary_path = Path(directory, "record")
            with temporary_path.open("wb") as file:
                for entry in chain([header_fields], entries):
                    line = json.dumps(entry, separators=(",", ":")).encode()
                    checksum.update(line)
                    file.write(line + b"\n")
                file.write(_format_checksum_line(checksum.hexdigest()) + b"\n")
            os.replace(temporary_path, path)
    except OSError as error:
        raise RecordError(f"cannot write {path}: {error.strerror}.") from error


def read_record(path: Path) -> tuple[Header, Iterator[Entry]]:
    """Validate the whole file, then return its header and its entries in their stored format."""
    try:
        fields = _read_header_fields(path)
    except OSError as error:
        raise RecordError(f"cannot read {path}: {error.strerror}. Record it first.") from error
    if fields is None:
        raise RecordError(f"{path} is not a record. Create one with --record or shim.record().")
    if fields.get("format") not in _READABLE_FORMATS:
        raise RecordError(
            f"{path} has format {fields.get('format')}, but this version of transformers-shim "
            f"reads formats up to {CURRENT_FORMAT}. Upgrade transformers-shim."
        )
    checksum, last_line = hashlib.sha256(), b""
    for line in _read_lines(path):
        checksum.update(last_line)
        last_line = line
    if last_line != _format_checksum_line(checksum.hexdigest()):
        raise RecordError(f"{path} is truncated or was edited. Record it again.")
    header = Header(fields["format"], fields["on"], fields["exit_status"])
    return header, (json.loads(line) for line in _read_lines(path) if line.startswith(b"["))


def _read_header_fields(path: Path) -> dict[str, Any] | None:
    """Return None if the file is not a record."""
    with path.open("rb") as file:
        line = file.readline(_MAX_HEADER_BYTES)
    try:
        fields = json.loads(line)
    except ValueError:
        return None
    return fields if isinstance(fields, dict) and fields.get("kind") == _FILE_KIND else None


def _format_checksum_line(checksum: str) -> bytes:
    return json.dumps({"sha256": checksum}).encode()


def _read_lines(path: Path) -> Iterator[bytes]:
    """Yield the lines without their line endings, which git may have converted to CRLF."""
    with path.open("rb") as file:
        yield from filter(None, map(bytes.strip, file))
