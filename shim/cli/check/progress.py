"""Shows the progress of `check` on stderr."""

from __future__ import annotations

import shutil
import sys
from contextlib import contextmanager
from typing import Callable, Iterator


@contextmanager
def show_progress(stage: str) -> Iterator[Callable[[str], None]]:
    """Show the description of a `stage`, and yield a function that shows its current step.

    A terminal gets one line, which is overwritten and finally erased. A log file or a pipe gets
    one line for each stage, and no steps.
    """
    if not sys.stderr.isatty():
        print(f"{stage}...", file=sys.stderr)
        yield lambda step: None
        return
    _overwrite_line(f"{stage}...")
    try:
        yield lambda step: _overwrite_line(f"{stage}: {step}")
    finally:
        _overwrite_line("")


def _overwrite_line(text: str) -> None:
    # A carriage return cannot return to the start of a line that has wrapped.
    width = shutil.get_terminal_size().columns - 1
    print(f"\r{text:{width}.{width}}\r", end="", file=sys.stderr, flush=True)
