"""A report counts the patched calls in all processes of a job, and never affects the job."""

import json
from pathlib import Path

import pytest

from tests.support import download_tokenizer, run_python, run_script

pytestmark = pytest.mark.slow

NEEDS_FLOAT_LABELS = """
import os, shim, transformers
os.chdir("..")
transformers.default_data_collator([{"label": 1}, {"label": 0.5}], "np")
"""
# This counts a call as a hook would, without the cost of importing transformers.
COUNT_ONE_CALL = (
    "import shim; from shim.core.counters import increment_counter; "
    "increment_counter('empty-batch', 'raised')"
)
NO_FIX_MESSAGE = "This job needs no fix"
FAILED_MESSAGE = "The job failed"
UNKNOWN_STATUS_MESSAGE = "exit status is unknown"
RUN = "-m", "shim", "run"


@pytest.fixture(autouse=True)
def temporary_directory(tmp_path_factory, monkeypatch):
    """The TMPDIR of each job, in which no report may leave a directory."""
    path = tmp_path_factory.mktemp("tmpdir")
    monkeypatch.setenv("TMPDIR", str(path))
    yield path
    assert not list(path.glob("shim*"))


def read_report(path):
    return json.loads(path.read_text())


def build_subprocess_code(*arguments, **variables):
    return (
        "import os, subprocess, sys; "
        f"subprocess.run([sys.executable, *{arguments!r}], env={{**os.environ, **{variables!r}}})"
    )


@pytest.mark.integration
def test_calls_in_all_processes_of_a_failing_job_are_counted_once():
    program = Path(__file__).parent / "programs" / "multiprocess_job.py"
    process = run_python(*RUN, "--report", program, download_tokenizer("bert"), check=False)
    traceback, report = process.stderr.split("transformers-shim report\n")
    assert (process.returncode, traceback.splitlines()[-1]) == (
        1,
        "RuntimeError: raised by the job",
    )
    (line,) = [line for line in report.splitlines() if line.startswith("  empty")]
    assert " ".join(line.split()) == (
        f"empty-batch 14 calls, first at {program}:13; unpatched transformers would have raised"
    )
    assert report.splitlines()[-1].startswith("This job needs at least: SHIM_ONLY=empty-batch")
    assert "secret" not in report
    assert FAILED_MESSAGE in report


def test_calls_that_are_correct_unpatched_need_no_fix():
    code = f"""
        import shim, tensordict, torch, transformers
        tokenizer = transformers.AutoTokenizer.from_pretrained({download_tokenizer("bert")!r})
        features = [tokenizer(text, truncation=True, max_length=9) for text in ("a", "b c")]
        batch = transformers.DataCollatorWithPadding(tokenizer)(features)
        tokenizer.batch_decode(batch["input_ids"])
        transformers.ByT5Tokenizer()(["a", "bc"], padding=True)

        stacked = tensordict.TensorDict({{"input_ids": torch.ones(2, 3).long()}}, batch_size=[2])
        transformers.default_data_collator(stacked)
        tokenizer = transformers.AutoTokenizer.from_pretrained({download_tokenizer("roberta")!r})
        tokenizer.add_special_tokens({{"pad_token": "<pad>"}})
        repr(tokenizer), tokenizer.get_special_tokens_mask([0, 9], already_has_special_tokens=True)
    """
    report = run_script(code, env={"SHIM_REPORT": "True"}).stderr
    assert NO_FIX_MESSAGE in report
    assert "--verify" in report
    assert "would have only been slower" in report


def test_json_path_is_relative_to_the_initial_working_directory(tmp_path):
    process = run_script(NEEDS_FLOAT_LABELS, env={"SHIM_REPORT": "report.json"}, cwd=tmp_path)
    assert "shim" not in process.stderr
    usage = {"name": "float-labels", "calls": 1, "first_needed_at": "<string>:4"}
    assert read_report(tmp_path / "report.json") == {
        "patches": [{**usage, "stock_would_have": {"given another result": 1}}],
        "repairs_needed": ["float-labels"],
        "job_failed": None,
        "unattributed_calls": 0,
    }


@pytest.mark.parametrize("options", [[], ["--report"], ["--only", "empty"], ["--record", "calls"]])
@pytest.mark.parametrize("setting", ["report.json", "1"])
def test_shim_report_variable_works_with_run(setting, options, tmp_path):
    env = {"SHIM_REPORT": setting}
    process = run_python(*RUN, *options, "-c", COUNT_ONE_CALL, env=env, cwd=tmp_path, check=False)
    is_printed = setting == "1" or "--report" in options
    assert process.stderr.count("This job needs: SHIM_ONLY=empty-batch") == is_printed
    assert (tmp_path / "report.json").exists() == (setting == "report.json")
    if setting == "report.json":
        report = read_report(tmp_path / "report.json")
        assert (report["patches"][0]["calls"], report["job_failed"]) == (1, False)


def test_report_survives_exec(tmp_path):
    code = f"""
        import os, sys
        {COUNT_ONE_CALL}
        os.chdir("..")
        os.execv(sys.executable, [sys.executable, "-c", {COUNT_ONE_CALL!r}])
    """
    run_script(code, env={"SHIM_REPORT": "report.json"}, cwd=tmp_path)
    assert read_report(tmp_path / "report.json")["patches"][0]["calls"] == 2


