"""Adds up a job's counters, and formats the result as text."""

from __future__ import annotations

import os
from typing import Sequence, TypedDict

from shim.patches import PATCHES

from .counter_store import CounterRecord

_NO_FIX_MESSAGE = (
    "This job needs no fix. Its results may still differ on another transformers version:\n"
    "run it with `--record FILE` on one version, and with `--verify FILE` on the other."
)
_FAILURE_MESSAGES = {  # By the value of `job_failed`.
    True: "The job failed, so a complete run may need more patches.",
    None: "The job raised no uncaught exception, but its exit status is unknown, so it may have\n"
    "ended early. `run --report` waits for the job, and knows its exit status.",
}


# The field names of these two classes are the keys of the JSON report.
class PatchUsage(TypedDict):
    name: str
    calls: int
    first_needed_at: str
    stock_would_have: dict[str, int]  # The number of calls for each unpatched outcome.


class Summary(TypedDict):
    patches: list[PatchUsage]
    repairs_needed: list[str]
    job_failed: bool | None  # None if the exit status is unknown.
    unattributed_calls: int


def build_summary(records: Sequence[CounterRecord], has_job_failed: bool | None) -> Summary:
    usages: dict[str, PatchUsage] = {}
    unattributed_count = 0
    for call_count, name, outcome, call_site in records:
        if not name:
            unattributed_count += call_count
            continue
        usage = usages.setdefault(
            name, PatchUsage(name=name, calls=0, first_needed_at=call_site, stock_would_have={})
        )
        usage["calls"] += call_count
        outcome_counts = usage["stock_would_have"]
        outcome_counts[outcome] = outcome_counts.get(outcome, 0) + call_count

    fast_path_names = usages.keys() & {patch.name for patch in PATCHES if patch.is_fast_path}
    fix_names = sorted(usages.keys() - fast_path_names)
    return Summary(
        patches=[usages[name] for name in (*fix_names, *sorted(fast_path_names))],
        repairs_needed=fix_names,
        job_failed=has_job_failed,
        unattributed_calls=unattributed_count,
    )


def format_summary(summary: Summary) -> str:
    usages, fix_names = summary["patches"], summary["repairs_needed"]
    name_width = max((len(usage["name"]) for usage in usages), default=0)
    lines = ["transformers-shim report", *(_format_usage(usage, name_width) for usage in usages)]
    if os.environ.get("SHIM_ONLY") or os.environ.get("SHIM_DISABLE"):
        lines.append("Disabled patches are not counted.")
    if summary["unattributed_calls"]:
        lines.append("Some calls have no patch name, because a process could not open a file.")
    if summary["job_failed"] in _FAILURE_MESSAGES:
        lines.append(_FAILURE_MESSAGES[summary["job_failed"]])

    is_incomplete = summary["job_failed"] or summary["unattributed_calls"]
    if fix_names:
        if len(usages) > len(fix_names):
            lines.append("To keep the fast paths as well, add `speed` to SHIM_ONLY.")
        label = "This job needs at least" if is_incomplete else "This job needs"
        lines.append(f"{label}: SHIM_ONLY={','.join(fix_names)}")
    elif not is_incomplete:
        lines.append(_NO_FIX_MESSAGE)
    return "\n".join(lines)


def _format_usage(usage: PatchUsage, name_width: int) -> str:
    call_count = "1 call" if usage["calls"] == 1 else f"{usage['calls']:,} calls"
    outcomes = " or ".join(usage["stock_would_have"])
    return (
        f"  {usage['name']:{name_width}}  {call_count}, first at {usage['first_needed_at']}; "
        f"unpatched transformers would have {outcomes}"
    )
