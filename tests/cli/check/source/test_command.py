"""The output and the exit status of `check --source`."""

import json
import os

import pytest
import transformers

from shim.cli.check.source import run_source_check
from shim.cli.check.source.output import format_json, format_text
from shim.errors import CommandError
from tests.support import ROOT, run_python

from .support import check_paths

GUARDED_IMPORT = "try:\n    from transformers import Optional\nexcept ImportError:\n    pass\n"


def test_text_has_one_line_for_each_finding_and_states_the_limits(tmp_path):
    path = tmp_path / "job.py"
    path.write_text(f"{GUARDED_IMPORT}import transformers.modeling_bert")
    lines = format_text(check_paths(path)).splitlines()
    assert lines[:2] == [
        f"{path}:2: guarded by try: cannot import name 'Optional' from 'transformers'",
        f"{path}:5: broken: No module named 'transformers.modeling_bert'. "
        "Use `transformers.models.bert.modeling_bert`.",
    ]
    assert f"1 file against transformers {transformers.__version__}: 1 broken, 0 fixed" in lines[3]
    assert lines[5].startswith("This check cannot see")


def test_guarded_finding_passes_and_appears_in_json(tmp_path):
    (tmp_path / "job.py").write_text(GUARDED_IMPORT)
    document = json.loads(format_json(check_paths(tmp_path)))
    assert (document["ok"], document["file_count"]) == (True, 1)
    assert document["findings"] == [
        {
            "path": str(tmp_path / "job.py"),
            "cell": None,
            "line": 2,
            "category": "guarded",
            "name": "Optional",
            "message": "cannot import name 'Optional' from 'transformers'",
            "patch": None,
            "fixed_only_if": None,
            "guard": "try",
            "replacement": None,
        }
    ]


@pytest.mark.parametrize(
    ("name", "message"), [("missing.py", "no file or directory"), (".", "no .py or .ipynb file")]
)
def test_path_without_source_files_is_an_error(name, message, tmp_path):
    with pytest.raises(CommandError, match=message):
        run_source_check([str(tmp_path / name)], as_json=False)


@pytest.mark.slow
def test_command_exits_with_1_and_runs_no_checked_file(tmp_path):
    # transformers imports `regex`, and the working directory is first on `sys.path`.
    source = "open('marker', 'w')\nfrom transformers.utils import Removed"
    (tmp_path / "regex.py").write_text(source)
    arguments = "-m", "shim", "check", "--json", "--source", "."
    python_path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", str(ROOT))])
    process = run_python(*arguments, cwd=tmp_path, env={"PYTHONPATH": python_path}, check=False)
    names = [finding["name"] for finding in json.loads(process.stdout)["findings"]]
    assert (process.returncode, names, process.stderr) == (1, ["Removed"], "")
    assert not (tmp_path / "marker").exists()
