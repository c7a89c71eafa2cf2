"""`check --source`: finds the uses of transformers that fail on the installed version.

The checked code is parsed and never imported. The stages are:

1. `files` and `notebooks` parse it, and `collector` builds its scopes.
2. `resolver` and `usages` express what it requires of transformers as symbols.
3. `inspector` looks those up in the installed version, and `comparison` repeats that with patches.
4. `guards` recognizes failures that the code handles, and `findings` classifies the rest.
"""

from __future__ import annotations

import os
import sys
from contextlib import redirect_stdout

from shim.cli.environment import import_transformers
from shim.errors import CommandError

from .files import find_source_paths
from .findings import check_source_files
from .output import format_json, format_text


def run_source_check(paths: list[str], as_json: bool) -> int:
    """Print the findings for `paths`. Return 1 if any is broken or unparsed, and otherwise 0."""
    paths = [os.path.expanduser(path if os.path.exists(path) else path.strip()) for path in paths]
    for path in paths:
        if not os.path.exists(path):
            raise CommandError(f"--source: there is no file or directory {path!r}")
    source_paths = find_source_paths(paths)
    if not source_paths:
        raise CommandError(f"--source: there is no .py or .ipynb file in {', '.join(paths)}")

    # `python -m` puts the working directory first on `sys.path`. A checked file named like a
    # dependency of transformers, such as `regex.py`, would then be imported in its place.
    if sys.path[0] in ("", os.getcwd()):
        del sys.path[0]
    # Some modules of transformers print when they are imported.
    with redirect_stdout(sys.stderr):
        version = import_transformers()
        if version is None:
            raise CommandError(
                "transformers is not installed. Install the version to check against"
            )
        report = check_source_files(source_paths, version)
    print(format_json(report) if as_json else format_text(report))
    return int(not report.has_passed)
