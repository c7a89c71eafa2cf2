"""Runs the source check in process, on programs whose comments state the expected findings."""

import re
import textwrap

import transformers

from shim.cli.check.source.files import find_source_paths
from shim.cli.check.source.findings import check_source_files

_EXPECTATION = re.compile(r"# (broken|fixed|guarded|unchecked): (\S+)")


def check_paths(*paths):
    return check_source_files(find_source_paths(list(map(str, paths))), transformers.__version__)


def check_program(directory, source):
    """Return the findings for one file that contains `source`."""
    (directory / "job.py").write_text(textwrap.dedent(source), encoding="utf-8")
    return check_paths(directory).findings


def assert_expected_findings(directory, sources):
    """Assert that the findings are exactly those of the `# category: name` comments in `sources`.

    `sources` is one program, or a dictionary of programs by relative path.
    """
    expected = set()
    for name, source in (sources if isinstance(sources, dict) else {"job.py": sources}).items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source), encoding="utf-8")
        for line_number, line in enumerate(source.splitlines(), start=1):
            expected.update((str(path), line_number, *pair) for pair in _EXPECTATION.findall(line))
    actual = {
        (finding.location.path, finding.location.line, finding.category.value, finding.name)
        for finding in check_paths(directory).findings
    }
    assert expected, "a test must expect a finding, to show that its program was analyzed"
    assert actual == expected, f"unexpected: {actual - expected}, missing: {expected - actual}"
