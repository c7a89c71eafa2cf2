"""Option parsing, usage errors and output encoding, for all commands."""

from pathlib import Path

import pytest

from shim.bootstrap import launcher, pth_file
from shim.recording import runner
from tests.support import ROOT, run_python

from .runner import run_command


def test_run_help_lists_its_options():
    help_text = run_command("run", "--help").stdout
    assert all(text in help_text for text in ("--only", "--report", "--ignore", "-m module"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--only", "unknown", "-c", "pass"], "no patch is named 'unknown'"),
        (["run", "--only", ",", "-c", "pass"], "--only requires the name"),
        (["run", "--ignore", "job.py", "job.py"], "--ignore requires --verify"),
        (["run", "--record", "calls", "--ignore", "a.py", "job.py"], "--ignore requires --verify"),
        (["check", "--tokenizer", "bert", "--ignore", "a.py"], "--ignore requires --verify"),
        (["check", "unknown"], "no patch is named 'unknown'"),
        (["check", "rows", "--tokenizer", "bert"], "mutually exclusive"),
        (["check", "rows", "--source", "job.py"], "mutually exclusive"),
        (["check", "--source", "job.py", "--tokenizer", "bert"], "mutually exclusive"),
        (["check", "--source", "job.py", "--record", "calls"], "require --tokenizer"),
        (["check", "--tokenizer", "bert", "--json", "--verify", "calls"], "do not support --json"),
        (["explain", " "], "pass an error message"),
    ],
)
def test_invalid_options_give_a_one_line_error(arguments, message, monkeypatch):
    monkeypatch.delattr(launcher, "exec_job")  # No job may replace the test process.
    result = run_command(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"python -m shim {arguments[0]}: ")
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "expected_program"),
    [
        (["run", "job.py", "--ignore", "x", "-h"], ["job.py", "--ignore", "x", "-h"]),
        (["run", "--", "job.py", "--"], ["job.py", "--"]),
        (["check", "--tokenizer", " gpt2 "], ["-m", "shim.cli.check.tokenizer_sample", "gpt2"]),
    ],
)
def test_ignore_patterns_and_program_reach_verify(arguments, expected_program, monkeypatch):
    calls = []
    monkeypatch.setattr(runner, "verify_job", lambda *args: calls.append(args) or 5)
    command, *remaining_arguments = arguments
    options = "--ignore", "a.py:3", "--verify", "calls", "--ignore=*.ipynb"
    assert run_command(command, *options, *remaining_arguments).returncode == 5
    assert calls == [("calls", expected_program, ["a.py:3", "*.ipynb"])]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize("arguments", [["status"], ["install"], ["check", "--tokenizer", "./日本"]])
def test_unencodable_output_is_escaped(arguments, encoding, monkeypatch):
    monkeypatch.setattr(pth_file, "find_startup_file", lambda: Path("日本", "shim.pth"))
    result = run_command(*arguments, encoding=encoding)
    assert r"\u65e5\u672c" in result.stdout


def test_source_check_escapes_an_unencodable_path(tmp_path):
    (tmp_path / "日本.py").write_text("from transformers import MissingName")
    result = run_command("check", "--source", tmp_path, encoding="cp1252")
    assert result.returncode == 1
    assert r"\u65e5\u672c.py:1" in result.stdout


@pytest.mark.slow
def test_commands_without_transformers():
    kwargs = {"cwd": ROOT, "env": {"PYTHONPATH": ""}, "check": False}
    process = run_python("-S", "-m", "shim", "check", **kwargs)
    assert process.returncode == 1
    assert "check: transformers is not installed" in process.stderr.splitlines()[-1]
    assert "not installed" in run_python("-S", "-m", "shim", "status", **kwargs).stdout


@pytest.mark.slow
def test_broken_transformers_gives_a_one_line_error(tmp_path):
    (tmp_path / "transformers.py").write_text("import missing_dependency")
    process = run_python("-m", "shim", "status", cwd=tmp_path, check=False)
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)
    assert "transformers cannot be imported: ModuleNotFoundError" in process.stderr
