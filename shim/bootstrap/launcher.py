"""Starts a job with the shim active in its process and in every Python process that it starts."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import Callable, NoReturn, Sequence

from shim.errors import CommandError

from .signals import run_child_process

_SITE_DIRECTORY = Path(__file__).resolve().parent / "site"
_PROGRAM_OPTIONS = "-m", "-c", "-"  # The interpreter options that specify a program.

# `run_job` passes the job's `returncode` to each of these. It is negative for a signal.
exit_callbacks: list[Callable[[int], None]] = []


def exec_job(arguments: Sequence[str]) -> NoReturn:
    """Replace this process with `python *arguments`."""
    if os.name == "nt":  # On Windows, `exec` returns control to the shell before the job ends.
        sys.exit(run_job(arguments))
    os.execve(sys.executable, _build_command(arguments), _build_environment())


def run_job(arguments: Sequence[str]) -> int:
    """Run `python *arguments` as a child process, and return its exit status.

    As in a shell, the status of a job that was killed by signal N is 128 + N.
    """
    returncode = run_child_process(_build_command(arguments), _build_environment())
    for callback in exit_callbacks:
        callback(returncode)
    return returncode if returncode >= 0 else 128 - returncode


def _build_command(arguments: Sequence[str]) -> list[str]:
    if not arguments or (arguments[0].startswith("-") and arguments[0][:2] not in _PROGRAM_OPTIONS):
        raise CommandError(
            "expected `run script.py [args]`, `run -m module [args]` or `run -c code [args]`. "
            "Interpreter options go first, as in `python -u -m shim run script.py`."
        )
    if sys.flags.ignore_environment or sys.flags.no_site:
        raise CommandError(
            "the job imports the shim through PYTHONPATH and `sitecustomize`, "
            "which the interpreter options -E, -I and -S disable."
        )
    return [sys.executable, *_get_interpreter_options(), *arguments]


def _get_interpreter_options() -> list[str]:
    """Return the options, such as `-O`, with which this interpreter was started."""
    options: list[str] = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    # That function omits `-u` and most of the `-X` options.
    for name, value in sys._xoptions.items():
        options.append(f"-X{name}" if value is True else f"-X{name}={value}")
    if getattr(sys.stdout, "write_through", False):
        options.append("-u")
    return options


def _build_environment() -> dict[str, str]:
    """Return `os.environ` with the shim's `sitecustomize` first on PYTHONPATH."""
    paths = filter(None, [str(_SITE_DIRECTORY), os.environ.get("PYTHONPATH")])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
