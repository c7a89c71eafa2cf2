"""Looks up attributes and keywords in a hierarchy of local and installed classes."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from types import FunctionType
from typing import Optional, Sequence, Union

from shim.core.introspection import get_parameters, is_upstream_class

from . import installed_source
from .replacements import find_member_replacement
from .results import PRESENT, SKIPPED, Outcome, Result
from .signatures import UNKNOWN_SIGNATURE, OtherKeywords, Signature
from .symbols import LocalClass

Ancestor = Optional[Union[type, LocalClass]]  # None represents a class that is not known.
UNDECIDED = Result(Outcome.UNDECIDED)


@dataclass(frozen=True)
class ClassView:
    """A class, an instance of it, or the result of `super()`."""

    mro: tuple[Ancestor, ...]
    is_instance: bool = False
    is_exact: bool = True  # If false, the object may belong to a subclass with more members.
    is_super: bool = False


@dataclass(frozen=True)
class Member:
    owner: ClassView
    name: str


def check_attribute(view: ClassView, name: str) -> Result:
    if any(_defines_member(cls, name) for cls in view.mro):
        return PRESENT
    classes = [cls for cls in view.mro if isinstance(cls, type)]
    if not classes:
        return SKIPPED
    class_name = classes[0].__name__
    if view.is_instance:
        message = f"{class_name!r} object has no attribute {name!r}"
    else:
        message = f"type object {class_name!r} has no attribute {name!r}"
        if hasattr(classes[0], name):  # The metaclass provides it, as it does members of an enum.
            return PRESENT

    replacement = find_member_replacement([cls.__name__ for cls in classes], name)
    is_missing = _is_certainly_missing(view, classes, name, is_listed=bool(replacement))
    outcome = Outcome.MISSING if is_missing else Outcome.UNDECIDED
    return Result(outcome, message, AttributeError, replacement)


def check_method_keyword(method: Member, keyword: str) -> Result:
    """Follow `keyword` through each override that passes its `**kwargs` to `super()`."""
    mro, method_name = method.owner.mro, method.name
    for index, cls in enumerate(mro):
        if cls is None:
            return UNDECIDED
        if isinstance(cls, LocalClass):
            if method_name == "__init__" and cls.is_dataclass and "__init__" not in cls.members:
                return _check_dataclass_keyword(mro[index:], keyword)
            signature = cls.members.get(method_name)
        else:
            signature = _read_method_signature(cls, method_name)
        if signature is None:
            continue
        if keyword in signature.keywords:
            return PRESENT
        if signature.other_keywords is OtherKeywords.PASSED_TO_SUPER:
            continue
        is_rejected = signature.other_keywords is OtherKeywords.REJECTED
        if isinstance(cls, LocalClass):
            # A local signature does not depend on the version of transformers.
            return SKIPPED if is_rejected else UNDECIDED
        result = _reject_keyword(mro[index:], method_name, keyword)
        if is_rejected:
            # A subclass may accept other keywords, so report only those known to be removed.
            return result if method.owner.is_exact or result.replacement else UNDECIDED
        # `**kwargs` hides the keyword. If it is listed as removed from this method, it is missing
        # unless the source of an overridden method still mentions it.
        is_listed = result.replacement and method_name != "__init__"
        if is_listed and not _is_mentioned(keyword, method_name, mro[index:]):
            return result
        return UNDECIDED
    return SKIPPED


def check_function_keyword(function: FunctionType, keyword: str) -> Result:
    signature = _read_wrapped_signature(function)
    if keyword in signature.keywords:
        return PRESENT
    if signature.other_keywords is not OtherKeywords.REJECTED:
        return UNDECIDED
    message = f"{function.__name__}() got an unexpected keyword argument {keyword!r}"
    return Result(Outcome.MISSING, message, TypeError)


def _is_mentioned(keyword: str, method_name: str, mro: Sequence[Ancestor]) -> bool:
    signatures = [_read_method_signature(cls, method_name) for cls in mro if isinstance(cls, type)]
    return any(signature and keyword in signature.keywords for signature in signatures)


def _check_dataclass_keyword(mro: Sequence[Ancestor], keyword: str) -> Result:
    """Check the generated constructor of a local dataclass, which takes all inherited fields."""
    for cls in mro:
        fields = cls.members if isinstance(cls, LocalClass) else _get_dataclass_fields(cls)
        if keyword in fields:
            return PRESENT
    installed_dataclasses = [cls for cls in mro if _get_dataclass_fields(cls)]
    # On 5.x the base class of configs replaces the generated constructor of each subclass.
    has_subclass_hook = any("__init_subclass__" in vars(cls) for cls in installed_dataclasses)
    if None in mro or not installed_dataclasses or has_subclass_hook:
        return UNDECIDED
    return _reject_keyword(installed_dataclasses, "__init__", keyword)


def _get_dataclass_fields(cls: Ancestor) -> Sequence[str]:
    return tuple(vars(cls).get("__dataclass_fields__", ())) if isinstance(cls, type) else ()


def _reject_keyword(mro: Sequence[Ancestor], method_name: str, keyword: str) -> Result:
    class_names = [cls.__name__ for cls in mro if isinstance(cls, type)]
    message = f"{class_names[0]}.{method_name}() got an unexpected keyword argument {keyword!r}"
    replacement = find_member_replacement(class_names, method_name, keyword)
    return Result(Outcome.MISSING, message, TypeError, replacement)


def _read_method_signature(cls: type, method_name: str) -> Signature | None:
    """Return None if `cls` inherits the method."""
    if method_name not in vars(cls):
        return None
    method = vars(cls)[method_name]
    if isinstance(method, (classmethod, staticmethod)):
        method = method.__func__
    return _read_wrapped_signature(method)


def _read_wrapped_signature(function: object) -> Signature:
    """Combine the signatures of a function and of the decorators' wrappers around it."""
    keywords: frozenset[str] = frozenset()
    is_transparent = True
    while isinstance(function, FunctionType):
        signature = installed_source.read_function_signature(function)
        keywords |= signature.keywords
        other_keywords = signature.other_keywords
        if "__wrapped__" not in vars(function) or other_keywords is OtherKeywords.REJECTED:
            if is_transparent:
                return Signature(keywords, other_keywords)
            keywords |= installed_source.read_source_signature(function.__code__).keywords
            break
        is_transparent = is_transparent and other_keywords is OtherKeywords.PASSED_TO_FUNCTION
        function = vars(function)["__wrapped__"]
    return UNKNOWN_SIGNATURE._replace(keywords=keywords)


