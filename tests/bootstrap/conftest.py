import shutil
import subprocess

import pytest

from tests.support import ROOT

from .environments import VirtualEnvironment, run_uv


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A new git repository that holds the working tree's package."""
    path = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "shim", path / "shim", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, path)
    git = ["git", "-C", str(path), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]:
        subprocess.run([*git, *command], check=True)
    return path


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("wheel")
    run_uv("build", "--wheel", "-o", output_directory, repository)
    return next(output_directory.glob("*.whl"))


@pytest.fixture(scope="session")
def shared_environment(wheel, tmp_path_factory):
    """An environment with the shim and without transformers, for tests that do not modify it."""
    return VirtualEnvironment(tmp_path_factory.mktemp("shared") / "path with spaces", wheel)


@pytest.fixture
def environment(wheel, tmp_path):
    """A new environment with the shim and without transformers."""
    return VirtualEnvironment(tmp_path / "path with spaces", wheel)
