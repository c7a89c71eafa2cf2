import os

import pytest


@pytest.fixture
def subprocess_without_torch(tmp_path_factory, monkeypatch):
    """Hides torch from child processes, because importing it takes most of their time."""
    directory = tmp_path_factory.mktemp("site")
    (directory / "sitecustomize.py").write_text("import sys\nsys.modules['torch'] = None\n")
    python_path = filter(None, [str(directory), os.environ.get("PYTHONPATH")])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(python_path))
