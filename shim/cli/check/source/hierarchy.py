"""The inheritance relations among the classes that the checked source defines."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterable, Iterator

from .symbols import Attribute, Instance, LocalClass, Super, Symbol


def iter_ancestors(cls: Symbol | None) -> Iterator[Symbol | None]:
    """Yield `cls`, and for a local class the ancestors of each base, depth first."""
    yield cls
    if isinstance(cls, LocalClass):
        for base in cls.bases:
            yield from iter_ancestors(base)


def depends_on_transformers(symbol: Symbol | None) -> bool:
    """Return whether `symbol` derives from something that was imported from transformers."""
    if isinstance(symbol, Attribute):
        return depends_on_transformers(symbol.owner)
    if isinstance(symbol, (Instance, Super)):
        return depends_on_transformers(symbol.cls)
    if isinstance(symbol, LocalClass):
        return any(map(depends_on_transformers, symbol.bases))
    return symbol is not None


class ClassHierarchy:
    def __init__(self, classes: Iterable[LocalClass]) -> None:
        self.member_names: set[str] = set()
        self._subclasses: dict[Symbol | None, list[LocalClass]] = defaultdict(list)
        for cls in classes:
            self.member_names.update(cls.members)
            for ancestor in set(iter_ancestors(cls)) - {cls}:
                self._subclasses[ancestor].append(cls)

    def may_be_defined_by_subclass(self, cls: LocalClass, name: str) -> bool:
        """Return whether a subclass of `cls`, or a mixin of that subclass, may define `name`."""
        own_ancestors = set(iter_ancestors(cls))
        return any(
            not isinstance(ancestor, LocalClass)
            or ancestor.has_dynamic_attributes
            or name in ancestor.members
            for subclass in self._subclasses[cls]
            for ancestor in set(iter_ancestors(subclass)) - own_ancestors
        )
