"""Resolves a target to the attributes that it names in an imported module."""

from __future__ import annotations

import fnmatch
from types import ModuleType
from typing import Union

from shim.core.introspection import get_parameters
from shim.core.patch import NewAttribute, NewMethod, Target

Owner = Union[type, ModuleType]


class IncompatibleTargetError(Exception):
    """The installed version lacks a target, or has changed its signature."""


def resolve_target(target: Target, module: ModuleType) -> tuple[list[Owner], str]:
    """Return the classes or the module that `target` names, and the attribute's name.

    A class pattern matches every class of `module` with such a name, whether or not it defines
    the attribute.
    """
    class_name, _, name = target.path.rpartition(".")
    if "*" in class_name:
        return _match_classes(module, class_name), name

    # `getattr` resolves a lazy import, but for a missing name it may run the module's own code.
    if class_name and class_name not in vars(module):
        raise IncompatibleTargetError(f"{target.module} has no {target.path}")
    owner = getattr(module, class_name) if class_name else module
    if not isinstance(target.hook, (NewAttribute, NewMethod)) and not hasattr(owner, name):
        raise IncompatibleTargetError(f"{target.module} has no {target.path}")
    return [owner], name


def _match_classes(module: ModuleType, pattern: str) -> list[Owner]:
    values = (vars(module)[name] for name in fnmatch.filter(vars(module), pattern))
    classes = (value for value in values if isinstance(value, type))
    local_classes = (cls for cls in classes if cls.__module__ == module.__name__)
    return list(dict.fromkeys(local_classes))  # One class may have two names.


def get_positional_names(function: object, is_method: bool, target: Target) -> tuple[str, ...]:
    """Return the names of the positional parameters, with "self" first for a method."""
    parameters = get_parameters(function, unwrap=True)
    receiver = ("self",) if is_method else ()
    names = parameters.positional[len(receiver) :]
    # Another library's `(*args, **kwargs)` wrapper hides the names, but forwards the arguments.
    if not names and target.first_parameter and parameters.has_var_positional:
        names = (target.first_parameter,)
    return receiver + names


def check_first_parameter(owner: Owner, name: str, target: Target) -> None:
    if not target.first_parameter:
        return
    is_method = isinstance(owner, type)
    names = get_positional_names(getattr(owner, name), is_method, target)[is_method:]
    if names[:1] != (target.first_parameter,):
        raise IncompatibleTargetError(
            f"the first parameter of {target.path} is no longer {target.first_parameter}"
        )
