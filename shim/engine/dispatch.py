"""Passes a call through the hooks of one target, and then calls the wrapped function once."""

from __future__ import annotations

import traceback
from functools import partial
from itertools import groupby
from types import FrameType
from typing import Callable, NamedTuple, Sequence

from shim.core.call import Call, Hook, HookWrapper, Predicate, ReturnValue
from shim.core.counters import increment_counter
from shim.core.errors import CallerError
from shim.core.introspection import get_frame_module, is_upstream_module
from shim.core.patch import Patch

# What a hook raises when upstream has removed or changed a private name that the hook reads.
COMPATIBILITY_ERRORS = AttributeError, ImportError, LookupError, TypeError, ValueError

# Receives a patch, and an error that its hook raised on a call which succeeds without the hook.
PatchErrorHandler = Callable[[Patch, Exception], None]


class RegisteredHook(NamedTuple):
    patch: Patch
    hook: Hook
    skip_if: Predicate | None


class HookNode:
    """An element of a linked list. It evaluates `skip_if` if it has one, and otherwise `hook`."""

    __slots__ = ("hook", "next", "next_if_skipped", "on_error", "patch", "skip_if")

    def __init__(
        self,
        registered: RegisteredHook,
        next_node: HookNode | None,
        next_if_skipped: HookNode | None,
        on_error: PatchErrorHandler | None,
    ) -> None:
        self.patch, self.hook, self.skip_if = registered
        self.next = next_node
        self.next_if_skipped = next_if_skipped
        self.on_error = on_error


def build_hook_chain(
    hooks: Sequence[RegisteredHook], on_error: PatchErrorHandler | None
) -> HookNode | None:
    """Link `hooks` in order. Adjacent hooks with the same predicate share one predicate node."""
    node = None
    for skip_if, group in groupby(reversed(hooks), key=lambda registered: registered.skip_if):
        node_after_group = node
        for registered in group:
            node = HookNode(registered._replace(skip_if=None), node, node, on_error)
        if skip_if:
            node = HookNode(registered, node, node_after_group, on_error)
    return node


def run_hooks(node: HookNode | None, call: Call) -> object:
    while node:
        try:
            if node.skip_if:
                is_skipped = node.skip_if(call.first_argument, call.args, call.kwargs)
                node = node.next_if_skipped if is_skipped else node.next
                continue
            outcome = node.hook(call)
            if outcome is not None:
                patch = node.patch
                if type(outcome) is ReturnValue:
                    increment_counter(patch.name, patch.unpatched_outcome)
                    return outcome.value
                if type(outcome) is HookWrapper:
                    if outcome.is_counted:
                        increment_counter(patch.name, patch.unpatched_outcome)
                    return outcome.function(partial(run_hooks, node.next), call)
                call = outcome  # type: ignore[assignment]
                call_outcome = getattr(call, "unpatched_outcome", None)
                increment_counter(patch.name, call_outcome or patch.unpatched_outcome)
                call.unpatched_outcome = ""
        except COMPATIBILITY_ERRORS as error:
            if node is None or node.on_error is None or not _is_raised_by_hook(error):
                raise
            failure = node, node.on_error, error
        else:
            node = node.next
            continue
        # This runs outside the `except` block, so a second error is not chained to the first.
        return _retry_without_hook(call, *failure)
    call.result = result = call.wrapped(*call.args, **call.kwargs)
    return result


def _retry_without_hook(
    call: Call, node: HookNode, on_error: PatchErrorHandler, error: Exception
) -> object:
    """Complete a call whose hook raised `error`, and report the patch only if the call succeeds.

    If it fails without the hook too, the input is invalid, and the caller gets upstream's error.
    """
    has_returned = hasattr(call, "result")
    result = call.result if has_returned else run_hooks(node.next_if_skipped, call)
    on_error(node.patch, error)
    return result


def _is_raised_by_hook(error: Exception) -> bool:
    """Return whether `error` is unintentional, and passed through no upstream or user code."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return not isinstance(error, CallerError) and all(map(_is_hook_frame, frames))


def _is_hook_frame(frame: FrameType) -> bool:
    """Upstream's `__getattr__` and `importlib` count: they report a name that the hook read."""
    module_name = get_frame_module(frame)
    if is_upstream_module(module_name):
        return frame.f_code.co_name == "__getattr__"
    return module_name.partition(".")[0] in ("shim", "importlib")
