"""Resolves the patch and group names that users pass to functions, options and variables."""

from __future__ import annotations

import os

from shim.patches import PATCHES
from shim.warning import warn_once

PATCH_NAMES = frozenset(patch.name for patch in PATCHES)
_GROUP_NAMES = frozenset(patch.group for patch in PATCHES)


def _parse_names(text: str) -> tuple[set[str], str | None]:
    """Return the patches that `text` selects, and an error message if a name is unknown."""
    names = set(text.replace(",", " ").replace("_", "-").lower().split())
    selected = {patch.name for patch in PATCHES if names & {patch.name, patch.group, "all"}}
    unknown_names = sorted(names - PATCH_NAMES - _GROUP_NAMES - {"all"})
    if not unknown_names:
        return selected, None
    return selected, (
        f"no patch is named {', '.join(map(repr, unknown_names))}. "
        f"The groups are: {', '.join(sorted(_GROUP_NAMES))}. "
        f"The patches are: {', '.join(sorted(PATCH_NAMES))}"
    )


def resolve_names(*names: str) -> set[str]:
    """Return the patches that `names` select. Raise `ValueError` if a name is unknown."""
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"pass each patch name as a separate string argument, not {names!r}")
    selected, error_message = _parse_names(" ".join(names))
    if error_message:
        raise ValueError(error_message)
    return selected


def read_selection_variable(variable: str, default: str = "") -> set[str]:
    """Return the patches that an environment variable selects. Warn if a name is unknown."""
    selected, error_message = _parse_names(os.environ.get(variable, "").strip() or default)
    if error_message:
        warn_once(f"{variable}: {error_message}")
    return selected


def add_dependencies(names: set[str]) -> set[str]:
    """Return `names` with their direct and indirect dependencies."""
    selected = (patch for patch in PATCHES if patch.name in names)
    return names.union(*(add_dependencies(set(patch.dependencies)) for patch in selected))
