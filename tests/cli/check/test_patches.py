"""`check` without `--tokenizer` or `--source`: the reproducers of the patches."""

import json

import pytest

import shim
from shim.cli.check import library_bugs
from tests.cli.runner import run_command
from tests.support import TRANSFORMERS_VERSION, requires_version, run_python

STAGES = [
    "Importing transformers...",
    "Running reproducers without the shim...",
    "Running reproducers with the shim...",
]


@pytest.mark.slow
def test_all_bugs_are_fixed_and_printed_in_cp1252():
    process = run_python(
        "-m", "shim", "check", env={"PYTHONIOENCODING": "cp1252"}, encoding="cp1252"
    )
    output = process.stdout
    assert process.stderr.splitlines() == STAGES
    assert output.index("FIXED  float-labels") < output.index("FIXED  empty-batch")
    assert '>>> tokenizer.pad([])["input_ids"]' in output
    assert "Skipped" not in output
    count = output.count("\nFIXED  ")
    assert output.splitlines()[-1] == (
        f"PASS: the shim fixes {count} of {count} bugs reproduced on transformers "
        f"{TRANSFORMERS_VERSION}."
    )


def test_bug_of_a_disabled_patch_fails_the_check():
    shim.disable("empty")
    result = run_command("check", "Empty_Batch,", "float-labels", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (1, False)
    verdicts = {patch["name"]: patch["verdict"] for patch in report["patches"]}
    assert verdicts == {"empty-batch": "still wrong", "float-labels": "fixed"}
    assert list(report) == ["transformers", "ok", "patches", "other_faults"]
    assert list(report["patches"][0]) == [
        *("name", "summary", "verdict", "detail", "stock", "shim", "input", "stock_raises")
    ]

    assert run_command("check", "empty-batch", "float-labels").stdout.splitlines()[-2:] == [
        f"FAIL: the shim fixes 1 of 2 bugs reproduced on transformers {TRANSFORMERS_VERSION}.",
        "Not fixed: empty-batch.",
    ]


def test_terminal_shows_each_step_on_one_line_and_erases_it():
    result = run_command("check", "empty-batch", "float-labels", is_terminal=True)
    updates = [update.rstrip() for update in result.stderr.split("\r") if update]
    assert "Running reproducers with the shim: 2/2 empty-batch" in updates
    assert updates[-1] == ""
    assert "\n" not in result.stderr


@requires_version("4.21")
def test_lost_overflow_text_is_reported(monkeypatch):
    assert library_bugs.find_library_bugs() == []
    monkeypatch.setattr(library_bugs, "_count_tokens_in_overflow_windows", lambda: 14)
    (description,) = library_bugs.find_library_bugs()
    assert "covered 14 of 100 tokens" in description


@pytest.mark.parametrize("version", ["0.5.2", "1.0.0"])
def test_overflow_test_is_skipped_on_an_incompatible_tokenizers(version, monkeypatch):
    monkeypatch.setattr("tokenizers.__version__", version)
    monkeypatch.delattr("tokenizers.Tokenizer")
    assert library_bugs.find_library_bugs() == []
