"""Writes and removes the files in `site-packages` that import the shim at interpreter start-up.

A `sitecustomize.py` would not be reliable there, because Debian's own takes precedence.
"""

from __future__ import annotations

import os
import site
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from shim.errors import CommandError

# Python 3.15 introduces `.start` files (PEP 829), and 3.18 stops executing the import lines of
# `.pth` files. Until then a `.pth` file is faster: to resolve an entry point, `site` imports
# `pkgutil` and `re`, which almost doubles the start-up time of every Python process.
START_FILE_MIN_VERSION = (3, 18)

# These names sort after the files that add editable installs to `sys.path`.
_PTH_NAME = "zz_transformers_shim.pth"
_START_NAME = "zz_transformers_shim.start"
_ENTRY_MODULE = "_transformers_shim_start"

# The header identifies the files that `uninstall` may remove, including those of earlier versions.
_HEADER = "# Written by `python -m shim install`. Remove with `python -m shim uninstall`."

# Both formats ignore `ImportError`, so that Python starts silently after `pip uninstall`.
_PTH_FILES = {_PTH_NAME: r"import sys; exec('try: import shim\nexcept ImportError: pass')"}
# `site` prints a traceback for an entry point that it cannot import, so the entry point is in a
# module outside the package. That module comes first, because it must exist before the reference.
_START_FILES = {
    f"{_ENTRY_MODULE}.py": (
        "def import_shim():\n    try:\n        import shim\n    except ImportError:\n        pass"
    ),
    _START_NAME: f"{_ENTRY_MODULE}:import_shim",
}


def get_startup_path() -> Path:
    """Return the path of the `.pth` or `.start` file that `write_startup_files` creates."""
    return list(_get_file_contents())[-1]


def find_startup_file() -> Path | None:
    """Return the `.pth` or `.start` file that activates the shim, if there is one."""
    paths = (_get_site_directory() / name for name in (_START_NAME, _PTH_NAME))
    return next(filter(_has_header, paths), None)


def write_startup_files() -> list[Path]:
    """Activate the shim for this environment, and return the paths of the new files."""
    contents = _get_file_contents()
    _reject_foreign_files()
    paths: list[Path] = []
    try:
        for path, content in contents.items():
            _write_atomically(path, f"{_HEADER}\n{content}\n")
            paths.append(path)
        _check_activation()
    except BaseException:
        _remove_files(paths)
        raise
    return paths


def remove_startup_files() -> list[Path]:
    """Deactivate the shim for this environment, and return the paths of the removed files."""
    _reject_foreign_files()
    candidates = (_get_site_directory() / name for name in (*_PTH_FILES, *_START_FILES))
    paths = list(filter(_has_header, candidates))
    _remove_files(paths)
    return paths


def _get_site_directory() -> Path:
    user_site = Path(site.getusersitepackages())
    is_user_install = user_site.resolve() == Path(__file__).resolve().parents[2]
    return user_site if is_user_install else Path(sysconfig.get_path("purelib"))


def _get_file_contents() -> dict[Path, str]:
    files = _START_FILES if sys.version_info >= START_FILE_MIN_VERSION else _PTH_FILES
    return {_get_site_directory() / name: content for name, content in files.items()}


def _has_header(path: Path) -> bool:
    return os.path.isfile(path) and path.read_bytes().startswith(_HEADER.encode())


def _reject_foreign_files() -> None:
    for path in _get_file_contents():
        if os.path.lexists(path) and not _has_header(path):
            raise CommandError(f"{path} was not written by the shim, so it is left unchanged.")


def _write_atomically(path: Path, text: str) -> None:
    """Write through a rename, because a process that is starting must not read a partial file."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as directory:
            temporary_path = Path(directory, path.name)
            temporary_path.write_text(text, encoding="utf-8")
            temporary_path.replace(path)
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}.") from error


def _check_activation() -> None:
    if subprocess.call([sys.executable, "-c", "import sys; sys.exit('shim' not in sys.modules)"]):
        raise CommandError(
            "Python cannot import the shim at start-up, so a start-up file would have no effect. "
            "Install the package into this environment first."
        )


def _remove_files(paths: list[Path]) -> None:
    """Remove `paths` in reverse order, so that a `.start` file never outlasts its module."""
    for path in reversed(paths):
        try:
            path.unlink()
            for bytecode_path in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
                bytecode_path.unlink()
        except OSError as error:
            raise CommandError(f"cannot remove {path}: {error.strerror}.") from error
