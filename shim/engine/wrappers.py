"""Installs and removes the shim's one replacement for each patched attribute."""

from __future__ import annotations

import functools
import inspect
import sys
from types import MethodType, ModuleType
from typing import Any, Callable, Sequence, Tuple

import wrapt

from shim.core import torch_compile
from shim.core.call import Call
from shim.core.introspection import copy_signature, is_upstream_function
from shim.core.patch import NewImplementation, NewMethod, NewOverride, Patch, Target

from .dispatch import (
    COMPATIBILITY_ERRORS,
    HookNode,
    PatchErrorHandler,
    RegisteredHook,
    build_hook_chain,
    run_hooks,
)
from .resolver import IncompatibleTargetError, Owner, get_positional_names

Function = Callable[..., Any]
Registration = Tuple[Patch, Target]

_MISSING = object()


class PatchedAttribute:
    """One attribute of a class or module, with its original value and its replacement."""

    def __init__(self, owner: Owner, name: str, replacement: object) -> None:
        self.owner = owner
        self.name = name
        self._original = vars(owner).get(name, _MISSING)
        self._replacement = replacement

    def is_installed(self) -> bool:
        """Return whether the replacement is set, directly or beneath other libraries' wrappers."""
        return self._is_in_wrapper_chain(self._replacement)

    def is_unpatched(self) -> bool:
        return vars(self.owner).get(self.name, _MISSING) is self._original

    def update(self, registrations: Sequence[Registration]) -> None:
        """Install the replacement for `registrations`, or remove it if there are none."""
        if registrations and self.is_unpatched():
            self._install()
        elif not registrations and vars(self.owner).get(self.name) is self._replacement:
            self._uninstall()

    def _is_in_wrapper_chain(self, function: object) -> bool:
        """Return whether `function` is the attribute's value, or one that the value wraps."""
        current: Any = vars(self.owner).get(self.name)
        if current is not function and isinstance(current, classmethod):
            current, function = current.__func__, getattr(function, "__func__", function)
        return inspect.unwrap(current, stop=lambda wrapper: wrapper is function) is function

    def _install(self) -> None:
        setattr(self.owner, self.name, self._replacement)

    def _uninstall(self) -> None:
        if self._original is _MISSING:
            delattr(self.owner, self.name)
        else:
            setattr(self.owner, self.name, self._original)


class _HookedFunction(PatchedAttribute):
    """An attribute whose replacement runs each call through a chain of hooks."""

    _first_node: HookNode | None = None
    _requires_first_argument = False
    _registrations: Sequence[Registration] = ()
    _on_error: PatchErrorHandler | None

    def _create_wrapper(
        self, owner: Owner, name: str, wrapped: Function, names: tuple[str, ...], module: ModuleType
    ) -> Function:
        """Return the function that replaces `wrapped`, whose positional parameters are `names`."""
        is_method = names[:1] == ("self",)
        position = int(is_method)
        first_parameter = names[position] if position < len(names) else ""
        position = position if first_parameter else sys.maxsize
        class_attributes = {
            "__slots__": (),
            "name": f"{owner.__name__}.{name}",
            "wrapped": staticmethod(wrapped),
            "module": module,
            "wraps_upstream": is_upstream_function(wrapped),
            "positions": {parameter: index for index, parameter in enumerate(names)},
            "first_parameter": first_parameter,
            # `torch.compile` raises if `run_patched` closes over `self`, but it accepts a class.
            "attribute": self,
        }
        call_class: Any = type("Call", (Call,), class_attributes)

        # This is a plain function, because a method in wrapt's `FunctionWrapper` cannot be pickled.
        @functools.wraps(wrapped)
        def run_patched(*args: object, **kwargs: object) -> object:
            if position < len(args):
                argument = args[position]
            elif args or not is_method:
                argument = kwargs.get(first_parameter)
            else:  # Hooks read the instance from `args[0]`, and `self` is missing or a keyword.
                return wrapped(*args, **kwargs)
            if torch_compile.is_active():
                return wrapped(*args, **kwargs)
            attribute = call_class.attribute
            if argument is None and attribute._requires_first_argument:
                return wrapped(*args, **kwargs)
            # Evaluate the leading predicates here, so that a call which skips every hook does not
            # pay for a `Call` object.
            node = attribute._first_node
            try:
                while node and node.skip_if:
                    is_skipped = node.skip_if(argument, args, kwargs)
                    node = node.next_if_skipped if is_skipped else node.next
            except COMPATIBILITY_ERRORS:
                pass  # `run_hooks` evaluates this predicate again, and handles its error.
            if node is None:
                return wrapped(*args, **kwargs)
            call = call_class()
            call.args, call.kwargs, call.first_argument = args, kwargs, argument
            return run_hooks(node, call)

        copy_signature(run_patched, wrapped)
        return run_patched

    def _set_hooks(self, registrations: Sequence[Registration]) -> None:
        """With no hooks, a wrapper that cannot be removed from beneath another forwards calls."""
        if registrations == self._registrations:
            return
        hooks = []
        for patch, target in registrations:
            if callable(target.hook):
                hooks.append(RegisteredHook(patch, target.hook, target.skip_if))
            elif isinstance(target.hook, NewMethod) and target.hook.is_counted:
                hooks.append(RegisteredHook(patch, _count_call, None))
        self._first_node = build_hook_chain(hooks, self._on_error)
        self._requires_first_argument = any(target.first_parameter for _, target in registrations)
        self._registrations = registrations


