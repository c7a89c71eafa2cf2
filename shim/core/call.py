"""One call to a wrapped function, and the outcomes that a hook can choose for it.

A hook inspects a `Call` and returns one of:

- `None`, to pass the call on unchanged;
- a `Call`, usually from `Call.replace`, to continue with corrected arguments;
- a `ReturnValue`, to supply the result without calling the wrapped function;
- a `HookWrapper`, to run code before and after the wrapped function.

A hook does not raise on malformed arguments: the wrapped function reports those itself.
"""

from __future__ import annotations

import sys
from typing import Any, Callable, ClassVar, Dict, Tuple, Union

Args = Tuple[Any, ...]
Kwargs = Dict[str, Any]


class Call:
    """The arguments of one call, accessible by parameter name however the caller passed them."""

    __slots__ = ("args", "first_argument", "kwargs", "result", "unpatched_outcome")

    args: Args
    kwargs: Kwargs
    first_argument: Any  # The first argument after `self`, such as the features or the text.
    unpatched_outcome: str  # If set, overrides `Patch.unpatched_outcome` for this call.
    result: object  # Set once the wrapped function has returned from this `Call` object.

    # The engine creates one subclass for each wrapped function, with these attributes.
    name: ClassVar[str]  # "Class.method" or "module.function"
    wrapped: ClassVar[Any]  # The wrapped function, as a static method.
    module: ClassVar[Any]  # The defining module, even after its removal from `sys.modules`.
    wraps_upstream: ClassVar[bool]  # False if another library replaced or wrapped it first.
    positions: ClassVar[dict[str, int]]  # The index of each positional parameter, with `self`.
    first_parameter: ClassVar[str]  # The parameter that receives `first_argument`.

    def get(self, name: str, default: object = None) -> Any:
        """Return the argument for the parameter `name`, or `default` if none was passed."""
        position = self.positions.get(name, sys.maxsize)
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def has_valid_arguments(self) -> bool:
        """Return whether each argument binds to a positional parameter that no other one does."""
        positional_count = len(self.args)
        for keyword in self.kwargs:
            if self.positions.get(keyword, -1) < positional_count:
                return False
        return positional_count <= len(self.positions)

    def replace(self, /, **arguments: object) -> Call:
        """Return a copy of this call with the named arguments replaced or added."""
        args, kwargs = list(self.args), self.kwargs.copy()
        for name, value in arguments.items():
            position = self.positions.get(name, sys.maxsize)
            if position < len(args):
                args[position] = value
            else:
                kwargs[name] = value
        call = type(self)()
        call.args, call.kwargs = tuple(args), kwargs
        call.first_argument = arguments.get(self.first_parameter, self.first_argument)
        return call

    def with_first_argument(self, value: object) -> Call:
        return self.replace(**{self.first_parameter: value})

    def with_unpatched_outcome(self, outcome: str) -> Call:
        self.unpatched_outcome = outcome
        return self


# Runs the remaining hooks and then the wrapped function, and returns the result.
CallNext = Callable[[Call], Any]

# Receives `first_argument`, `args` and `kwargs`, and returns True if a hook can skip the call.
Predicate = Callable[[Any, Args, Kwargs], bool]


class ReturnValue:
    """The result of the call. The remaining hooks and the wrapped function do not run."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


class HookWrapper:
    """Delegates the call to `function(call_next, call)`, which calls `call_next` once.

    The engine counts the call for the patch only if `is_counted` is true. A patch that learns
    afterwards whether it changed the result calls `increment_counter` itself.
    """

    __slots__ = ("function", "is_counted")

    def __init__(self, function: Callable[[CallNext, Call], object], is_counted: bool = False):
        self.function = function
        self.is_counted = is_counted


def transform_result(call: Call, transform: Callable[[Any], object]) -> HookWrapper:
    """Continue with `call`, pass its result through `transform`, and count the call."""
    return HookWrapper(lambda call_next, _: transform(call_next(call)), True)


Hook = Callable[[Call], Union[Call, ReturnValue, HookWrapper, None]]
