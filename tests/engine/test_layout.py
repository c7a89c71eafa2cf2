"""Enforces the layers of the package, and the rules that keep each patch auditable."""

import ast
import modulefinder
import re

import pytest

from shim.patches import PATCHES
from tests.support import ROOT

PACKAGE = ROOT / "shim"
TOOL_PACKAGES = {"bootstrap", "cli", "recording", "report"}
GROUP_BY_PATCH = {patch.name: patch.group for patch in PATCHES}


def list_internal_imports(path):
    """Return each name that `path` imports from the shim, as its components after `shim`."""
    package_parts = path.relative_to(ROOT).parts[:-1]
    imports = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base_parts = package_parts[: len(package_parts) + 1 - node.level] if node.level else ()
            module_parts = (*base_parts, *filter(None, (node.module or "").split(".")))
            imports += [(*module_parts, alias.name) for alias in node.names]
    return [parts[1:] for parts in imports if parts[0] == "shim"]


def find_matching_files(directory, pattern):
    paths = sorted(directory.rglob("*.py"))
    assert paths
    matching_paths = (path for path in paths if re.search(pattern, path.read_text("utf-8")))
    return [path.relative_to(PACKAGE).as_posix() for path in matching_paths]


@pytest.mark.parametrize(
    ("layer", "higher_layers"),
    [
        ("core", {"patches", "engine", *TOOL_PACKAGES}),
        ("patches", {"engine", *TOOL_PACKAGES}),
        ("engine", TOOL_PACKAGES),
    ],
)
def test_layer_imports_no_higher_layer(layer, higher_layers):
    imports = [
        (path.name, parts)
        for path in (PACKAGE / layer).rglob("*.py")
        for parts in list_internal_imports(path)
    ]
    assert imports
    assert [(name, parts) for name, parts in imports if parts[0] in higher_layers] == []


@pytest.mark.parametrize("group", ["common", *sorted(set(GROUP_BY_PATCH.values()))])
def test_group_imports_only_declared_groups(group):
    declared_groups = {
        GROUP_BY_PATCH[name]
        for patch in PATCHES
        if patch.group == group
        for name in patch.dependencies + patch.includes
    }
    paths = (PACKAGE / "patches" / group).rglob("*.py")
    imports = (parts for path in paths for parts in list_internal_imports(path))
    imported_groups = {parts[1] for parts in imports if parts[0] == "patches"}
    assert imported_groups <= declared_groups | {group, "common"}


def test_patches_do_not_read_transformers_version():
    assert find_matching_files(PACKAGE / "patches", r"transformers\.__version__") == []


def test_patches_do_not_read_call_stack():
    pattern = r"_getframe|currentframe|walk_stack|inspect\.stack|f_back|f_globals"
    assert find_matching_files(PACKAGE / "patches", pattern) == []


def test_no_module_reads_frame_locals_or_code_names():
    assert find_matching_files(PACKAGE, r"\b(f_locals|co_names)\b") == []


def test_module_finder_discovers_every_patch(tmp_path):
    (tmp_path / "app.py").write_text("import shim")
    finder = modulefinder.ModuleFinder([str(ROOT)])
    finder.run_script(str(tmp_path / "app.py"))
    expected = {f"shim.patches.{patch.group}.{patch.name.replace('-', '_')}" for patch in PATCHES}
    assert expected <= finder.modules.keys()
