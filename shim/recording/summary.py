"""Formats a comparison as text that ends with PASS or FAIL and the reason."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from . import diff
from .comparison import Comparison, LineResult, Outcome
from .known_changes import find_known_changes
from .operations import LOAD
from .record_file import Header

_MAX_LISTED_TESTS = 3
_CHANGED_INPUTS_HINT = (
    "A call whose input changed counts as missing and as new. Fix any earlier difference first,\n"
    "and seed all shuffling and sampling."
)
_FAILURE_DESCRIPTIONS = {
    Outcome.DIFFERED: "differed",
    Outcome.MISSING: "in the record did not occur in this run",
    Outcome.UNCOMPARABLE: "cannot be compared",
}


class Summary(NamedTuple):
    text: str
    has_passed: bool


def summarize_comparison(
    comparison: Comparison, header: Header, environment: str, run_errors: list[str]
) -> Summary:
    """`run_errors` holds the reasons to fail that are independent of the compared calls."""
    lines = [
        "transformers-shim verify",
        f"  recorded on {header.environment}",
        f"  now on {environment}",
    ]
    is_upgrade_to_v5 = _get_major_version(header.environment) < 5 <= _get_major_version(environment)
    for line_result in comparison.get_lines():
        description = _describe_line_result(line_result, is_upgrade_to_v5)
        if description:
            lines += ["", *description]

    call_counts = comparison.count_call_outcomes()
    load_counts = comparison.count_load_outcomes()
    lines.append("")
    for pattern in comparison.find_unused_patterns():
        lines.append(f"The ignore pattern {pattern!r} matched no failing call.")
    if header.record_format == 1 and call_counts[Outcome.MISSING]:
        lines.append("This record has format 1, which matches calls by the text of their line.")
    if call_counts[Outcome.MISSING] and call_counts[Outcome.NEW]:
        lines.append(_CHANGED_INPUTS_HINT)
    if load_counts:
        lines.append(f"Loads: {_format_counts(load_counts)}.")
    lines.append(f"Calls: {_format_counts(call_counts)}.")

    failures = [
        *run_errors,
        *_describe_failures(call_counts, "call"),
        *_describe_failures(load_counts, "load"),
    ]
    if not failures and not call_counts[Outcome.AGREED]:
        failures.append("no call agreed with the record, so nothing was verified")
    if failures:
        lines.append(f"FAIL: {'; '.join(failures)}.")
    else:
        lines.append(f"PASS: {_describe_pass(call_counts, load_counts)}.")
    return Summary("\n".join(lines), has_passed=not failures)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _get_major_version(environment: str) -> int:
    match = re.match(r"transformers (\d+)", environment)
    return int(match[1]) if match else 0


def _format_counts(counts: Counter[Outcome]) -> str:
    return ", ".join(f"{counts[outcome]:,} {outcome.value}" for outcome in Outcome)


def _describe_failures(counts: Counter[Outcome], noun: str) -> list[str]:
    return [
        f"{format_count(counts[outcome], noun)} {description}"
        for outcome, description in _FAILURE_DESCRIPTIONS.items()
        if counts[outcome]
    ]


def _describe_pass(call_counts: Counter[Outcome], load_counts: Counter[Outcome]) -> str:
    ignored_count = call_counts[Outcome.IGNORED] + load_counts[Outcome.IGNORED]
    reason = "every recorded call agreed"
    if ignored_count:
        reason += f", except {ignored_count:,} ignored"
    if call_counts[Outcome.NEW]:
        new_calls = format_count(call_counts[Outcome.NEW], "new call")
        reason += f". The record has no result for {new_calls}"
    return reason


def _describe_line_result(line_result: LineResult, is_upgrade_to_v5: bool) -> list[str]:
    prefix = f"{line_result.location}: {line_result.call_name}:"
    noun = "load" if line_result.call_name == LOAD else "call"
    failure_count, new_count = line_result.count_failures(), line_result.counts[Outcome.NEW]
    lines = []
    if failure_count and line_result.is_ignored:
        lines.append(f"{prefix} {format_count(failure_count, noun)} ignored")
    elif failure_count:
        lines += _describe_failed_calls(line_result, prefix, noun, is_upgrade_to_v5)
        lines += _list_tests(sorted(line_result.failing_tests))
    if new_count:
        lines.append(f"{prefix} {format_count(new_count, f'new {noun}')}, not in the record")
    return lines


def _describe_failed_calls(
    line_result: LineResult, prefix: str, noun: str, is_upgrade_to_v5: bool
) -> list[str]:
    counts = line_result.counts
    lines = []
    if counts[Outcome.DIFFERED]:
        compared_calls = format_count(counts[Outcome.DIFFERED] + counts[Outcome.AGREED], noun)
        lines.append(f"{prefix} {counts[Outcome.DIFFERED]:,} of {compared_calls} differed")
        lines += [f"  {line}" for line in _describe_difference(line_result, is_upgrade_to_v5)]
    if counts[Outcome.MISSING]:
        missing_calls = format_count(counts[Outcome.MISSING], f"recorded {noun}")
        lines.append(f"{prefix} {missing_calls} did not occur in this run")
        if line_result.missing_example:
            lines.append(f"  arguments: {diff.format_arguments(line_result.missing_example)}")
    if counts[Outcome.UNCOMPARABLE]:
        uncomparable_calls = format_count(counts[Outcome.UNCOMPARABLE], f"recorded {noun}")
        reasons = "; ".join(sorted(line_result.uncomparable_reasons))
        lines.append(f"{prefix} {uncomparable_calls} cannot be compared: {reasons}")
    return lines


def _describe_difference(line_result: LineResult, is_upgrade_to_v5: bool) -> list[str]:
    recorded, current = line_result.recorded_example, line_result.current_example
    lines = []
    if line_result.recorded_location != line_result.location:
        lines.append(f"recorded at {line_result.recorded_location}")
    example = current or recorded
    if example:
        lines.append(f"arguments: {diff.format_arguments(example)}")
    if recorded is None or current is None:
        return [
            *lines,
            "Only digests of these calls are stored. Record a shorter run to see values.",
        ]

    # Format 1 has no argument names, and formats the same arguments differently.
    if recorded.argument_names and recorded.arguments != current.arguments:
        lines.append(f"recorded arguments: {diff.format_arguments(recorded)}")
    if line_result.call_name == LOAD:
        lines += diff.describe_load_difference(recorded, current)
    else:
        lines += diff.describe_call_difference(recorded, current)
    if is_upgrade_to_v5:
        for change in find_known_changes(line_result.call_name, recorded, current):
            lines += [f"known change in 5.x: {change.description}", f"  remedy: {change.remedy}"]
    return lines


def _list_tests(test_names: list[str]) -> list[str]:
    lines = [f"  in test {test_name}" for test_name in test_names[:_MAX_LISTED_TESTS]]
    if len(test_names) > _MAX_LISTED_TESTS:
        lines.append(f"  and in {format_count(len(test_names) - _MAX_LISTED_TESTS, 'more test')}")
    return lines
