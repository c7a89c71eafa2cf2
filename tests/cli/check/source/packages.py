"""Checks published packages, and compares the findings with independent methods.

pytest collects this module only if it is named, as the `source` nox session does. The packages are
installed without their dependencies, and only their imports from transformers are executed.
"""

import ast
import inspect
import re
import time

import pytest
import transformers

from shim.cli.check.source.findings import Category
from tests.support import patches_disabled, requires_version, run_python

from .support import check_paths

pytestmark = requires_version("5.27")

PACKAGES_FOR_V4 = (
    "trl==0.11.4",
    "simpletransformers==0.70.1",
    "colbert-ai==0.2.21",
    "transformer-lens==2.11.0",
)
PACKAGES_FOR_V5 = ("sentence-transformers==6.4.0", "peft==0.22.0", "trl==1.21.1")


def install_and_check(requirements, directory):
    run_python("-m", "uv", "pip", "install", "--no-deps", "--target", directory, *requirements)
    check_paths(directory)  # This imports the modules of transformers, which are not timed.
    start_seconds = time.process_time()
    report = check_paths(directory)
    cpu_seconds = time.process_time() - start_seconds
    line_count = sum(path.read_bytes().count(b"\n") for path in directory.rglob("*.py"))
    counts = {category.value: report.count_findings(category) for category in Category}
    print(f"\n{requirements}: {line_count:,} lines in {cpu_seconds:.1f} s of CPU time: {counts}")
    return report


@pytest.fixture(scope="module")
def v4_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("packages")


@pytest.fixture(scope="module")
def v4_findings(v4_directory):
    return install_and_check(PACKAGES_FOR_V4, v4_directory).findings


def iter_nodes(directory):
    for path in sorted(directory.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            yield str(path), node


def list_import_statements(directory):
    """Return the path and the code of each import from transformers, with one name in each."""
    statements = set()
    for path, node in iter_nodes(directory):
        if isinstance(node, ast.ImportFrom) and not node.level:
            statements.update(
                (path, f"from {node.module} import {name.name}") for name in node.names
            )
        elif isinstance(node, ast.Import):
            statements.update((path, f"import {alias.name}") for alias in node.names)
    return {(path, code) for path, code in statements if re.match(r"\w+ transformers\b", code)}


def find_import_errors(statements):
    """Execute `statements`, and return the path and the error message of each that fails."""
    errors = set()
    for path, code in statements:
        try:
            exec(code, {})
        except ImportError as error:
            errors.add((path, re.sub(r" \(.*\)$", "", str(error))))
    return errors


def test_import_findings_equal_the_errors_of_executing_each_import(v4_directory, v4_findings):
    statements = list_import_statements(v4_directory)
    with patches_disabled():
        unpatched_errors = find_import_errors(statements)
    patched_errors = find_import_errors(statements)
    patch_names = {
        (finding.location.path, finding.message): finding.patch_name
        for finding in v4_findings
        if finding.message.startswith(("cannot import name", "No module named"))
    }
    print(
        f"\n{len(statements)} imports: {len(unpatched_errors)} fail, {len(patched_errors)} patched"
    )
    assert set(patch_names) == unpatched_errors
    assert {error for error, patch_name in patch_names.items() if not patch_name} == patched_errors


def test_keyword_findings_include_each_rejected_trainer_keyword(v4_directory, v4_findings):
    """Compare the `super()` calls in direct subclasses of `Trainer` with `inspect.signature`."""
    expected = set()
    for path, node in iter_nodes(v4_directory):
        if isinstance(node, ast.ClassDef) and "Trainer" in map(ast.unparse, node.bases):
            for call in ast.walk(node):
                if isinstance(call, ast.Call) and ast.unparse(call.func) == "super().__init__":
                    parameters = inspect.signature(transformers.Trainer).parameters
                    expected.update(
                        (path, keyword.lineno, keyword.arg)
                        for keyword in call.keywords
                        if keyword.arg and keyword.arg not in parameters
                    )
    actual = {
        (finding.location.path, finding.location.line, finding.name)
        for finding in v4_findings
        if finding.message.startswith("Trainer.__init__()")
    }
    assert len(expected) == 9
    assert actual == expected


def test_known_blockers_are_broken(v4_findings):
    broken_names = {finding.name for finding in v4_findings if finding.category is Category.BROKEN}
    blockers = (
        "AdamW",
        "SequenceSummary",
        "TRANSFORMERS_CACHE",
        "transformers.convert_graph_to_onnx",
    )
    assert broken_names.issuperset(blockers)


def test_packages_for_v5_have_no_false_alarm(tmp_path):
    report = install_and_check(PACKAGES_FOR_V5, tmp_path)
    harmless_categories = Category.GUARDED, Category.UNCHECKED
    assert [
        finding for finding in report.findings if finding.category not in harmless_categories
    ] == []
    assert report.count_findings(Category.GUARDED) > 0
