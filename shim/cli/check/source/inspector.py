"""Evaluates symbols against the installed transformers, with the patches that are enabled now."""

from __future__ import annotations

from dataclasses import replace
from types import FunctionType, ModuleType

from shim.core.introspection import is_upstream_module

from . import classes, modules
from .classes import UNDECIDED, Ancestor, ClassView, Member
from .replacements import find_name_replacement
from .results import PRESENT, SKIPPED, LookupFailure, Outcome, Result
from .symbols import (
    Attribute,
    Instance,
    LocalClass,
    Module,
    StarImportedName,
    Super,
    Symbol,
    Usage,
    get_top_level_symbol,
)


class Inspector:
    """Caches the value of each symbol, so a change to the enabled patches needs a new instance."""

    def __init__(self) -> None:
        self._values: dict[Symbol | None, object] = {None: LookupFailure(SKIPPED)}

    def check_usage(self, usage: Usage) -> Result:
        try:
            if usage.keyword:
                return self._check_keyword(self._get_dependency(usage.symbol), usage.keyword)
            self._get_value(usage.symbol)
        except LookupFailure as failure:
            return failure.result
        return PRESENT

    def _check_keyword(self, callee: object, keyword: str) -> Result:
        if isinstance(callee, FunctionType):
            return classes.check_function_keyword(callee, keyword)
        if isinstance(callee, ClassView):
            callee = Member(callee, "__call__" if callee.is_instance else "__init__")
        if not isinstance(callee, Member):
            return SKIPPED
        mro = callee.owner.mro
        is_auto_model = "_BaseAutoModelClass" in (getattr(cls, "__name__", "") for cls in mro)
        if is_auto_model and callee.name == "from_pretrained" and isinstance(mro[0], type):
            # An auto class removes its own keywords, and passes the others to the model's class.
            if classes.check_method_keyword(callee, keyword) != UNDECIDED:
                return PRESENT
            model_class = self._get_class(get_top_level_symbol("PreTrainedModel"))
            callee = Member(model_class, callee.name)
        return classes.check_method_keyword(callee, keyword)

    def _get_value(self, symbol: Symbol | None) -> object:
        if symbol is not None and symbol not in self._values:
            try:
                value = self._evaluate_symbol(symbol)
            except LookupFailure as failure:
                value = failure
            self._values[symbol] = ClassView(value.__mro__) if isinstance(value, type) else value
        value = self._values[symbol]
        if isinstance(value, LookupFailure):
            raise LookupFailure(value.result)
        return value

    def _get_dependency(self, symbol: Symbol | None) -> object:
        """Return the value of an owner or callee. Its own usage reports any failure."""
        try:
            return self._get_value(symbol)
        except LookupFailure:
            raise LookupFailure(SKIPPED) from None

    def _get_class(self, symbol: Symbol | None) -> ClassView:
        value = self._get_dependency(symbol)
        if not isinstance(value, ClassView) or value.is_instance:
            raise LookupFailure(SKIPPED)
        return value

    def _evaluate_symbol(self, symbol: Symbol) -> object:
        if isinstance(symbol, Module):
            return modules.import_module(symbol.name)
        if isinstance(symbol, Attribute):
            return self._evaluate_attribute(symbol)
        if isinstance(symbol, StarImportedName):
            return self._evaluate_star_import(symbol)
        if isinstance(symbol, Instance):
            return replace(self._get_class(symbol.cls), is_instance=True, is_exact=symbol.is_exact)
        if isinstance(symbol, Super):
            return ClassView(self._get_class(symbol.cls).mro[1:], is_instance=True, is_super=True)
        return ClassView(self._linearize_class(symbol))

    def _evaluate_attribute(self, attribute: Attribute) -> object:
        owner = self._get_dependency(attribute.owner)
        if isinstance(owner, ModuleType) and is_upstream_module(owner.__name__):
            return modules.get_module_attribute(owner, attribute.name, attribute.is_import)
        if not isinstance(owner, ClassView):
            raise LookupFailure(SKIPPED)
        result = classes.check_attribute(owner, attribute.name)
        if result != PRESENT:
            raise LookupFailure(result)
        return Member(owner, attribute.name)

    def _evaluate_star_import(self, symbol: StarImportedName) -> object:
        for module_name in reversed(symbol.module_names):
            module = self._get_dependency(Module(module_name))
            if isinstance(module, ModuleType) and modules.is_star_exported(module, symbol.name):
                return modules.get_module_attribute(module, symbol.name, is_import=True)
        if symbol.has_other_sources:
            raise LookupFailure(SKIPPED)
        module_name = symbol.module_names[-1]
        message = f"name {symbol.name!r} is not defined by `from {module_name} import *`"
        if self.check_usage(Usage(Attribute(Module(module_name), symbol.name))) == PRESENT:
            replacement: str | None = f"Use `from {module_name} import {symbol.name}`."
        else:
            replacement = find_name_replacement(symbol.name)
        raise LookupFailure(Result(Outcome.MISSING, message, NameError, replacement))

    def _linearize_class(self, cls: LocalClass) -> tuple[Ancestor, ...]:
        """Approximate the MRO: order ancestors depth first, keeping the last of any duplicates."""
        ancestors: list[Ancestor] = [cls]
        for base in cls.bases:
            try:
                ancestors += self._get_class(base).mro
            except LookupFailure:
                ancestors.append(None)
        return tuple(
            ancestor
            for index, ancestor in enumerate(ancestors)
            if ancestor is None or ancestor not in ancestors[index + 1 :]
        )
