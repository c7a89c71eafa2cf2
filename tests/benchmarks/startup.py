"""Times the start of a process, with and without the shim."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import ROOT, download_tokenizer, run_python

from .timing import is_row_selected, print_timings

INTERPRETER_LABEL = "python -c pass"


def benchmark_commands(label, patched_command, unpatched_command, round_count):
    durations = [], []
    for _ in range(round_count):
        for command, samples in zip((patched_command, unpatched_command), durations):
            start = time.perf_counter()
            subprocess.run(command, check=True, cwd=tempfile.gettempdir(), capture_output=True)
            samples.append(time.perf_counter() - start)
    print_timings(label, *map(statistics.median, durations))


def create_environment(directory):
    """Create a virtual environment that has the shim's package, and return its interpreter."""
    executable = str(directory / "bin" / "python")
    run_python("-m", "uv", "venv", "-p", sys.executable, directory)
    run_python("-m", "uv", "pip", "install", "--compile-bytecode", "-p", executable, ROOT)
    return executable


def benchmark_interpreter():
    """Compare the start of Python with and without `python -m shim install`."""
    with tempfile.TemporaryDirectory() as directory:
        activated = create_environment(Path(directory, "activated"))
        inactive = create_environment(Path(directory, "inactive"))
        run_python("-m", "shim", "install", executable=activated, cwd=directory)
        commands = [activated, "-c", "pass"], [inactive, "-c", "pass"]
        benchmark_commands(INTERPRETER_LABEL, *commands, round_count=300)


def benchmark_script(label, script):
    if is_row_selected(label):
        patched_command = [sys.executable, "-c", f"import shim; {script}"]
        benchmark_commands(label, patched_command, [sys.executable, "-c", script], round_count=11)


def run_benchmarks():
    if is_row_selected(INTERPRETER_LABEL):
        benchmark_interpreter()
    load_statement = f"transformers.AutoTokenizer.from_pretrained({download_tokenizer('bert')!r})"
    benchmark_script("import transformers", "import transformers")
    benchmark_script("  and load a tokenizer", f"import transformers; {load_statement}")
