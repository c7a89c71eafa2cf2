"""Identifies upstream's code beneath the wrappers that other libraries install."""

from __future__ import annotations

import inspect

from shim.core.call import Call
from shim.core.introspection import is_upstream_function


def is_upstream_call(call: Call) -> bool:
    """Return whether the target of `call` is upstream's function, or a wrapper around it."""
    return call.wraps_upstream or is_upstream_function(inspect.unwrap(call.wrapped))


def has_upstream_method(instance: object, name: str) -> bool:
    """Return whether the method `name` of `instance` is upstream's, or a wrapper around it."""
    is_shadowed = name in vars(instance)
    return not is_shadowed and is_upstream_function(inspect.unwrap(getattr(type(instance), name)))
