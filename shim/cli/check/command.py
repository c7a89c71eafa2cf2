"""Validates the options of `check`, and runs the check that they select."""

from __future__ import annotations

import json
import os
from argparse import Namespace

from shim.cli.environment import import_transformers, resolve_patch_names
from shim.cli.run import run_child_job
from shim.errors import CommandError

from .progress import show_progress


def run_check(options: Namespace) -> int:
    has_tokenizer = options.tokenizer is not None
    uses_record = options.record is not None or options.verify is not None
    if sum([bool(options.names), bool(options.source), has_tokenizer]) > 1:
        raise CommandError("patch names, --source and --tokenizer are mutually exclusive.")
    if uses_record and (options.json or not has_tokenizer):
        raise CommandError("--record and --verify require --tokenizer, and do not support --json.")

    if options.source:
        from .source import run_source_check

        return run_source_check(options.source, options.json)
    if not has_tokenizer:
        return _run_version_check(options)
    name_or_path = os.path.expanduser(options.tokenizer.strip())
    if not uses_record:
        return _run_tokenizer_check(name_or_path, options)
    program = ["-m", "shim.cli.check.tokenizer_sample", name_or_path]
    if options.trust_remote_code:
        program.append("--trust-remote-code")
    return run_child_job(options, program)


def _run_version_check(options: Namespace) -> int:
    from .library_bugs import find_library_bugs
    from .patches import Verdict, check_patches, format_results

    names = resolve_patch_names(options.names or ["all"])
    version = _require_transformers(offline=True)
    results = check_patches(names)
    library_bugs = [] if options.names else find_library_bugs()
    is_ok = not library_bugs and all(result.verdict != Verdict.NOT_FIXED for result in results)
    if options.json:
        patches = [result._asdict() for result in results]
        _print_json(transformers=version, ok=is_ok, patches=patches, other_faults=library_bugs)
    else:
        print(format_results(results, library_bugs, version))
    return 0 if is_ok else 1


def _run_tokenizer_check(name_or_path: str, options: Namespace) -> int:
    from .tokenizer import check_tokenizer, format_result

    version = _require_transformers(offline=False)
    result = check_tokenizer(name_or_path, options.trust_remote_code, version)
    if options.json:
        _print_json(transformers=version, **result._asdict())
    else:
        print(format_result(result, version))
    return 0 if result.ok else 1


def _require_transformers(offline: bool) -> str:
    """Import transformers, and return its version."""
    with show_progress("Importing transformers"):
        version = import_transformers(offline)
    if version is None:
        raise CommandError("transformers is not installed, so there is nothing to check.")
    return version


def _print_json(**fields: object) -> None:
    print(json.dumps(fields, indent=2))
