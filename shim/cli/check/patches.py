"""`check [NAME ...]`: runs each patch's reproducer without and with the shim."""

from __future__ import annotations

import enum
import textwrap
from typing import NamedTuple, Sequence

from shim.cli.environment import get_program_name
from shim.core.patch import Patch
from shim.engine.manager import manager
from shim.engine.status import State
from shim.patches import PATCHES

from .progress import show_progress
from .reproducers import Outcome, get_reproducer, run_reproducer


class Verdict(str, enum.Enum):
    """The values are part of the JSON output."""

    FIXED = "fixed"
    NOT_FIXED = "still wrong"
    FAST_PATH = "fast path"
    ALREADY_CORRECT = "already right"
    SKIPPED = "skipped"
    NOT_NEEDED = "not needed"


class PatchCheckResult(NamedTuple):
    """The field names are the keys of the JSON output."""

    name: str
    summary: str
    verdict: Verdict
    detail: str = ""  # Why the patch is skipped or is not applied.
    stock: str | None = None  # The reproducer's result on unpatched transformers.
    shim: str | None = None  # The reproducer's result with the shim.
    input: str | None = None  # The reproducer's source code.
    stock_raises: bool = False


_LINE_WIDTH = 86
_INTRODUCTION = """\
Known bugs of transformers {version}, each reproduced without and with `import shim`.
In the examples, `tokenizer` is a small BERT tokenizer in which "a" to "e" have the ids 5 to 9,
`backend` is a `tokenizers.Tokenizer` with the same vocabulary, `SplitOnDashes` is a custom
pre-tokenizer, and `directory` is an empty directory."""
_NEXT_STEPS = """\
Your own code was not checked, and it gets these fixes only where the shim is active. To check it:
    {program} check --source PATH
    {program} check --tokenizer NAME_OR_PATH
    {program} run --report job.py"""
_BUG_HEADINGS = {False: "Wrong results without an error", True: "Errors"}  # By `stock_raises`.
_OTHER_HEADINGS = {
    Verdict.FAST_PATH: "Fast paths, whose results equal those of unpatched transformers",
    Verdict.ALREADY_CORRECT: "Already correct without the shim",
    Verdict.SKIPPED: "Skipped",
    Verdict.NOT_NEEDED: "Not needed on this version",
}


def check_patches(names: set[str]) -> list[PatchCheckResult]:
    """Check the named patches. Those that SHIM_DISABLE or SHIM_ONLY disable stay disabled."""
    statuses = {status.name: status for status in manager.get_status()}
    results, needed_patches = [], []
    for patch in PATCHES:
        if patch.name not in names:
            continue
        if statuses[patch.name].state is State.NOT_NEEDED:
            detail = statuses[patch.name].detail
            results.append(PatchCheckResult(patch.name, patch.summary, Verdict.NOT_NEEDED, detail))
        else:
            needed_patches.append(patch)

    with manager.disable_temporarily():
        unpatched_outcomes = _run_reproducers(
            needed_patches, "Running reproducers without the shim"
        )
    patched_outcomes = _run_reproducers(needed_patches, "Running reproducers with the shim")
    results += map(_build_result, needed_patches, unpatched_outcomes, patched_outcomes)
    return sorted(results)


def _run_reproducers(patches: Sequence[Patch], stage: str) -> list[Outcome]:
    outcomes = []
    with show_progress(stage) as show_step:
        for number, patch in enumerate(patches, start=1):
            show_step(f"{number}/{len(patches)} {patch.name}")
            outcomes.append(run_reproducer(patch))
    return outcomes


def _build_result(patch: Patch, unpatched: Outcome, patched: Outcome) -> PatchCheckResult:
    if patched.is_correct is None:
        return PatchCheckResult(patch.name, patch.summary, Verdict.SKIPPED, patched.text)
    status = next(status for status in manager.get_status() if status.name == patch.name)
    is_applied = status.state is State.APPLIED
    if not patched.is_correct:
        verdict = Verdict.NOT_FIXED
    elif patch.is_fast_path:
        verdict = Verdict.FAST_PATH if is_applied else Verdict.SKIPPED
    else:
        verdict = Verdict.ALREADY_CORRECT if unpatched.is_correct else Verdict.FIXED
    return PatchCheckResult(
        name=patch.name,
        summary=patch.summary,
        verdict=verdict,
        detail="" if is_applied else f"{status.state}: {status.detail}",
        stock=unpatched.text,
        shim=patched.text,
        input=get_reproducer(patch),
        stock_raises=bool(unpatched.traceback),
    )


def format_results(
    results: Sequence[PatchCheckResult], library_bugs: Sequence[str], version: str
) -> str:
    paragraphs = [_INTRODUCTION.format(version=version)]
    bugs = [result for result in results if result.verdict not in _OTHER_HEADINGS]
    for is_error, heading in _BUG_HEADINGS.items():
        descriptions = [_format_bug(bug) for bug in bugs if bug.stock_raises is is_error]
        if descriptions:
            paragraphs += [f"== {heading} ==", *descriptions]
    for verdict, heading in _OTHER_HEADINGS.items():
        lines = [
            f"    {result.name}: {result.detail or result.summary}"
            for result in results
            if result.verdict is verdict
        ]
        if lines:
            paragraphs.append("\n".join([f"{heading}:", *lines]))
    for description in library_bugs:
        text = textwrap.fill(description, _LINE_WIDTH, subsequent_indent="    ")
        paragraphs.append(f"STILL WRONG  {text}")
    paragraphs.append(_NEXT_STEPS.format(program=get_program_name()))
    paragraphs.append(_format_summary(results, len(library_bugs), version))
    return "\n\n".join(paragraphs)


def _format_bug(result: PatchCheckResult) -> str:
    lines = [f"{result.verdict.value.upper()}  {result.name}: {result.summary}"]
    lines.append(f"    >>> {result.input}")
    texts = {"without:": result.stock, "with:": result.shim, "patch:": result.detail}
    for label, text in texts.items():
        if text:
            lines.append(f"    {label:8} {textwrap.shorten(text, _LINE_WIDTH, placeholder=' ...')}")
    return "\n".join(lines)


def _format_summary(
    results: Sequence[PatchCheckResult], library_bug_count: int, version: str
) -> str:
    names = {
        verdict: [result.name for result in results if result.verdict is verdict]
        for verdict in Verdict
    }
    fixed_count = len(names[Verdict.FIXED])
    unfixed_names = names[Verdict.NOT_FIXED] + ["a bug of tokenizers"] * library_bug_count
    bug_count = fixed_count + len(unfixed_names)
    lines = [
        f"{'FAIL' if unfixed_names else 'PASS'}: the shim fixes {fixed_count} of {bug_count} "
        f"{'bug' if bug_count == 1 else 'bugs'} reproduced on transformers {version}."
    ]
    if unfixed_names:
        lines.append(f"Not fixed: {', '.join(unfixed_names)}.")
    if names[Verdict.SKIPPED]:
        lines.append(f"Not checked: {', '.join(names[Verdict.SKIPPED])}.")
    return "\n".join(lines)
