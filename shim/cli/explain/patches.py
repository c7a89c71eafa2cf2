"""Finds the patches that fix an error, and says whether they apply to the installed version."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from shim.cli.environment import get_program_name
from shim.cli.error_patterns import match_patterns
from shim.core.patch import Patch
from shim.engine.manager import manager
from shim.engine.status import State
from shim.patches import PATCHES

from .missing_names import MissingName


class PatchMatch(NamedTuple):
    patch: Patch
    caveats: list[str]
    skip_reason: str | None  # Why the patch does not apply to the installed version.


def find_patch_matches(
    text: str, missing_names: Sequence[MissingName], installed_version: str | None
) -> list[PatchMatch]:
    skip_reasons = _get_skip_reasons() if installed_version else {}
    verified_names = {missing.patch_name for missing in missing_names}
    unfixed_messages = "\n".join(missing.unfixed_message for missing in missing_names)
    patch_matches = []
    for patch in PATCHES:
        match, skip_reason = (
            match_patterns(text, patch.error_patterns),
            skip_reasons.get(patch.name),
        )
        if match is None and patch.name not in verified_names:
            continue
        # Introspection overrides the pattern: the patch may not add the name to that class.
        is_refuted = patch.name not in verified_names and not skip_reason
        refuting_match = match_patterns(unfixed_messages, patch.error_patterns)
        if is_refuted and refuting_match and not refuting_match.pattern.only_if:
            continue
        caveats = []
        if match and match.needs_traceback:
            caveats.append(
                "Other bugs cause this message too. Pass the whole traceback to be sure."
            )
        if match and match.pattern.only_if:
            caveats.append(f"It fixes this error only if {match.pattern.only_if}.")
        patch_matches.append(PatchMatch(patch, caveats, skip_reason))
    return sorted(patch_matches, key=lambda match: bool(match.skip_reason))


def is_certain_fix(match: PatchMatch) -> bool:
    return not match.caveats and not match.skip_reason


def describe_patch(match: PatchMatch, installed_version: str | None) -> list[str]:
    lines = [f"{match.patch.name}: {match.patch.summary}", *match.caveats]
    installed_label = f"the installed transformers {installed_version}"
    if match.skip_reason:
        return [*lines, f"It does not apply to {installed_label}: {match.skip_reason}."]
    if installed_version:
        lines.append(f"It applies to {installed_label}.")
    else:
        lines.append("transformers is not installed here, so the patch may not apply.")
    return [
        *lines,
        "`import shim` enables it, with all other patches. To enable only this one:",
        f"    SHIM_ONLY={match.patch.name} {get_program_name()} run script.py",
    ]


def _get_skip_reasons() -> dict[str, str]:
    """Return, for each patch that the user could not enable in this environment, the reason."""
    with manager.disable_temporarily():
        manager.set_disabled_names(())
        return {
            status.name: status.detail
            for status in manager.get_status()
            if status.state not in (State.APPLIED, State.WAITING)
        }
