"""Hooks the public methods that remote-code tokenizers override, while a recorder is installed.

Without these hooks, an override that never calls `super()` would not be recorded. Of any other
override, the record would have the inner calls, which differ between transformers versions.

The job's own subclasses are not hooked: dill and cloudpickle serialize a class of `__main__` by
value, which would include the recorder.
"""

from __future__ import annotations

import sys
from types import FunctionType
from typing import Iterator, Mapping

from shim.core.call import Hook
from shim.core.patch import NewOverride, Patch, Target
from shim.core.targets import BASE_MODULE
from shim.engine.wrappers import WrappedFunction

from .call_sites import REMOTE_CODE_PREFIX


class RemoteCodeHooks:
    """The hooks of one recorder. `hooks` maps the name of each recorded method to its hook."""

    def __init__(self, observer: Patch, hooks: Mapping[str, Hook]) -> None:
        self._observer = observer
        self._hooks = hooks
        self._attributes: list[WrappedFunction] = []

    def install(self) -> None:
        """Hook the classes that exist now. `SUBCLASS_TARGET` reports those defined later."""
        _installed_hooks.append(self)
        base_class = getattr(sys.modules.get(BASE_MODULE), "PreTrainedTokenizerBase", None)
        for cls in set(_iter_subclasses(base_class)) if base_class else ():
            self.hook_class(cls)

    def uninstall(self) -> None:
        _installed_hooks.remove(self)
        for attribute in self._attributes:
            attribute.update(())

    def hook_class(self, cls: type) -> None:
        if not cls.__module__.startswith(REMOTE_CODE_PREFIX):
            return
        for name, hook in self._hooks.items():
            if type(vars(cls).get(name)) is FunctionType:
                target = Target(cls.__module__, f"{cls.__name__}.{name}", hook)
                attribute = WrappedFunction(cls, name, target, sys.modules[BASE_MODULE], None)
                attribute.update([(self._observer, target)])
                self._attributes.append(attribute)


_installed_hooks: list[RemoteCodeHooks] = []


def _iter_subclasses(cls: type) -> Iterator[type]:
    subclasses: list[type] = type.__subclasses__(cls)
    for subclass in subclasses:
        yield subclass
        yield from _iter_subclasses(subclass)


def _create_init_subclass(base_class: type) -> object:
    def init_subclass(cls: type, /, **kwargs: object) -> None:
        super(base_class, cls).__init_subclass__(**kwargs)  # type: ignore[arg-type]
        for hooks in _installed_hooks:
            hooks.hook_class(cls)

    return classmethod(init_subclass)


# transformers executes remote code without the import system, so an import hook would not see it.
SUBCLASS_TARGET = Target(
    BASE_MODULE,
    "PreTrainedTokenizerBase.__init_subclass__",
    NewOverride(_create_init_subclass),
    min_version="4.12.0",
)