def _count_call(call: Call) -> Call:
    """Return `call` unchanged: the dispatcher counts every call that a hook returns."""
    return call


class WrappedFunction(_HookedFunction):
    """An existing function, method or property setter."""

    def __init__(
        self,
        owner: Owner,
        name: str,
        target: Target,
        module: ModuleType,
        on_error: PatchErrorHandler | None,
    ) -> None:
        wrapped, build_descriptor = _unpack_descriptor(owner, name)
        names = get_positional_names(getattr(owner, name), isinstance(owner, type), target)
        wrapper = self._create_wrapper(owner, name, wrapped, names, module)
        super().__init__(owner, name, build_descriptor(wrapper))
        self._on_error = on_error

    def update(self, registrations: Sequence[Registration]) -> None:
        self._set_hooks(registrations)
        super().update(registrations)

    def _install(self) -> None:
        wrapt.wrap_object(self.owner, self.name, lambda original: self._replacement)


def _unpack_descriptor(owner: Owner, name: str) -> tuple[Function, Callable[[Function], object]]:
    """Return an attribute's function, and a factory for the same kind of attribute."""
    descriptor: Any = vars(owner).get(name)
    if isinstance(descriptor, classmethod):
        return descriptor.__func__, classmethod
    if isinstance(descriptor, property) and descriptor.fset:
        return descriptor.fset, descriptor.setter
    if inspect.isgetsetdescriptor(descriptor):  # A property that is implemented in Rust.
        return descriptor.__set__, functools.partial(property, descriptor.__get__)
    if name in vars(owner):
        return getattr(owner, name), lambda function: function

    @functools.wraps(getattr(owner, name))
    def call_inherited(self: object, *args: object, **kwargs: object) -> object:
        return getattr(super(owner, self), name)(*args, **kwargs)

    return call_inherited, lambda function: function


class AddedMethod(_HookedFunction):
    """The method that a `NewMethod` declares."""

    def __init__(
        self,
        owner: Owner,
        name: str,
        target: Target,
        module: ModuleType,
        on_error: PatchErrorHandler | None,
    ) -> None:
        method = target.hook
        assert isinstance(method, NewMethod)
        names = get_positional_names(method.function, not method.is_static, target)
        wrapper = self._create_wrapper(owner, name, method.function, names, module)
        wrapper.__name__ = name  # A bound method is pickled as its instance and this name.
        super().__init__(owner, name, FallbackMethod(name, method._replace(function=wrapper)))
        self._on_error = on_error
        self._wrapper = wrapper

    def is_installed(self) -> bool:
        """Another library may have wrapped the function that the descriptor returns."""
        return super().is_installed() or self._is_in_wrapper_chain(self._wrapper)

    def update(self, registrations: Sequence[Registration]) -> None:
        self._set_hooks(registrations)
        # Hooks on this method do not keep it installed once the patch that adds it is disabled.
        is_declared = any(isinstance(target.hook, NewMethod) for _, target in registrations)
        super().update(registrations if is_declared else ())


class FallbackMethod:
    """A method descriptor that defers to any later definition in the MRO, such as a mixin's."""

    def __init__(self, name: str, method: NewMethod) -> None:
        self._name = name
        self._method = method

    def __get__(self, instance: object, cls: type) -> object:
        name, (function, is_available, _, is_static) = self._name, self._method
        is_after_self = False
        for base in cls.__mro__:
            definition = vars(base).get(name, _MISSING)
            if definition is self:
                is_after_self = True
            elif is_after_self and definition is not _MISSING:
                is_descriptor = hasattr(definition, "__get__")
                return definition.__get__(instance, cls) if is_descriptor else definition
        if instance is None:
            return function
        if is_available and not is_available(instance):
            raise AttributeError(f"{cls.__name__} has no attribute {name}")
        return function if is_static else MethodType(function, instance)


def _replace_implementation(
    owner: Owner, name: str, implementation: NewImplementation, module: ModuleType
) -> PatchedAttribute | None:
    """Return None if another library has replaced or wrapped the function: it must still run."""
    descriptor = vars(owner).get(name)
    wrapped: Any = descriptor.fget if isinstance(descriptor, property) else descriptor
    if not is_upstream_function(wrapped):
        return None
    function = functools.wraps(wrapped)(implementation.create_function(wrapped, module))
    replacement = descriptor.getter(function) if isinstance(descriptor, property) else function
    return PatchedAttribute(owner, name, replacement)


def create_patched_attribute(
    owner: Owner, name: str, target: Target, module: ModuleType, on_error: PatchErrorHandler | None
) -> PatchedAttribute | None:
    """Return None if `target` adds an attribute that `owner` already has."""
    if callable(target.hook):
        return WrappedFunction(owner, name, target, module, on_error)
    if isinstance(target.hook, NewImplementation):
        return _replace_implementation(owner, name, target.hook, module)
    if isinstance(target.hook, NewOverride):
        if name in vars(owner) or not isinstance(owner, type):
            raise IncompatibleTargetError(f"{target.path} is no longer inherited")
        return PatchedAttribute(owner, name, target.hook.create_method(owner))
    if hasattr(owner, name):
        return None
    if isinstance(target.hook, NewMethod):
        return AddedMethod(owner, name, target, module, on_error)
    return PatchedAttribute(owner, name, target.hook.value)
