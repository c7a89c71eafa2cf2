"""Decides which patches and targets apply to the installed library versions."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Iterable, NamedTuple

from packaging.version import Version

from shim import patches
from shim.core.introspection import is_upstream_module, parse_major_minor
from shim.core.patch import Patch, Target
from shim.patches.verified import AST_HASHES

from .status import State


class SkipReason(NamedTuple):
    """Why a patch does not apply, as `status()` reports it."""

    state: State
    detail: str


def is_unverified(version: str) -> bool:
    return Version(Version(version).public) > Version(patches.NEWEST_VERIFIED)


def get_skip_reason(patch: Patch, version: str) -> SkipReason | None:
    """Return why transformers `version` does not need `patch`, or None if it does."""
    # A pre-release of `min_version` or of `fixed_in` may have the bug, so it is patched.
    if Version(version) < Version(f"{patch.min_version}.dev0"):
        prefix = "first needed in" if patch.is_regression else "supports versions from"
        return SkipReason(State.NOT_NEEDED, f"{prefix} {patch.min_version}")
    if patch.fixed_in and Version(version) >= Version(patch.fixed_in):
        return SkipReason(State.NOT_NEEDED, f"fixed in {patch.fixed_in}")
    return None


def get_backend_skip_reason(tokenizers_version: str) -> SkipReason | None:
    """Return why patches with `uses_backend` cannot run on `tokenizers_version`, if they cannot."""
    if parse_major_minor(tokenizers_version) < (1, 0):
        return None
    detail = f"it supports tokenizers 0.x, and tokenizers {tokenizers_version} is installed"
    return SkipReason(State.SWITCHED_OFF, detail)


def select_targets(patch: Patch, version: str) -> list[Target]:
    """Return the targets of `patch` that exist in transformers `version`."""
    # A pre-release has the module layout of its final release.
    release = Version(Version(version).base_version)
    return [
        target
        for target in patch.targets
        if Version(target.min_version or "0") <= release
        and (not target.max_version_exclusive or release < Version(target.max_version_exclusive))
    ]


def find_outdated_fast_paths(
    transformers: ModuleType, candidates: Iterable[Patch]
) -> dict[str, SkipReason]:
    """Return the patches that reimplement a function which differs from the verified one."""
    from .ast_hashes import hash_functions  # Deferred: only unverified versions need it.

    fast_paths = [patch for patch in candidates if patch.reimplements]
    function_names = {name for patch in fast_paths for name in patch.reimplements}
    hashes = hash_functions(Path(transformers.__path__[0]), function_names)
    skip_reasons = {}
    for patch in fast_paths:
        changed_names = [
            name.partition(":")[2]
            for name in patch.reimplements
            if hashes[name] != AST_HASHES[name]
        ]
        if changed_names:
            detail = f"{', '.join(changed_names)} changed after {patches.NEWEST_VERIFIED}"
            skip_reasons[patch.name] = SkipReason(State.SWITCHED_OFF, detail)
    return skip_reasons


def find_missing_module(transformers: ModuleType, targets: Iterable[Target]) -> str | None:
    """Return a target module that the installed transformers lacks, without importing any."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    for name in {target.module for target in targets}:
        if "*" in name or name in sys.modules or not is_upstream_module(name):
            continue
        subpackages = name.split(".")[1:-1]
        search_path = [os.path.join(root, *subpackages) for root in transformers.__path__]
        if not any(finder.find_spec(name, search_path) for finder in finders):
            return name
    return None
