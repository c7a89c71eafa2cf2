"""Verifies the records of transformers-shim 0.3.0.

Format 1 identifies a call by one digest of its calling line and all its arguments, so the recorder
computes that digest when it verifies such a record. Format 1 has no loads.
"""

from __future__ import annotations

import os
from types import FrameType
from typing import Iterable, Iterator, Mapping, Sequence

from . import call_sites
from .digests import digest_text
from .operations import LOAD, TEXT_GENERATION
from .record_file import Entry
from .serializer import serialize_exactly

# Hooking these would hide the nested calls that format 1 contains.
UNRECORDED_CALL_NAMES = (LOAD, TEXT_GENERATION, "convert_tokens_to_string")

# The calling lines of `check --tokenizer` have changed since 0.3.0. These are their former site
# ids, by the name of the function that now makes the call.
_SAMPLE_FILE_NAME = "tokenizer_sample.py"
_SAMPLE_SITE_IDS = {
    "_encode_with_token_type_ids": "144df8a41827f7f1",
    "_compute_offsets": "2512d7f72e09a2b7",
    "_decode_without_cleanup": "1fc1f2ef0d9f8532",
}


def compute_input_key(
    frame: FrameType, call_name: str, args: Sequence[object], kwargs: Mapping[str, object]
) -> str | None:
    """Return None if an argument cannot be serialized: format 1 did not record such calls."""
    try:
        arguments = serialize_exactly([args, kwargs])
    except Exception:
        return None
    return digest_text(_compute_site_id(frame, call_name) + arguments)


def _compute_site_id(frame: FrameType, call_name: str) -> str:
    caller = call_sites.find_caller(frame, call_sites.LIBRARY_PACKAGES)
    is_sample = os.path.basename(caller.f_code.co_filename) == _SAMPLE_FILE_NAME
    if is_sample and caller.f_code.co_name in _SAMPLE_SITE_IDS:
        return _SAMPLE_SITE_IDS[caller.f_code.co_name]
    is_forwarded = call_sites.get_package_name(caller) in call_sites.FORWARDING_PACKAGES
    line = "" if is_forwarded else call_sites.get_source_line(caller).describe_content()
    return digest_text(f"{line} {call_name}")


def upgrade_entries(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Convert entries to the layout of format 2."""
    for kind, site_id, *fields in entries:
        if kind == "site":
            location, call_name = fields
            yield ["site", site_id, location, call_name, site_id, ""]
        elif kind == "call":
            input_key, result_key, count = fields
            yield ["call", site_id, input_key, "", result_key, count]
        elif kind == "value":
            input_key, result_key, example = fields
            yield ["example", input_key, "", result_key, example]
        elif kind == "unread" and fields[0]:
            yield ["uncomparable", site_id, "format 1 stored only their number", fields[0]]
