"""Detects `torch.compile` on the current thread, so that its calls can bypass the hooks.

Tracing the hooks' code would emit warnings, break graphs, and in some cases raise.
"""

from __future__ import annotations

from types import ModuleType
from typing import Callable

from shim.import_hooks import register_import_hook

is_active: Callable[[], bool] = bool  # `bool()` is False. Replaced when the compiler is imported.


def _install_detector(dynamo: ModuleType) -> None:
    global is_active
    torch = dynamo.eval_frame.torch
    eval_frame = torch._C._dynamo.eval_frame
    # From torch 2.3, `dynamo.is_compiling` is also true while another thread compiles.
    is_tracing = getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None)
    is_tracing = is_tracing or dynamo.is_compiling

    def get_callback_by_swapping() -> object:
        """Older versions of torch return the frame callback only when it is replaced."""
        callback = eval_frame.set_eval_frame(None)
        if callback is not None:
            eval_frame.set_eval_frame(callback)
        return callback

    get_callback = getattr(eval_frame, "get_eval_frame_callback", get_callback_by_swapping)

    def is_compiling() -> bool:
        # After a graph break the code is not traced, but a callback compiles each function call.
        return is_tracing() or get_callback() is not None

    is_active = is_compiling


register_import_hook("torch._dynamo".__eq__, _install_detector)
