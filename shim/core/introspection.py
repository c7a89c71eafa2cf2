"""Identifies upstream's code, and reads function signatures."""

from __future__ import annotations

import inspect
import re
import sys
from functools import lru_cache
from operator import attrgetter
from types import CodeType, FrameType, FunctionType
from typing import Any, Callable, NamedTuple

from .weak_map import WeakIdentityMap

# Prefixes of module names. The dot excludes remote code, which runs as `transformers_modules.*`.
UPSTREAM_MODULES = ("transformers.",)
MODEL_MODULES = ("transformers.models.",)
BASE_CLASS_MODULES = ("transformers.tokenization_utils",)


def parse_major_minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def is_upstream_module(name: str, modules: tuple[str, ...] = UPSTREAM_MODULES) -> bool:
    """Return whether the module `name` starts with one of the prefixes in `modules`."""
    return f"{name}.".startswith(modules)


def is_upstream_class(cls: type, modules: tuple[str, ...] = UPSTREAM_MODULES) -> bool:
    return is_upstream_module(getattr(cls, "__module__", ""), modules)


def is_upstream_function(function: object, modules: tuple[str, ...] = UPSTREAM_MODULES) -> bool:
    """Return whether `function`, beneath any wrapper of the shim, is defined in `modules`."""
    while type(function) is FunctionType:
        # `__module__` would be wrong here, because `functools.wraps` copies it to a wrapper.
        module_name: str = function.__globals__.get("__name__", "")
        if not module_name.startswith("shim."):
            return module_name.startswith(modules)
        function = getattr(function, "__wrapped__", None)
    return False


def get_frame_module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def is_called_by_transformers() -> bool:
    """Return whether the nearest caller outside the shim and `importlib` is transformers itself.

    Another library's wrapper hides the caller, so a fix must stay correct if this returns False.
    """
    frame: FrameType | None = sys._getframe(1).f_back  # Skip the patch that calls this function.
    while frame:
        package_name = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package_name not in ("shim", "importlib"):
            return package_name == "transformers"
        frame = frame.f_back
    return False


class OverrideDetector:
    """Checks that the named methods of an object are upstream's, quickly enough for every call.

    A method counts as overridden if a subclass, the instance, a mock or another library replaces
    it. Methods that the installed version lacks are ignored.
    """

    def __init__(self, *method_names: str, modules: tuple[str, ...] = UPSTREAM_MODULES) -> None:
        self._method_names = frozenset(method_names)
        self._modules = modules
        # For each class that passed: a getter for its methods, and the methods at that time.
        self._verified_methods: WeakIdentityMap[tuple[Callable[[type], object], object]] = (
            WeakIdentityMap()
        )
        self._last_overridden = method_names[0]  # Checked first, so a repeated failure is quick.

    def has_no_overrides(self, instance: object) -> bool:
        cls = type(instance)
        verified = self._verified_methods.get(id(cls))
        if verified is None or verified[0](cls) != verified[1]:
            for name in (self._last_overridden, *self._method_names):
                method = getattr(cls, name, self)
                if method is not self and not is_upstream_function(method, self._modules):
                    self._last_overridden = name
                    return False
            defined_names = [name for name in self._method_names if hasattr(cls, name)]
            if not defined_names:
                return False
            get_methods = attrgetter(*defined_names)
            self._verified_methods.put(cls, (get_methods, get_methods(cls)))
        return instance.__dict__.keys().isdisjoint(self._method_names)


class Parameters(NamedTuple):
    """The parameters of a function, including `self`."""

    positional: tuple[str, ...]
    named: frozenset[str]  # The positional and the keyword-only parameters.
    has_var_positional: bool
    has_var_keyword: bool

    def accepts(self, keyword: str) -> bool:
        return keyword in self.named or self.has_var_keyword


_UNKNOWN_PARAMETERS = Parameters((), frozenset(), True, True)


def get_parameters(function: Any, unwrap: bool = False) -> Parameters:
    """Return the parameters of a function or method, or with `unwrap` of the one that it wraps.

    Any other callable is assumed to accept all arguments. `inspect.signature` is too slow for a
    hook, and evaluates annotations, which can raise.
    """
    function = inspect.unwrap(function) if unwrap else function
    function = getattr(function, "__func__", function)
    if type(function) is not FunctionType:
        return _UNKNOWN_PARAMETERS
    return _read_parameters(function.__code__)


@lru_cache(maxsize=256)
def _read_parameters(code: CodeType) -> Parameters:
    return Parameters(
        positional=code.co_varnames[: code.co_argcount],
        named=frozenset(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]),
        has_var_positional=bool(code.co_flags & inspect.CO_VARARGS),
        has_var_keyword=bool(code.co_flags & inspect.CO_VARKEYWORDS),
    )


def get_default_value(function: Callable[..., object], parameter_name: str) -> object:
    """Return the default of a positional parameter, or None if there is no such default."""
    function = inspect.unwrap(function)
    defaults = getattr(function, "__defaults__", None) or ()
    names = get_parameters(function).positional
    return dict(zip(reversed(names), reversed(defaults))).get(parameter_name)


def copy_signature(wrapper: Callable[..., object], wrapped: object) -> None:
    """Set `wrapper.__signature__`, because `inspect.getfullargspec` ignores `__wrapped__`."""
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF  # Evaluating annotations can raise.
    if type(wrapped) is FunctionType:
        vars(wrapper)["__signature__"] = inspect.signature(wrapped, **options)
