"""Runs each program in its own process, and writes its output to a file.

Usage: `python -m tests.differential.runner unpatched|patched OUTPUT_DIRECTORY`.

A program is a public function of a public module in `programs/`. Its process is forked from this
one, which has only imported the libraries, so programs cannot affect each other.
"""

import gc
import inspect
import os
import pkgutil
import signal
import sys
import traceback
from importlib import import_module
from pathlib import Path

TIMEOUT_SECONDS = 60


def find_programs():
    """Return the function of each program, by the name "module.function"."""
    programs = {}
    for module_info in pkgutil.iter_modules([str(Path(__file__).parent / "programs")]):
        if module_info.name.startswith("_"):
            continue
        module = import_module(f"tests.differential.programs.{module_info.name}")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and not name.startswith("_"):
                programs[f"{module_info.name}.{name}"] = function
    return programs


def run_program_and_exit(program, output_path, working_directory):
    os.setpgid(0, 0)
    os.dup2(os.open(output_path, os.O_WRONLY | os.O_CREAT), 1)
    os.chdir(working_directory)
    signal.alarm(TIMEOUT_SECONDS)
    try:
        program()
        print("finished")
    except BaseException:
        traceback.print_exc(file=sys.stdout)
    sys.stdout.flush()
    os._exit(0)


def main(mode, output_directory):
    if mode == "patched":
        import_module("shim")
    programs = find_programs()
    gc.freeze()  # Otherwise a collection in each forked process visits, and copies, every object.
    for name, program in programs.items():
        working_directory = Path(output_directory, f"{name}.d")
        working_directory.mkdir(parents=True)
        if (child_pid := os.fork()) == 0:
            run_program_and_exit(program, Path(output_directory, f"{name}.txt"), working_directory)
        os.waitpid(child_pid, 0)
    assert ("shim" in sys.modules) == (mode == "patched")


if __name__ == "__main__":
    main(*sys.argv[1:])
