"""A job under `run` behaves as under plain `python`, with either name of the command."""

import signal

import pytest

from .environments import PRINT_IS_ACTIVE

pytestmark = pytest.mark.slow

INTERPRETER_OPTIONS = "-O", "-u", "-X", "int_max_str_digits=0", "-Xcustom"
JOB_ARGUMENTS = "--json", "-h", "--", "a b;$c"
PRINT_STATE = """import os, signal, sys
print(__name__, sys.argv, sys.path, sys.flags, sys.stdout.write_through, input())
print(sorted(sys._xoptions.items()))
print([fd for fd in range(64) if os.path.exists(f"/dev/fd/{fd}") and os.get_inheritable(fd)])
print(signal.pthread_sigmask(signal.SIG_BLOCK, []))
print([signal.getsignal(number) for number in range(1, 32)])
sys.exit(7)"""


@pytest.mark.parametrize("program", [["job.py"], ["-m", "job"], ["-c", PRINT_STATE]], ids=len)
def test_job_has_the_state_of_plain_python(shared_environment, program):
    (shared_environment.path / "job.py").write_text(PRINT_STATE)
    job = *program, *JOB_ARGUMENTS
    kwargs = {"input": "from stdin", "check": False, "env": {"PYTHONUNBUFFERED": ""}}

    expected = shared_environment.run_python(*INTERPRETER_OPTIONS, *job, **kwargs)
    run = *INTERPRETER_OPTIONS, "-m", "shim", "run"
    process = shared_environment.run_python(*run, *job, **kwargs)
    assert (process.returncode, process.stdout, process.stderr) == (7, expected.stdout, "")
    process = shared_environment.run_python(*run, "--report", *job, **kwargs)
    assert (process.returncode, process.stdout) == (7, expected.stdout)

    expected = shared_environment.run_python(*job, **kwargs)
    process = shared_environment.run_console_script("run", *job, **kwargs)
    assert (process.returncode, process.stdout, process.stderr) == (7, expected.stdout, "")


@pytest.mark.parametrize(
    ("options", "signal_number", "expected_returncode"),
    [
        ([], signal.SIGTERM, -signal.SIGTERM),
        (["--report"], signal.SIGTERM, 128 + signal.SIGTERM),
        (["--report"], signal.SIGINT, -signal.SIGINT),
    ],
)
def test_returncode_of_a_killed_job(
    shared_environment, options, signal_number, expected_returncode
):
    code = (
        f"import signal; signal.signal({signal_number:d}, signal.SIG_DFL); "
        f"signal.raise_signal({signal_number:d})"
    )
    process = shared_environment.run_shim("run", *options, "-c", code, check=False)
    assert process.returncode == expected_returncode
    assert ("The job failed" in process.stderr) == bool(options)


def test_subprocesses_import_the_shim_and_the_user_sitecustomize(shared_environment, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('sitecustomize', flush=True)")
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {PRINT_IS_ACTIVE!r}])"
    process = shared_environment.run_shim("run", "-c", code, env={"PYTHONPATH": str(tmp_path)})
    assert process.stdout.split() == ["sitecustomize"] * 3 + ["True"]


def test_only_option_applies_to_subprocesses(shared_environment):
    child = (
        "import shim; print([patch.name for patch in shim.status() if 'off' not in patch.state])"
    )
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    options = "--only", "Fast_Pad", "--only=empty-batch,"
    process = shared_environment.run_shim("run", *options, "-c", code)
    assert process.stdout == "['empty-batch', 'fast-pad']\n"


@pytest.mark.parametrize("arguments", [["-m", "shim", "run"], ["-I", "-m", "shim", "run", "x"]])
def test_missing_program_and_isolated_mode_are_rejected(shared_environment, arguments):
    process = shared_environment.run_python(*arguments, check=False)
    assert process.returncode == 1
    assert process.stderr.startswith("python -m shim run: ")


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["status"], ["check"]])
def test_console_script_differs_only_in_the_program_name(shared_environment, arguments):
    kwargs = {"check": False, "env": {"COLUMNS": "1000"}}
    expected = shared_environment.run_shim(*arguments, **kwargs)
    process = shared_environment.run_console_script(*arguments, **kwargs)
    expected_output = expected.stdout + expected.stderr
    assert "python -m shim" in expected_output
    assert process.returncode == expected.returncode
    output = process.stdout + process.stderr
    assert output == expected_output.replace("python -m shim", "transformers-shim")
