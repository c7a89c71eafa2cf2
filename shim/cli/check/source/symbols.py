"""Symbols describe what an expression refers to, independently of the installed version.

`resolver` creates them from the checked source, and `inspector` evaluates them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping, NamedTuple, Union

from .signatures import Signature


@dataclass(frozen=True)
class Module:
    """`transformers` or one of its submodules."""

    name: str


@dataclass(frozen=True)
class Attribute:
    """`owner.name`, or `from owner import name` if `is_import` is true."""

    owner: Symbol
    name: str
    is_import: bool = False


@dataclass(frozen=True)
class StarImportedName:
    """A name that only `from module import *` can define, for one of `module_names`."""

    module_names: tuple[str, ...]
    name: str
    has_other_sources: bool  # The file also has a star import of an unknown module.


@dataclass(frozen=True)
class Instance:
    """An instance of `cls`. If `is_exact` is false, it may be an instance of a subclass."""

    cls: Symbol
    is_exact: bool = True


@dataclass(frozen=True)
class Super:
    """The result of `super()` in a method of `cls`."""

    cls: LocalClass


@dataclass(frozen=True, eq=False)
class LocalClass:
    """A class that the checked source defines."""

    name: str
    bases: tuple[Symbol | None, ...]  # None represents a base class that is not known.
    members: Mapping[str, Signature]  # Class attributes, methods and attributes of `self`.
    is_dataclass: bool
    has_dynamic_attributes: bool


Symbol = Union[Module, Attribute, StarImportedName, Instance, Super, LocalClass]


class Usage(NamedTuple):
    """A requirement of the source: that `symbol` exists, or that it accepts `keyword`."""

    symbol: Symbol
    keyword: str | None = None

    @property
    def name(self) -> str:
        """The keyword, attribute or module that must exist."""
        return self.keyword or getattr(self.symbol, "name", "")


def is_instance_member(symbol: Symbol | None) -> bool:
    return isinstance(symbol, Attribute) and isinstance(symbol.owner, (Instance, Super))


def get_top_level_symbol(name: str) -> Attribute:
    """Return the symbol for `transformers.<name>`."""
    return Attribute(Module("transformers"), name)


# A tokenizer whose class is known only at run time. `AutoTokenizer` returns a fast one by default.
ANY_TOKENIZER = Instance(get_top_level_symbol("PreTrainedTokenizerFast"), is_exact=False)
