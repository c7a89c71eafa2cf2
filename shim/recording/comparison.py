"""Counts the outcomes of the matched calls for each line of the job, and decides PASS or FAIL."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from typing import Iterable, Sequence

from .call_sites import CallSite, is_matching_location
from .database import CallDatabase, Run
from .matcher import Match, match_calls
from .operations import LOAD
from .record_file import Example


class Outcome(Enum):
    AGREED = "agreed"
    DIFFERED = "differed"
    MISSING = "missing"  # The call is in the record, but the current run did not make it.
    UNCOMPARABLE = "not comparable"
    IGNORED = "ignored"
    NEW = "new"


FAILING_OUTCOMES = (Outcome.DIFFERED, Outcome.MISSING, Outcome.UNCOMPARABLE)


@dataclass
class LineResult:
    """The calls with one name at one location.

    The location is that of the current run, or that of the record for calls that have no match.
    """

    location: str
    call_name: str
    is_ignored: bool
    counts: Counter[Outcome] = field(default_factory=Counter)
    failing_tests: set[str] = field(default_factory=set)
    uncomparable_reasons: set[str] = field(default_factory=set)
    # One pair of calls that differ. A side is None if only its digests were stored.
    recorded_example: Example | None = None
    current_example: Example | None = None
    recorded_location: str = ""
    missing_example: Example | None = None

    def count_failures(self) -> int:
        return sum(self.counts[outcome] for outcome in FAILING_OUTCOMES)


class Comparison:
    def __init__(self, database: CallDatabase, ignore_patterns: Sequence[str]) -> None:
        self._database = database
        self._ignore_patterns = ignore_patterns
        self._lines: dict[tuple[str, str], LineResult] = {}
        for match in match_calls(database):
            self._add_match(match)
        for site, reason, count in database.get_uncomparable_calls(Run.RECORDED):
            self._add_calls(site, Outcome.UNCOMPARABLE, count).uncomparable_reasons.add(reason)

    def get_lines(self) -> list[LineResult]:
        return sorted(self._lines.values(), key=_get_sort_key)

    def count_call_outcomes(self) -> Counter[Outcome]:
        return _count_outcomes(line for line in self._lines.values() if line.call_name != LOAD)

    def count_load_outcomes(self) -> Counter[Outcome]:
        return _count_outcomes(line for line in self._lines.values() if line.call_name == LOAD)

    def find_unused_patterns(self) -> list[str]:
        locations = [line.location for line in self._lines.values() if line.count_failures()]
        return [
            pattern
            for pattern in self._ignore_patterns
            if not any(is_matching_location(location, pattern) for location in locations)
        ]

    def _add_match(self, match: Match) -> None:
        recorded, current, call_count = match
        if recorded and current and recorded.result_key == current.result_key:
            self._add_calls(current.site, Outcome.AGREED, call_count)
        elif recorded and current:
            line = self._add_calls(current.site, Outcome.DIFFERED, call_count)
            if line.recorded_example is None or line.current_example is None:
                line.recorded_example = self._database.get_example(recorded)
                line.current_example = self._database.get_example(current)
                line.recorded_location = recorded.site.location
        elif recorded:
            line = self._add_calls(recorded.site, Outcome.MISSING, call_count)
            line.missing_example = line.missing_example or self._database.get_example(recorded)
        elif current:
            self._add_calls(current.site, Outcome.NEW, call_count)

    def _add_calls(self, site: CallSite, outcome: Outcome, call_count: int) -> LineResult:
        line = self._lines.get((site.location, site.name))
        if line is None:
            is_ignored = any(
                is_matching_location(site.location, pattern) for pattern in self._ignore_patterns
            )
            line = LineResult(site.location, site.name, is_ignored)
            self._lines[site.location, site.name] = line
        line.counts[outcome] += call_count
        if site.test_name and outcome in FAILING_OUTCOMES:
            line.failing_tests.add(site.test_name)
        return line


def _count_outcomes(lines: Iterable[LineResult]) -> Counter[Outcome]:
    totals: Counter[Outcome] = Counter()
    for line in lines:
        for outcome, count in line.counts.items():
            is_ignored = line.is_ignored and outcome in FAILING_OUTCOMES
            totals[Outcome.IGNORED if is_ignored else outcome] += count
    return totals


def _get_sort_key(line: LineResult) -> tuple[str, int, str]:
    path, _, line_number = line.location.rpartition(":")
    return path, int(line_number) if line_number.isdigit() else 0, line.call_name
