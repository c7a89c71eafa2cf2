"""Runs a command in the test process, which has already paid for importing transformers."""

import io
import logging
import os
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest import mock

from shim.cli.main import main


class TerminalStream(io.StringIO):
    def isatty(self):
        return True


def run_command(*arguments, stdin="", encoding="utf-8", is_terminal=False):
    """Call `main`, and restore the process-wide settings that commands change."""
    stdout = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    stderr = TerminalStream() if is_terminal else io.StringIO()
    stdin_patch = mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
    with mock.patch.dict(os.environ), warnings.catch_warnings(), stdin_patch:  # noqa: SIM117
        with redirect_stdout(stdout), redirect_stderr(stderr):
            try:
                returncode = main([str(argument) for argument in arguments])
            except SystemExit as error:  # argparse exits after `--help` and after a usage error.
                returncode = error.code
            finally:
                logging.disable(logging.NOTSET)
    output = stdout.buffer.getvalue().decode(encoding)
    return CompletedProcess(arguments, returncode, output, stderr.getvalue())
