"""The `run` command: runs a program with the shim active."""

from __future__ import annotations

import os
import signal
import sys
from argparse import Namespace

from shim.bootstrap import launcher
from shim.errors import CommandError

from .environment import resolve_patch_names


def run_program(options: Namespace) -> int:
    """Replace this process with the program, unless a report or a record needs its exit status."""
    reporter = None
    if options.report or os.environ.get("SHIM_REPORT"):
        from shim.report.reporter import get_launcher_reporter

        reporter = get_launcher_reporter(is_printed=options.report)
    if reporter:
        launcher.exit_callbacks.append(reporter.report_child_job)
    if options.only is not None:
        if not resolve_patch_names(options.only):
            raise CommandError("--only requires the name of a patch or a group.")
        os.environ["SHIM_ONLY"] = ",".join(options.only)
    if reporter is None and options.record is None and options.verify is None:
        launcher.exec_job(options.program)
    return run_child_job(options, options.program)


def run_child_job(options: Namespace, program: list[str]) -> int:
    """Run `program` as a child process, with `--record` or `--verify` if `options` has one."""
    returncodes: list[int] = []
    launcher.exit_callbacks.append(returncodes.append)
    if options.record is None and options.verify is None:
        exit_status = launcher.run_job(program)
    else:
        from shim.recording import runner

        if options.record is not None:
            exit_status = runner.record_job(options.record, program)
        else:
            exit_status = runner.verify_job(options.verify, program, options.ignore)
    if returncodes == [-signal.SIGINT]:
        _exit_through_sigint()
    return exit_status


def _exit_through_sigint() -> None:
    """After Ctrl-C, a shell script stops only if its command was terminated by SIGINT."""
    sys.stdout.flush()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)
