"""The `install` and `uninstall` commands."""

from __future__ import annotations

from argparse import Namespace

from shim.bootstrap import pth_file
from shim.errors import CommandError

from .environment import get_program_name


def run_install(options: Namespace) -> int:
    existing_path = pth_file.find_startup_file()
    if existing_path:
        print(f"Already activated by {existing_path}")
        return 0
    try:
        paths = pth_file.write_startup_files()
    except CommandError as error:
        alternative = f"`{get_program_name()} run script.py` works without a start-up file."
        raise CommandError(f"{error} {alternative}") from error
    print(f"Activated: wrote {' and '.join(map(str, paths))}")
    return 0


def run_uninstall(options: Namespace) -> int:
    try:
        paths = pth_file.remove_startup_files()
    except CommandError as error:
        raise CommandError(f"{error} SHIM_DISABLE=all disables every patch.") from error
    if paths:
        print(f"Deactivated: removed {' and '.join(map(str, paths))}")
    else:
        print(f"Not activated: {pth_file.get_startup_path()} does not exist")
    return 0
