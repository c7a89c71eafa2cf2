"""Runs a method with replaced attribute values that other threads do not see."""

from __future__ import annotations

from itertools import chain, compress, repeat
from operator import is_not
from types import MethodType
from typing import Callable, TypeVar

Instance = TypeVar("Instance")
Result = TypeVar("Result")

_get_own_attribute = object.__getattribute__


class AttributeProxy:
    """Forwards attribute access to `target`, except for the names in `overrides`.

    It is passed as `self` to an upstream method. Methods that are called on it run on `target`,
    except `proxied_method`, which receives the proxy as `self` too.
    """

    __slots__ = ("_state",)

    def __init__(self, target: object, overrides: dict[str, object], proxied_method: str = ""):
        object.__setattr__(self, "_state", (target, overrides, proxied_method))

    def __getattribute__(self, name: str) -> object:
        target, overrides, proxied_method = _get_own_attribute(self, "_state")
        if name in overrides:
            return overrides[name]
        if name == proxied_method:
            return MethodType(getattr(type(target), name), self)
        return getattr(target, name)

    def __setattr__(self, name: str, value: object) -> None:
        target = _get_own_attribute(self, "_state")[0]
        setattr(target, name, value)


def run_on_shallow_copy(
    instance: Instance, function: Callable[[Instance], Result], **overrides: object
) -> Result:
    """Call `function` with a shallow copy of `instance` that has the attributes in `overrides`.

    Any other attribute that `function` assigns is copied back to `instance`.
    """
    # Sharing this dict, which a property may keep elsewhere, stops one-time warnings recurring.
    if "deprecation_warnings" in vars(instance):
        overrides["deprecation_warnings"] = instance.deprecation_warnings  # type: ignore[attr-defined]
    initial_state = {**vars(instance), **overrides}
    shallow_copy = object.__new__(type(instance))
    state = vars(shallow_copy)
    state.update(initial_state)
    result = function(shallow_copy)
    # `state` has the keys of `initial_state` in the same order, followed by any new keys.
    is_assigned = chain(map(is_not, state.values(), initial_state.values()), repeat(True))
    assigned_items = compress(state.items(), is_assigned)
    vars(instance).update(item for item in assigned_items if item[0] not in overrides)
    return result
