"""Checks usages with the patches disabled and enabled, to find those that a patch fixes."""

from __future__ import annotations

from typing import Iterable, NamedTuple

from shim.cli.error_patterns import match_patterns
from shim.engine.manager import manager
from shim.engine.selection import PATCH_NAMES, add_dependencies
from shim.engine.status import State
from shim.patches import PATCHES

from .inspector import Inspector
from .results import Outcome, Result
from .symbols import Usage


class Diagnosis(NamedTuple):
    result: Result  # The unpatched result if a patch fixes the usage, and otherwise the patched.
    patch_name: str | None = None

    @property
    def fix_condition(self) -> str | None:
        """The condition under which the patch fixes this error, if it declares one."""
        for patch in PATCHES:
            if patch.name == self.patch_name:
                match = match_patterns(self.result.message, patch.error_patterns)
                return (match and match.pattern.only_if) or None
        return None

    @property
    def is_broken(self) -> bool:
        return self.result.outcome is Outcome.MISSING and self.patch_name is None


def diagnose_usages(usages: Iterable[Usage]) -> dict[Usage, Diagnosis]:
    """Return a diagnosis for each usage. `SHIM_DISABLE` and `SHIM_ONLY` have no effect on it."""
    with manager.disable_temporarily():
        unpatched_results = _check_usages(dict.fromkeys(usages), enabled_names=set())
        failing_usages = [
            usage
            for usage, result in unpatched_results.items()
            if result.outcome is not Outcome.PRESENT
        ]
        patched_results = _check_usages(failing_usages, enabled_names=set(PATCH_NAMES))
        applied_names = [
            status.name for status in manager.get_status() if status.state is State.APPLIED
        ]

        diagnoses, fixed_usages = {}, set()
        for usage, unpatched_result in unpatched_results.items():
            patched_result = patched_results.get(usage, unpatched_result)
            if unpatched_result.outcome is Outcome.SKIPPED:  # A patch may provide the owner.
                diagnoses[usage] = Diagnosis(patched_result)
            elif usage.keyword:
                patch_name = _find_patch_for_keyword(unpatched_result, applied_names)
                diagnoses[usage] = Diagnosis(unpatched_result, patch_name)
            else:
                diagnoses[usage] = Diagnosis(patched_result)
                if usage in patched_results and patched_result.outcome is Outcome.PRESENT:
                    fixed_usages.add(usage)

        for usage, patch_name in _identify_patches(fixed_usages, applied_names).items():
            diagnoses[usage] = Diagnosis(unpatched_results[usage], patch_name)
    return diagnoses


def _check_usages(usages: Iterable[Usage], enabled_names: set[str]) -> dict[Usage, Result]:
    manager.set_disabled_names(PATCH_NAMES - enabled_names)
    inspector = Inspector()
    return {usage: inspector.check_usage(usage) for usage in usages}


def _identify_patches(fixed_usages: set[Usage], patch_names: list[str]) -> dict[Usage, str]:
    """Enable each patch in turn, after its dependencies, and see which usages it fixes."""
    patch_names_by_usage: dict[Usage, str] = {}
    for patch_name in sorted(patch_names, key=lambda name: len(add_dependencies({name}))):
        remaining_usages = fixed_usages - patch_names_by_usage.keys()
        if not remaining_usages:
            break
        for usage, result in _check_usages(
            remaining_usages, add_dependencies({patch_name})
        ).items():
            if result.outcome is Outcome.PRESENT:
                patch_names_by_usage[usage] = patch_name
    return patch_names_by_usage


def _find_patch_for_keyword(result: Result, applied_names: list[str]) -> str | None:
    """A hook accepts a keyword without changing the signature, so match the declared errors."""
    if result.outcome is Outcome.MISSING:
        for patch in PATCHES:
            match = match_patterns(result.message, patch.error_patterns)
            is_certain = match and not match.needs_traceback and not match.pattern.only_if
            if is_certain and patch.name in applied_names:
                return patch.name
    return None
