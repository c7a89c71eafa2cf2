"""The environment of a command: its program name, the installed transformers and the patches."""

from __future__ import annotations

import logging
import os
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Sequence

from shim.errors import CommandError


def get_program_name() -> str:
    """Return the command that started this process, for messages that suggest another one."""
    is_console_script = Path(sys.argv[0]).stem == "transformers-shim"
    return "transformers-shim" if is_console_script else "python -m shim"


def import_transformers(offline: bool = True) -> str | None:
    """Import transformers, and return its version, or None if it is not installed.

    This disables logging and other packages' warnings for the rest of the process, and with
    `offline` also requests to the Hugging Face Hub.
    """
    if offline:
        os.environ.update(HF_HUB_OFFLINE="1", TRANSFORMERS_OFFLINE="1")
    logging.disable()
    warnings.filterwarnings("ignore", module="(?!shim)")
    try:
        return str(import_module("transformers").__version__)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "transformers":
            return None
        reason = f"{type(error).__name__}: {error}"
        raise CommandError(f"transformers cannot be imported: {reason}") from error


def resolve_patch_names(names: Sequence[str]) -> set[str]:
    """Return the patches that the patch and group `names` on the command line select."""
    from shim.engine.selection import resolve_names

    try:
        return resolve_names(*names)
    except ValueError as error:
        raise CommandError(str(error)) from error
