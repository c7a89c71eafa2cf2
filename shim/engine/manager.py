"""Keeps the installed wrappers consistent with the version, the imports and the selection."""

from __future__ import annotations

import fnmatch
import os
import re
import threading
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Iterable, Iterator, Sequence

from shim.core.counters import get_call_count
from shim.core.patch import Patch, Target
from shim.import_hooks import register_import_hook
from shim.patches import PATCHES
from shim.warning import warn_once

from .preloaded import PreloadedTokenizers, find_subclasses_with_wrapper
from .resolver import Owner, check_first_parameter, resolve_target
from .selection import add_dependencies, read_selection_variable
from .status import PatchStatus, State, Status, describe_fastokens_limit

if TYPE_CHECKING:
    from .dispatch import PatchErrorHandler
    from .versions import SkipReason
    from .wrappers import PatchedAttribute, Registration

    Binding = tuple[Target, PatchedAttribute]


class PatchManager:
    """Holds the state of all patches in this process. Its methods are thread-safe."""

    def __init__(self, patches: Sequence[Patch]) -> None:
        self._patches = {patch.name: patch for patch in patches}
        self._observers: dict[str, Patch] = {}
        self._lock = threading.RLock()

        # What `start` determines from the installed version. The keys are patch names.
        self._version: str | None = None
        self._skip_reasons: dict[str, SkipReason] = {}
        self._targets: dict[str, list[Target]] = {}
        self._on_error: PatchErrorHandler | None = None
        self._preloaded = PreloadedTokenizers()

        # What changes as modules are imported.
        self._modules: dict[str, ModuleType] = {}
        self._module_specs: dict[str, object] = {}
        self._attributes: dict[tuple[Owner, str], PatchedAttribute] = {}
        self._bindings: dict[str, dict[str, list[Binding]]] = {}  # By patch, then by module.
        self._failures: dict[str, str] = {}
        self._active_names: set[str] = set()

        self._disabled_by_environment = read_selection_variable("SHIM_DISABLE")
        selected = add_dependencies(read_selection_variable("SHIM_ONLY", default="all"))
        self.disabled_names = self._disabled_by_environment | (self._patches.keys() - selected)

    def start(self, transformers: ModuleType, may_have_tokenizers: bool) -> None:
        """Begin patching. `may_have_tokenizers` is true if transformers was imported first."""
        try:
            # These import wrapt and packaging. Importing while the lock is held could deadlock.
            from . import versions, wrappers  # noqa: F401

            self._select_targets(transformers)
            self._watch_target_modules()
            if may_have_tokenizers:
                self._warn_about_preloaded_tokenizers()
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            self._failures.update(dict.fromkeys(self._patches, reason))
            if self._patches.keys() - self.disabled_names:
                warn_once(f"no patch was installed: {reason}")

    def get_status(self) -> Status:
        with self._lock:
            statuses = sorted(
                PatchStatus(name, *self._get_state(name), patch.summary)
                for name, patch in self._patches.items()
            )
        for status in statuses:
            status.calls = get_call_count(status.name)
        return Status(statuses)

    def get_target_modules(self) -> list[str]:
        """Return, for each applicable patch, one module whose import installs it."""
        return [targets[0].module.rstrip("*") for targets in self._targets.values()]

    def disable_patches(self, names: set[str]) -> None:
        with self._lock:
            self.set_disabled_names(self.disabled_names | names)

    def enable_patches(self, names: set[str]) -> None:
        """Enable patches, retry those that failed, and reinstall any that other code replaced."""
        with self._lock:
            for name in names.intersection(self._targets):
                self._failures.pop(name, None)
            for module in self._modules.values():
                self._bind_targets(module, self._targets)
            self.set_disabled_names(self.disabled_names - names)

    def select_patches(self, names: set[str]) -> None:
        self.set_disabled_names(self._disabled_by_environment | (self._patches.keys() - names))

    def set_disabled_names(self, names: Iterable[str]) -> None:
        with self._lock:
            self.disabled_names = set(names)
            self._update_attributes()

    @contextmanager
    def disable_temporarily(self) -> Iterator[None]:
        """Disable all patches for the duration of a `with` block."""
        previous_names = self.disabled_names
        self.set_disabled_names(self._patches)
        try:
            yield
        finally:
            self.set_disabled_names(previous_names)

    def add_observer(self, observer: Patch) -> None:
        """Add hooks that run before those of all patches, and that users cannot disable."""
        with self._lock:
            self._observers[observer.name] = observer
            version = self._version
        if version:
            from .versions import select_targets

            with self._lock:
                self._targets[observer.name] = select_targets(observer, version)
                for module in self._modules.values():
                    self._bind_targets(module, [observer.name])
                self._update_attributes()
            self._watch_target_modules()

    def remove_observer(self, observer: Patch) -> None:
        with self._lock:
            for table in self._observers, self._targets, self._bindings, self._failures:
                table.pop(observer.name, None)
            self._active_names.discard(observer.name)
            self._update_attributes()

    def reset_lock(self) -> None:
        """Replace the lock after a fork, since the thread that held it does not exist there."""
        self._lock = threading.RLock()

    def _select_targets(self, transformers: ModuleType) -> None:
        from . import versions

        version, patches = transformers.__version__, self._patches.values()
        is_unverified = versions.is_unverified(version)
        reasons = ((patch.name, versions.get_skip_reason(patch, version)) for patch in patches)
        skip_reasons = {name: reason for name, reason in reasons if reason}
        if is_unverified:
            candidates = (patch for patch in patches if patch.name not in skip_reasons)
            skip_reasons.update(versions.find_outdated_fast_paths(transformers, candidates))

        with self._lock:
            self._version = version
            self._skip_reasons.update(skip_reasons)
            # The hooks are tested on every verified version, so their errors propagate there.
            self._on_error = self._handle_patch_error if is_unverified else None
            # Observers come last, so that their targets resolve to the methods that patches add.
            for patch in (*patches, *self._observers.values()):
                if patch.name in skip_reasons:
                    continue
                targets = versions.select_targets(patch, version)
                missing = is_unverified and versions.find_missing_module(transformers, targets)
                if missing:  # Otherwise the patch would wait for this module indefinitely.
                    self._failures[patch.name] = f"there is no module {missing}"
                else:
                    self._targets[patch.name] = targets
            self._update_attributes()

    def _watch_target_modules(self) -> None:
        with self._lock:
            patterns = {target.module for targets in self._targets.values() for target in targets}
        regex = "|".join(map(fnmatch.translate, {"tokenizers", *patterns}))
        register_import_hook(re.compile(regex).match, self._patch_module)

    def _warn_about_preloaded_tokenizers(self) -> None:
        patches = [patch for name, patch in self._patches.items() if name in self._active_names]
        self._preloaded = PreloadedTokenizers(patches)
        message = self._preloaded.get_reload_message(*(patch.name for patch in patches))
        if message:
            warn_once(message)

    def _patch_module(self, module: ModuleType) -> None:
        with self._lock:
            # Registering the import hook again repeats the modules that are already imported. A
            # reload reuses the module object, but gives it a new spec.
            spec = vars(module).get("__spec__")
            if spec is not None and self._module_specs.get(module.__name__) is spec:
                return
            self._module_specs[module.__name__] = spec
            if module.__name__ == "tokenizers":
                self._check_tokenizers_version(module.__version__)
            self._modules[module.__name__] = module
            self._bind_targets(module, self._targets)
            self._update_attributes()

    def _check_tokenizers_version(self, tokenizers_version: str) -> None:
        from .versions import get_backend_skip_reason

        skip_reason = get_backend_skip_reason(tokenizers_version)
        for name, patch in self._patches.items():
            if skip_reason and patch.uses_backend and name in self._targets:
                del self._targets[name]
                self._skip_reasons[name] = skip_reason

    def _bind_targets(self, module: ModuleType, patch_names: Iterable[str]) -> None:
        """Find the attributes of the named patches in `module`, without installing anything."""
        for name in patch_names:
            targets = self._targets[name]
            matching = [
                target for target in targets if fnmatch.fnmatchcase(module.__name__, target.module)
            ]
            if not matching:
                continue
            try:
                # Two patterns may match one class, whose attribute must get the hook only once.
                bindings = {
                    (id(target.hook), attribute): (target, attribute)
                    for target in matching
                    for attribute in self._get_attributes(target, module)
                }
            except Exception as error:
                self._failures[name] = str(error)
            else:
                self._bindings.setdefault(name, {})[module.__name__] = list(bindings.values())

    def _get_attributes(self, target: Target, module: ModuleType) -> Iterator[PatchedAttribute]:
        from .wrappers import create_patched_attribute

        owners, name = resolve_target(target, module)
        if target.includes_subclass_wrappers:
            owners += find_subclasses_with_wrapper(owners[0], name)
        requires_definition = "*" in target.path and callable(target.hook)
        for owner in owners:
            attribute = self._attributes.get((owner, name))
            if attribute and not (attribute.is_installed() or attribute.is_unpatched()):
                # Other code has replaced the attribute, so the new value needs a new wrapper.
                self._attributes.pop((owner, name)).update(())
                attribute = None
            if requires_definition and not attribute and name not in vars(owner):
                continue
            check_first_parameter(owner, name, target)
            attribute = attribute or create_patched_attribute(
                owner, name, target, module, self._on_error
            )
            if attribute:
                yield self._attributes.setdefault((owner, name), attribute)

    def _get_bindings(self, name: str) -> list[Binding]:
        return [binding for group in self._bindings.get(name, {}).values() for binding in group]

    def _update_attributes(self) -> None:
        """Give each attribute the hooks of the enabled patches, in the order of their list."""
        registrations: dict[PatchedAttribute, list[Registration]]
        registrations = {attribute: [] for attribute in self._attributes.values()}
        for name, patch in (*self._observers.items(), *self._patches.items()):
            if name in self._failures and name not in self.disabled_names and self._version:
                reason = self._failures[name]
                warn_once(f"{name} is disabled on transformers {self._version}: {reason}")
            is_active = self._is_active(name)
            for target, attribute in self._get_bindings(name) if is_active else ():
                registrations[attribute].append((patch, target))
            if is_active != (name in self._active_names):
                self._active_names ^= {name}
                if patch.on_toggle:
                    patch.on_toggle(is_active)

        for attribute, its_registrations in registrations.items():
            try:
                attribute.update(its_registrations)
            except Exception as error:  # For example, a metaclass forbids setting attributes.
                for patch, _ in its_registrations:
                    self._failures[patch.name] = f"{attribute.name} cannot be replaced: {error}"
                if its_registrations:  # Remove the other hooks of the patches that just failed.
                    return self._update_attributes()

    def _handle_patch_error(self, patch: Patch, error: Exception) -> None:
        with self._lock:
            reason = f"its hook raised {type(error).__name__}: {error}"
            self._failures.setdefault(patch.name, reason)
            self._update_attributes()

    def _is_active(self, name: str) -> bool:
        if name not in self._targets or name in self.disabled_names or name in self._failures:
            return False
        return not self._get_inactive_dependencies(name)

    def _get_inactive_dependencies(self, name: str) -> list[str]:
        """A dependency that the installed version does not need counts as satisfied."""
        dependencies = self._patches[name].dependencies if name in self._patches else ()
        return [
            dependency
            for dependency in dependencies
            if not self._is_active(dependency)
            and self._get_state(dependency)[0] is not State.NOT_NEEDED
        ]

    def _get_state(self, name: str) -> tuple[State, str]:
        if name in self._skip_reasons:
            return self._skip_reasons[name]
        if name in self.disabled_names:
            return State.SWITCHED_OFF, "by disable(), only(), SHIM_DISABLE or SHIM_ONLY"
        if name in self._failures:
            return State.FAILED, self._failures[name]
        if name not in self._targets:
            return State.WAITING, "until transformers is imported"
        inactive_names = ", ".join(self._get_inactive_dependencies(name))
        if inactive_names:
            return State.SWITCHED_OFF, f"it depends on {inactive_names}, which is disabled"
        if name not in self._bindings:
            return State.WAITING, f"until {self._targets[name][0].module.rstrip('*')} is imported"
        for target, attribute in self._get_bindings(name):
            # A library may remove its wrapper from a subclass, which then inherits the hooks.
            is_other_class = attribute.owner.__name__ != target.path.partition(".")[0]
            is_optional = target.includes_subclass_wrappers and is_other_class
            if not is_optional and not attribute.is_installed():
                return State.FAILED, f"{target.path} was replaced; shim.enable() patches it again"
        reload_message = self._preloaded.get_reload_message(name)
        notes = reload_message, describe_fastokens_limit(self._patches[name])
        return State.APPLIED, "; ".join(filter(None, notes))


manager = PatchManager(PATCHES)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=manager.reset_lock)