@pytest.mark.parametrize("arguments", [[], ["--only", "unknown", "job.py"], ["--verify", "x", "y"]])
def test_job_that_never_starts_has_no_report(arguments, tmp_path):
    env = {"SHIM_REPORT": "report.json"}
    process = run_python(*RUN, "--report", *arguments, env=env, cwd=tmp_path, check=False)
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)
    assert not list(tmp_path.iterdir())


def test_write_error_does_not_fail_the_job(tmp_path):
    env = {"SHIM_REPORT": str(tmp_path / "missing" / "report.json")}
    assert "could not be written" in run_script("import shim", env=env).stderr
    assert "could not be written" in run_python(*RUN, "-c", "pass", env=env).stderr
    assert run_script("import shim, sys; sys.stderr.close()", env={"SHIM_REPORT": "1"}).stderr == ""


def test_false_value_disables_the_report(tmp_path):
    assert run_python(*RUN, "-c", "pass", env={"SHIM_REPORT": "0"}, cwd=tmp_path).stderr == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("statement", "has_failed"),
    [
        ("sys.exit('no data')", True),
        ("raise SystemExit(3)", True),
        ("sys.exit(2)", True),
        ("1 / 0", True),
        ("import os; os._exit(4)", True),
        ("sys.exit()", False),
        ("try: sys.exit(1)\nexcept SystemExit as error: print(error.code)", False),
        ("import threading; threading.Thread(target=sys.exit, args=[1]).start()", False),
    ],
)
def test_run_reports_the_exit_status(statement, has_failed, tmp_path):
    env = {"SHIM_REPORT": str(tmp_path / "report.json")}
    process = run_python(*RUN, "--report", "-c", f"import sys\n{statement}", env=env, check=False)
    assert bool(process.returncode) is has_failed
    assert (FAILED_MESSAGE in process.stderr) is has_failed
    assert (NO_FIX_MESSAGE in process.stderr) is not has_failed
    assert UNKNOWN_STATUS_MESSAGE not in process.stderr
    assert read_report(tmp_path / "report.json")["job_failed"] is has_failed


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("1 / 0", FAILED_MESSAGE),
        ("raise KeyboardInterrupt", FAILED_MESSAGE),
        ("raise SystemExit(3)", UNKNOWN_STATUS_MESSAGE),
        ("pass", UNKNOWN_STATUS_MESSAGE),
        # The interactive console sets `sys.last_value` for an exception that it catches.
        ("import code; code.InteractiveConsole().push('1 / 0')", UNKNOWN_STATUS_MESSAGE),
    ],
)
def test_without_run_only_an_uncaught_exception_is_a_known_failure(statement, message):
    report = run_script(f"import shim\n{statement}", env={"SHIM_REPORT": "1"}, check=False).stderr
    assert [text for text in (FAILED_MESSAGE, UNKNOWN_STATUS_MESSAGE) if text in report] == [
        message
    ]


@pytest.mark.parametrize(("body", "has_failed"), [("assert 0", True), ("pass", False)])
def test_failing_pytest_run_is_a_failed_job(body, has_failed, tmp_path):
    expected_failure = "import pytest\n@pytest.mark.xfail\ndef test_expected_failure(): 1 / 0\n"
    (tmp_path / "test_job.py").write_text(f"{expected_failure}def test_body(): {body}")
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    process = run_python(*RUN, "--report", "-m", "pytest", cwd=tmp_path, env=env, check=False)
    assert (FAILED_MESSAGE in process.stderr) is has_failed


def test_child_with_its_own_report_also_counts_for_its_parent(tmp_path):
    code = build_subprocess_code("-c", COUNT_ONE_CALL, SHIM_REPORT="child.json")
    process = run_python(*RUN, "--report", "-c", code, cwd=tmp_path)
    assert read_report(tmp_path / "child.json")["repairs_needed"] == ["empty-batch"]
    assert "This job needs: SHIM_ONLY=empty-batch" in process.stderr


def test_nested_run_reports_only_its_own_calls(tmp_path):
    inner_run = build_subprocess_code(*RUN, "--report", "-c", COUNT_ONE_CALL)
    env = {"SHIM_REPORT": "report.json"}
    process = run_python(*RUN, "-c", f"{COUNT_ONE_CALL}; {inner_run}", env=env, cwd=tmp_path)
    assert "empty-batch  1 call," in process.stderr
    assert read_report(tmp_path / "report.json")["patches"][0]["calls"] == 2


def test_report_does_not_affect_mocks_or_limits_of_the_job(tmp_path):
    code = f"""
        import os, resource, shim, sys, tempfile, time, transformers
        from unittest import mock
        assert type(vars(SystemExit)["code"]).__name__ == "member_descriptor"
        assert type(sys.exit).__name__ == "builtin_function_or_method"
        os.environ["TMPDIR"] = {str(tmp_path)!r}
        collate = transformers.default_data_collator
        collate([{{"label": 1}}], "np")
        with mock.patch("time.time", side_effect=[7]):
            collate([{{"label": 1}}, {{"label": 0.5}}], "np")
            assert time.time() == 7
        assert tempfile.gettempdir() == os.environ["TMPDIR"]
        if not os.fork():
            resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
            os._exit(len(collate([], "np")))
        assert os.wait()[1] == 0
    """
    report = run_script(code, env={"SHIM_REPORT": "1"}).stderr
    assert "could not open a file" in report
    assert report.endswith("This job needs at least: SHIM_ONLY=float-labels\n")
