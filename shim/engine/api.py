"""The public functions and types that the `shim` package exports."""

from __future__ import annotations

from .manager import manager
from .selection import add_dependencies, resolve_names
from .status import PatchStatus, State, Status

__all__ = ["PatchStatus", "State", "Status", "disable", "enable", "only", "status"]


def status() -> Status:
    """Return the current state of each patch, read from the patched classes."""
    return manager.get_status()


def disable(*names: str) -> None:
    """Disable the named patches or groups. Without a name, disable all patches."""
    manager.disable_patches(resolve_names(*names or ["all"]))


def enable(*names: str) -> None:
    """Enable the named patches or groups, or all, and reinstall any that other code replaced."""
    manager.enable_patches(add_dependencies(resolve_names(*names or ["all"])))


def only(*names: str) -> None:
    """Enable only the named patches or groups and their dependencies. SHIM_DISABLE still wins."""
    manager.select_patches(add_dependencies(resolve_names(*names)))
