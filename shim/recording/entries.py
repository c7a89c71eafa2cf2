"""Converts a call and its result into the entries of the call log."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress

# This is imported by name, so that a job's mock of `json.loads` never receives these calls.
from json import loads
from types import FrameType
from typing import NamedTuple

from shim.core.call import Call

from . import call_sites, format_1, results
from .call_log import RecorderSettings
from .call_sites import CallSite, SourceLine
from .digests import digest_text
from .operations import DEFAULT_COLLATOR, LOAD, TOKENIZER_CALL_NAMES, get_operation, split_arguments
from .record_file import Entry, Example
from .serializer import SERIALIZED_ERROR, serialize_argument, serialize_exactly

# Each process stores the values of its first calls, up to these sizes.
_MAX_EXAMPLE_BYTES_PER_LINE = 1_000_000
_MAX_EXAMPLE_BYTES_PER_PROCESS = 8_000_000
_MAX_ARGUMENT_CHARACTERS = 200


class Request(NamedTuple):
    """What a call asks for. It is captured before the call, which may mutate its arguments."""

    site: CallSite
    receiver: object  # The tokenizer, its class, the collator or the pipeline.
    input_key: str | None  # None if a record of format 1 cannot contain this call.
    options_key: str
    argument_text: str
    argument_names: tuple[str, ...]


class EntryBuilder:
    def __init__(self, settings: RecorderSettings, transformers_version: str) -> None:
        self._is_format_1 = settings.record_format == 1
        self._working_directory = settings.working_directory
        self._transformers_version = transformers_version
        self._sites: dict[tuple[SourceLine, str], CallSite] = {}
        self._logged_site_ids: set[str] = set()
        self._requested_input_keys = set(settings.example_input_keys)
        self._example_keys: set[tuple[str, str, str]] = set()
        self._example_bytes_by_location: Counter[str] = Counter()
        self._example_bytes = 0

    def capture_request(self, call_name: str | None, call: Call, frame: FrameType) -> Request:
        is_method = call_name != DEFAULT_COLLATOR and bool(call.args)
        receiver, args = (call.args[0], call.args[1:]) if is_method else (None, call.args)
        call_name = call_name or type(receiver).__name__
        inputs, options = split_arguments(call_name, args, call.kwargs)
        input_text = ", ".join(map(serialize_argument, inputs.values()))
        options_text = ", ".join(
            f"{name}={serialize_argument(options[name])}" for name in sorted(options)
        )

        if self._is_format_1:
            input_key = format_1.compute_input_key(frame, call_name, args, call.kwargs)
            options_key = ""
        else:
            input_key = digest_text(f"{get_operation(call_name).name} {input_text}")
            options_key = digest_text(f"{_get_tokenizer_name(receiver)} {options_text}")
        texts = (text[:_MAX_ARGUMENT_CHARACTERS] for text in (input_text, options_text) if text)
        site = self._get_site(frame, call_name)
        return Request(
            site, receiver, input_key, options_key, ", ".join(texts), (*inputs, *options)
        )

    def build_entries(
        self, request: Request, result: object, error_name: str | None
    ) -> list[Entry]:
        site = request.site
        entries = self._build_result_entries(request, result, error_name)
        if site.site_id not in self._logged_site_ids:
            self._logged_site_ids.add(site.site_id)
            return [["version", self._transformers_version], ["site", *site], *entries]
        return entries

    def _get_site(self, frame: FrameType, call_name: str) -> CallSite:
        line = call_sites.find_job_line(frame)
        site = self._sites.get((line, call_name))
        if site is None:
            site = call_sites.create_call_site(line, call_name, self._working_directory)
            self._sites[line, call_name] = site
        return site

    def _build_result_entries(
        self, request: Request, result: object, error_name: str | None
    ) -> list[Entry]:
        site_id, call_name = request.site.site_id, request.site.name
        if request.input_key is None:
            return [["uncomparable", site_id, "an argument is not serializable", 1]]
        if results.is_sampling_tokenizer(request.receiver):
            return [["uncomparable", site_id, "the tokenizer uses dropout or sampling", 1]]
        try:
            serialized_result = SERIALIZED_ERROR
            if error_name is None:
                comparable = results.extract_comparable_result(call_name, request.receiver, result)
                serialized_result = serialize_exactly(comparable)
        except Exception as error:
            return [["uncomparable", site_id, f"cannot read the result: {error!s:.200}", 1]]

        keys = request.input_key, request.options_key, digest_text(serialized_result)
        entries: list[Entry] = [["call", site_id, *keys, 1]]
        if self._reserve_example(request.site.location, keys, len(serialized_result)):
            value = f"raises {error_name}" if error_name else loads(serialized_result)
            tokenizer = result if call_name == LOAD else _get_tokenizer(request)
            example = _create_example(request, value, tokenizer)
            entries.append(["example", *keys, example._asdict()])
            example_bytes = len(repr(example))
            self._example_bytes_by_location[request.site.location] += example_bytes
            self._example_bytes += example_bytes
        return entries

    def _reserve_example(self, location: str, keys: tuple[str, str, str], size: int) -> bool:
        """Return whether to store a call's values: there is space, or the record has its own."""
        input_key = keys[0]
        has_space = (
            self._example_bytes_by_location[location] + size < _MAX_EXAMPLE_BYTES_PER_LINE
            and self._example_bytes < _MAX_EXAMPLE_BYTES_PER_PROCESS
        )
        if keys in self._example_keys or not (has_space or input_key in self._requested_input_keys):
            return False
        self._requested_input_keys.discard(input_key)
        self._example_keys.add(keys)
        return True


def _get_tokenizer(request: Request) -> object:
    if request.site.name in TOKENIZER_CALL_NAMES:
        return request.receiver
    return getattr(request.receiver, "__dict__", {}).get("tokenizer")


def _get_tokenizer_name(receiver: object) -> str:
    """Return the last component of `name_or_path`, which tells a job's tokenizers apart."""
    name_or_path = getattr(receiver, "__dict__", {}).get("name_or_path", "")
    return os.path.basename(os.path.normpath(str(name_or_path)))


def _create_example(request: Request, value: object, tokenizer: object) -> Example:
    tokens = {}
    with suppress(Exception):  # A slow tokenizer raises for an id that it does not know.
        tokens = results.look_up_tokens(value, tokenizer)
    is_slow_tokenizer = "_tokenizer" not in getattr(tokenizer, "__dict__", {})
    class_name = type(tokenizer).__name__
    return Example(
        request.argument_text, value, tokens, request.argument_names, class_name, is_slow_tokenizer
    )
