"""The `status` command: shows the state of each patch on the installed version."""

from __future__ import annotations

import json
from argparse import Namespace
from contextlib import suppress
from importlib import import_module

from shim.bootstrap import pth_file

from .environment import get_program_name, import_transformers


def run_status(options: Namespace) -> int:
    from shim.engine.manager import manager
    from shim.patches import NEWEST_VERIFIED

    version = import_transformers()
    for module_name in manager.get_target_modules():
        with suppress(Exception):  # The patch for this module then has the state `waiting`.
            import_module(module_name)
    status, startup_file = manager.get_status(), pth_file.find_startup_file()

    if options.json:
        result = {
            "transformers": version,
            "newest_verified": NEWEST_VERIFIED,
            "activated": startup_file is not None,
            "patches": [patch._asdict() for patch in status],
        }
        print(json.dumps(result, indent=2))
        return 0

    installed = f"transformers {version or 'is not installed'}."
    print(f"{installed} The newest verified version is {NEWEST_VERIFIED}.")
    if startup_file:
        print(f"Every process in this environment gets these patches, through {startup_file}.")
    else:
        program = get_program_name()
        print("A process gets these patches only if it has `import shim`, or is started by")
        print(f"`{program} run`. `{program} install` activates them for every process.")
    print(f"\n{status}")
    return 0
