"""Parses the command line, and calls the function of the requested command."""

from __future__ import annotations

import io
import re
import sys
from argparse import ArgumentParser, Namespace
from typing import Callable, Sequence

from shim import __version__
from shim.errors import CommandError

from .activation import run_install, run_uninstall
from .check.command import run_check
from .environment import get_program_name
from .run import run_program
from .status import run_status

Command = Callable[[Namespace], int]  # Receives the parsed options, and returns the exit status.

_RUN_OPTIONS_WITH_VALUE = "--only", "--record", "--verify", "--ignore"
_RUN_USAGE = (
    "%(prog)s [--only NAMES] [--report] [--record FILE | --verify FILE [--ignore PATTERN]]\n"
    "       (script.py | -m module | -c code) [args]"
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, or else in `sys.argv`, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tokens and paths may contain characters that an encoding such as cp1252 lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    own_arguments, program = _split_arguments(sys.argv[1:] if arguments is None else arguments)
    options = _build_parser().parse_args(own_arguments)
    options.program = program
    command: Command = options.function
    try:
        if getattr(options, "ignore", None) and options.verify is None:
            raise CommandError("--ignore requires --verify.")
        return command(options)
    except CommandError as error:
        print(f"{get_program_name()} {options.command}: {error}", file=sys.stderr)
        return 1


def _split_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Separate the options of `run` from its program, whose options argparse must not parse."""
    if not arguments or arguments[0] != "run":
        return list(arguments), []
    index = 1
    while index < len(arguments) and re.match(r"--\w|-h$", arguments[index]):
        index += 2 if arguments[index] in _RUN_OPTIONS_WITH_VALUE else 1
    program = list(arguments[index:])
    return list(arguments[:index]), program[1:] if program[:1] == ["--"] else program


def _run_explain(options: Namespace) -> int:
    from .explain import run_explain

    is_piped = options.message == ["-"] or not (options.message or sys.stdin.isatty())
    if is_piped:
        text = sys.stdin.buffer.read().decode(errors="replace")
    else:
        text = " ".join(options.message)
    if not text.strip():
        raise CommandError("pass an error message as an argument, or a traceback on stdin.")
    return run_explain(text)


def _build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog=get_program_name(),
        description="Fixes tokenizer, padding and collator bugs in the installed transformers.",
    )
    parser.add_argument("--version", action="version", version=f"transformers-shim {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="command")

    def add_command(name: str, function: Command, description: str) -> ArgumentParser:
        subparser = subparsers.add_parser(name, help=description, description=description)
        subparser.set_defaults(function=function)
        return subparser

    explain = add_command("explain", _run_explain, "show the patch or the remedy for an error")
    explain.add_argument(
        "message", nargs="*", help="the error message (default: read a traceback from stdin)"
    )
    _add_check_options(
        add_command("check", run_check, "check the installed version, a tokenizer or source code")
    )
    _add_run_options(add_command("run", run_program, "run a program with the shim active"))
    status = add_command("status", run_status, "show the state of each patch")
    status.add_argument("--json", action="store_true", help="print JSON")
    add_command("install", run_install, "activate the shim in every process of this environment")
    add_command("uninstall", run_uninstall, "remove the start-up file that `install` wrote")
    return parser


def _add_check_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="the patches or groups whose bugs to reproduce (default: all)",
    )
    parser.add_argument(
        "--source",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="find what the installed version breaks in these files, notebooks or directories",
    )
    parser.add_argument(
        "--tokenizer",
        metavar="NAME_OR_PATH",
        help="compare this tokenizer without the shim, with the shim, and with its tokenizer.json",
    )
    parser.add_argument(
        "--trust-remote-code", action="store_true", help="let --tokenizer run the tokenizer's code"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    _add_recording_options(parser)


def _add_run_options(parser: ArgumentParser) -> None:
    parser.usage = _RUN_USAGE
    parser.allow_abbrev = False  # `_split_arguments` recognizes only complete option names.
    parser.add_argument(
        "program", nargs="*", help="a script, `-m module` or `-c code`, followed by its arguments"
    )
    parser.add_argument(
        "--only", action="append", metavar="NAMES", help="enable only these patches or groups"
    )
    parser.add_argument(
        "--report", action="store_true", help="print which patches the program needed when it ends"
    )
    _add_recording_options(parser)


def _add_recording_options(parser: ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--record", metavar="FILE", help="record the results of tokenizer and collator calls"
    )
    group.add_argument(
        "--verify", metavar="FILE", help="compare the results of those calls with this record"
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="PATTERN",
        help="with --verify, accept failing calls at this FILE or FILE:LINE (a glob; repeatable)",
    )