def _defines_member(cls: Ancestor, name: str) -> bool:
    if cls is None:
        return False
    return name in (cls.members if isinstance(cls, LocalClass) else vars(cls))


def _is_certainly_missing(view: ClassView, classes: list[type], name: str, is_listed: bool) -> bool:
    """Decide for an attribute that no class defines. `is_listed` if it is known to be removed."""
    local_classes = [cls for cls in view.mro if isinstance(cls, LocalClass)]
    if None in view.mro or any(cls.has_dynamic_attributes for cls in local_classes):
        return False
    if not view.is_instance or view.is_super:
        return True
    # Unlike that of `torch.nn.Module`, a tokenizer's `__getattr__` can provide a listed name.
    if any(is_upstream_class(cls) and "__getattr__" in vars(cls) for cls in classes):
        return False
    accepts_any_attribute = any(map(_accepts_arbitrary_attributes, classes))
    if (accepts_any_attribute or not view.is_exact) and not is_listed:
        return False
    return not any(installed_source.is_assigned_on_instances(cls, name) for cls in classes)


def _accepts_arbitrary_attributes(cls: type) -> bool:
    """A constructor with `**kwargs` may store them as attributes, as those of configs do."""
    members = vars(cls)
    if "__getattr__" in members or inspect.isfunction(members.get("__getattribute__")):
        return True
    constructor = members.get("__init__")
    return inspect.isfunction(constructor) and get_parameters(constructor, True).has_var_keyword
