"""`run --record` and `run --verify`: exit statuses, failed jobs and child processes."""

import json
import os
import textwrap

import pytest

import shim
from shim.recording import runner
from tests.recording.support import PROGRAMS, format_counts
from tests.support import download_tokenizer, run_python, run_script

pytestmark = pytest.mark.slow

# This job appends one call to the log itself, which avoids the import of transformers.
FAKE_JOB = """
import json, os, pathlib, sys
directory = json.loads(os.environ["_SHIM_CALL_LOGS"])[-1]
entries = ["site", "s", "job.py:1", "encode", "", ""], ["call", "s", "i", "o", "r", 1]
pathlib.Path(directory, "1-1.jsonl").write_text("\\n".join(map(json.dumps, entries)))
"""
KILLED_JOB = "import os, signal; os.kill(os.getpid(), signal.SIGKILL)"


@pytest.fixture
def command_runner(record_path, capfd, monkeypatch):
    """A function that records or verifies `python -c code`, and returns its status and stderr."""
    monkeypatch.setenv("PYTHONPATH", os.environ.get("PYTHONPATH", ""))  # The launcher changes it.

    def run_code(mode, code):
        if mode == "record":
            exit_status = runner.record_job(str(record_path), ["-c", code])
        else:
            exit_status = runner.verify_job(str(record_path), ["-c", code], [])
        return exit_status, capfd.readouterr().err

    return run_code


@pytest.mark.parametrize(
    ("code", "expected_status", "message"),
    [
        ("print('usage: job.py [-h]')", 1, "no comparable tokenizer or collator call was made"),
        (f"{FAKE_JOB}sys.exit(7)", 7, "the job failed, so the existing record"),
        (FAKE_JOB + KILLED_JOB, 137, "the job failed, so the existing record"),
    ],
    ids=["no_calls", "failed", "killed"],
)
def test_empty_or_failed_run_keeps_the_record(
    code, expected_status, message, command_runner, record_path
):
    previous_content = (PROGRAMS / "recorded_format_1.record").read_bytes()
    record_path.write_bytes(previous_content)
    exit_status, output = command_runner("record", code)
    assert (exit_status, message in output) == (expected_status, True)
    assert record_path.read_bytes() == previous_content


@pytest.mark.parametrize(
    ("code", "expected_status", "verdict"),
    [
        (FAKE_JOB, 0, "PASS: every recorded call agreed."),
        (f"{FAKE_JOB}sys.exit(7)", 7, "FAIL: the job exited with status 7."),
        (FAKE_JOB + KILLED_JOB, 137, "FAIL: the job exited with status 137."),
        ("pass", 1, "FAIL: 1 call in the record did not occur in this run."),
    ],
    ids=["agreed", "failed", "killed", "no_calls"],
)
def test_verify_exits_with_0_only_for_pass(code, expected_status, verdict, command_runner):
    assert command_runner("record", FAKE_JOB)[0] == 0
    exit_status, output = command_runner("verify", code)
    assert (exit_status, output.splitlines()[-1]) == (expected_status, verdict)


def test_record_of_a_failed_job_never_passes(command_runner):
    assert command_runner("record", f"{FAKE_JOB}sys.exit(7)")[0] == 7
    exit_status, output = command_runner("verify", FAKE_JOB)
    assert exit_status == 1
    assert output.endswith("FAIL: the recorded job failed, so the record is incomplete.\n")


def test_command_and_block_share_a_record(record_path, verifier):
    from tests.recording.programs import recorded

    directory = download_tokenizer("bert")
    command = "-m", "shim", "run", "--record", record_path, recorded.__file__, directory
    process = run_python(*command, env={"SHIM_DISABLE": "all"})
    assert (process.stdout, "recorded 36 calls" in process.stderr) == ("12 204\n", True)

    auto_tokenizer = recorded.transformers.AutoTokenizer
    summary = verifier.verify_job(
        lambda: recorded.run_job(auto_tokenizer.from_pretrained(directory))
    )
    assert "SHIM_DISABLE=all" in summary
    assert format_counts(agreed=36) in summary


def test_ignore_option_accepts_a_missing_call(tiny_bert, record_path, tmp_path):
    with shim.record(record_path):
        tiny_bert("a")
        tiny_bert("b")
    job = tmp_path / "job.py"
    job.write_text("from shim.cli.check import samples\nsamples.make_bert_tokenizer()('a')")
    options = "--ignore", "other.py", "--verify", record_path, "--ignore", "test_runner.py"
    process = run_python("-m", "shim", "run", *options, job)
    assert format_counts(agreed=1, ignored=1) in process.stderr


def test_child_that_outlives_the_command_is_patched(record_path):
    child = """
        import json, os, time
        while os.path.exists(json.loads(os.environ["_SHIM_CALL_LOGS"])[0]):
            time.sleep(0.01)
        import transformers
        print(transformers.default_data_collator([{"label": 1}, {"label": 0.5}], "np")["labels"])
    """
    arguments = json.dumps(textwrap.dedent(child))
    job = f"import subprocess, sys; subprocess.Popen([sys.executable, '-c', {arguments}])"
    # `run_python` reads stdout until the child closes it too.
    process = run_python("-m", "shim", "run", "--record", record_path, "-c", job, check=False)
    assert process.stdout == "[1.  0.5]\n"
    assert "outlived its recording" in process.stderr


def test_block_can_start_before_transformers_is_imported(record_path):
    code = f"""
        import sys, shim
        with shim.record({str(record_path)!r}):
            assert "transformers" not in sys.modules
            import transformers
            transformers.default_data_collator([{{"label": 1}}], "np")
    """
    assert "recorded 1 call " in run_script(code).stderr
