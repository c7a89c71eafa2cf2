"""Formats the report of a source check as text or as JSON."""

from __future__ import annotations

import json
import textwrap

from shim.cli.environment import get_program_name

from .findings import Category, Finding, SourceReport

LIMITS = (
    "keywords that go to **kwargs or come from **mapping",
    "attributes of objects whose class is not evident in the source",
    "names in strings, such as those for getattr and in configuration files",
    "code that was not passed to --source",
    "changes of behaviour",
)


def format_text(report: SourceReport) -> str:
    lines = [_format_finding(finding) for finding in report.findings]
    if lines:
        lines.append("")
    counts = ", ".join(
        f"{report.count_findings(category)} {category.value}" for category in Category
    )
    noun = "file" if report.file_count == 1 else "files"
    lines += [
        f"Checked {report.file_count:,} {noun} against transformers "
        f"{report.transformers_version}: {counts}.",
        f"Keyword arguments hidden by **kwargs, and not checked: {report.hidden_keyword_count:,}.",
        textwrap.fill(f"This check cannot see: {'; '.join(LIMITS)}.", width=100),
        f"To compare behaviour, use `{get_program_name()} run --record` and `--verify`.",
    ]
    return "\n".join(lines)


def format_json(report: SourceReport) -> str:
    findings = [
        {
            **finding.location._asdict(),
            "category": finding.category.value,
            "name": finding.name,
            "message": finding.message,
            "patch": finding.patch_name,
            "fixed_only_if": finding.fix_condition,
            "guard": finding.guard,
            "replacement": finding.replacement,
        }
        for finding in report.findings
    ]
    document = {
        "transformers": report.transformers_version,
        "ok": report.has_passed,
        "file_count": report.file_count,
        "hidden_keyword_count": report.hidden_keyword_count,
        "limits": LIMITS,
        "findings": findings,
    }
    return json.dumps(document, indent=2)


def _format_finding(finding: Finding) -> str:
    labels = []
    if finding.guard:
        labels.append(f"guarded by {finding.guard}")
    if finding.patch_name:
        labels.append(f"fixed by {finding.patch_name}")
    label = ", and ".join(labels) or finding.category.value
    sentences = []
    if finding.fix_condition:
        sentences.append(f"The patch applies only if {finding.fix_condition}.")
    if finding.replacement and not finding.guard:
        sentences.append(finding.replacement)
    advice = f". {' '.join(sentences)}" if sentences else ""
    return f"{finding.location}: {label}: {finding.message}{advice}"
