"""Runs the stages of the source check, and classifies what they find."""

from __future__ import annotations

import enum
import gc
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from .collector import ReferenceCollector
from .comparison import Diagnosis, diagnose_usages
from .conditions import ConditionEvaluator
from .files import Location, SourceFile
from .guards import GuardDetector
from .resolver import Resolver
from .results import Outcome
from .usages import Occurrence, UsageFinder


class Category(enum.Enum):
    BROKEN = "broken"
    FIXED = "fixed"
    GUARDED = "guarded"
    UNCHECKED = "unchecked"
    UNPARSED = "unparsed"


class Finding(NamedTuple):
    location: Location
    category: Category
    message: str
    name: str | None = None  # The module, attribute or keyword.
    patch_name: str | None = None
    fix_condition: str | None = None
    guard: str | None = None
    replacement: str | None = None


class SourceReport(NamedTuple):
    transformers_version: str
    file_count: int
    findings: list[Finding]
    hidden_keyword_count: int  # The keyword arguments that go to a `**kwargs` of unknown effect.

    def count_findings(self, category: Category) -> int:
        return sum(finding.category is category for finding in self.findings)

    @property
    def has_passed(self) -> bool:
        return not self.count_findings(Category.BROKEN) + self.count_findings(Category.UNPARSED)


@contextmanager
def _pause_garbage_collector() -> Iterator[None]:
    """Skip collections, which would traverse millions of syntax nodes that are all in use."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_pause_garbage_collector()
def check_source_files(paths: Sequence[Path], transformers_version: str) -> SourceReport:
    source_files = {path: SourceFile(path) for path in paths}
    collectors = list(filter(None, map(_collect_references, source_files.values())))
    resolver = Resolver(collectors)
    references = [reference for collector in collectors for reference in collector.references]
    occurrences = list(UsageFinder(references, resolver).find_occurrences())
    diagnoses = diagnose_usages(occurrence.usage for occurrence in occurrences)
    guard_detector = GuardDetector(
        ConditionEvaluator(resolver, transformers_version),
        references,
        failures=[
            occurrence for occurrence in occurrences if diagnoses[occurrence.usage].is_broken
        ],
    )

    findings = {
        Finding(location, Category.UNPARSED, message)
        for source_file in source_files.values()
        for location, message in source_file.parse_errors
    }
    hidden_keyword_count = 0
    for occurrence in occurrences:
        diagnosis = diagnoses[occurrence.usage]
        outcome = diagnosis.result.outcome
        if diagnosis.patch_name or outcome in (Outcome.MISSING, Outcome.UNAVAILABLE):
            location = source_files[occurrence.reference.scope.path].get_location(occurrence.line)
            findings.add(_create_finding(location, occurrence, diagnosis, guard_detector))
        elif occurrence.usage.keyword and outcome is Outcome.UNDECIDED:
            hidden_keyword_count += 1
    sorted_findings = sorted(findings, key=_get_sort_key)
    return SourceReport(transformers_version, len(paths), sorted_findings, hidden_keyword_count)


def _collect_references(source_file: SourceFile) -> ReferenceCollector | None:
    try:
        return ReferenceCollector(source_file.path, source_file.statements)
    except RecursionError as error:  # For example, a generated sum of thousands of terms.
        source_file.add_parse_error(error)
        return None


def _create_finding(
    location: Location, occurrence: Occurrence, diagnosis: Diagnosis, guard_detector: GuardDetector
) -> Finding:
    result, name = diagnosis.result, occurrence.usage.name
    if result.outcome is Outcome.UNAVAILABLE and not diagnosis.patch_name:
        return Finding(location, Category.UNCHECKED, result.message, name)
    guard = guard_detector.find_guard(occurrence, result.error_type)
    if guard:
        category = Category.GUARDED
    else:
        category = Category.FIXED if diagnosis.patch_name else Category.BROKEN
    return Finding(
        location,
        category,
        result.message,
        name,
        patch_name=diagnosis.patch_name,
        fix_condition=diagnosis.fix_condition,
        guard=guard,
        replacement=result.replacement,
    )


def _get_sort_key(finding: Finding) -> tuple[str, int, int, str, str]:
    path, cell, line = finding.location
    return path, cell or 0, line, finding.message, finding.category.value
