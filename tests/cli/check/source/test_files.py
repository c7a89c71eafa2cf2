"""File discovery, encodings and notebooks."""

import json

import pytest

from shim.cli.check.source.findings import Category

from .support import check_paths

BROKEN_IMPORT = "from transformers import Removed"


def summarize_findings(*paths):
    findings = check_paths(*paths).findings
    return [
        (finding.location.cell, finding.location.line, finding.category) for finding in findings
    ]


def write_notebook(path, *cell_sources, **metadata):
    cells = [{"cell_type": "markdown", "source": BROKEN_IMPORT}]
    cells += [{"cell_type": "code", "source": source.splitlines(True)} for source in cell_sources]
    path.write_text(json.dumps({"cells": cells, "metadata": metadata}))
    return path


@pytest.mark.parametrize(
    "content",
    [
        f"# é\r\n\r\n{BROKEN_IMPORT}\r\n".encode("utf-8-sig"),
        f"# coding: latin-1\nname = 'é'\n{BROKEN_IMPORT}".encode("latin-1"),
        f"pattern = '\\d'\n\x0c\n{BROKEN_IMPORT}".encode(),
    ],
)
@pytest.mark.filterwarnings("error::SyntaxWarning")
def test_encodings_and_line_endings(content, tmp_path):
    (tmp_path / "script").write_bytes(content)
    assert summarize_findings(tmp_path / "script") == [(None, 3, Category.BROKEN)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", b"print 'Python 2'"),
        ("a.py", b"name = '\xff'"),
        ("a.py", b"\x00"),
        ("a.py", b"total = " + b"1 + " * 2000 + b"1"),
        ("a.ipynb", b"{"),
        ("a.ipynb", b'{"worksheets": []}'),
        ("a.ipynb", b"[]"),
    ],
    ids=["syntax", "encoding", "null", "depth", "json", "nbformat-3", "list"],
)
def test_unparsable_file_is_reported_and_the_others_are_checked(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "b.py").write_text(BROKEN_IMPORT)
    assert summarize_findings(tmp_path) == [
        (None, 1, Category.UNPARSED),
        (None, 1, Category.BROKEN),
    ]
    assert not check_paths(tmp_path / name).has_passed


def test_directory_walk_skips_environments_unless_they_are_named(tmp_path):
    for directory in "src", ".git", "env", "lib/site-packages/package":
        (tmp_path / directory).mkdir(parents=True)
        (tmp_path / directory / "Job.PY").write_text(BROKEN_IMPORT)
    (tmp_path / "env" / "pyvenv.cfg").touch()
    (tmp_path / "src" / "loop").symlink_to(tmp_path)
    assert check_paths(tmp_path, tmp_path / "src" / "Job.PY").file_count == 1
    assert check_paths(tmp_path, tmp_path / "lib/site-packages/package").file_count == 2


def test_notebook_cells_share_names_and_may_use_ipython_syntax(tmp_path):
    path = write_notebook(
        tmp_path / "job.ipynb",
        "!pip install -q \\\r\n  transformers\r\n%env A=1\r\npip list\r\nimport transformers",
        "%%bash\necho transformers.removed",
        "%%time\nfor name in names:\n    !echo it's {name}\ntransformers.removed",
        "files = !ls\ntransformers.set_seed?\nrest = (7\n% 2)\n%time transformers.removed",
        "  await main()\n  transformers.removed",
        "valid = 1\nnot valid Python",
        "",
        "transformers.removed",
    )
    assert summarize_findings(path) == [
        (4, 4, Category.BROKEN),
        (5, 5, Category.BROKEN),
        (6, 2, Category.BROKEN),
        (7, 2, Category.UNPARSED),
        (9, 1, Category.BROKEN),
    ]
    assert str(check_paths(path).findings[0].location) == f"{path}:cell 4:4"


def test_notebook_in_another_language_is_skipped(tmp_path):
    path = write_notebook(tmp_path / "job.ipynb", "x <- c(1:2)", kernelspec={"language": "R"})
    assert summarize_findings(path) == []
