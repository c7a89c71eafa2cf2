"""Finds the Python files and notebooks under the given paths, and parses them."""

from __future__ import annotations

import ast
import bisect
import os
import warnings
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from .notebooks import parse_cell, read_code_cells

SOURCE_SUFFIXES = (".py", ".ipynb")
EXCLUDED_DIRECTORY_NAMES = ("__pycache__", "node_modules", "site-packages", "dist-packages")
# `ast.parse` raises ValueError for a null byte, and the last two for deeply nested code.
PARSE_ERRORS = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)


class Location(NamedTuple):
    path: str
    cell: int | None  # The 1-based index among all cells of a notebook. None for a Python file.
    line: int

    def __str__(self) -> str:
        cell_label = "" if self.cell is None else f"cell {self.cell}:"
        return f"{self.path}:{cell_label}{self.line}"


class SourceFile:
    """The statements of one file. A notebook's cells are numbered as consecutive lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.statements: list[ast.stmt] = []
        self.parse_errors: list[tuple[Location, str]] = []
        self._cell_numbers: list[int] = []
        self._cell_line_offsets: list[int] = []
        # The parser warns about invalid escape sequences, which are unrelated to this check.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                if path.suffix.lower() == ".ipynb":
                    self._parse_notebook()
                else:
                    # Given bytes, the parser applies the BOM and the encoding declaration.
                    self.statements = ast.parse(path.read_bytes()).body
            except PARSE_ERRORS as error:
                self.add_parse_error(error)

    def get_location(self, line: int) -> Location:
        """Convert the line number of a node in `statements` to the location that users see."""
        if not self._cell_numbers:
            return Location(str(self.path), None, line)
        index = bisect.bisect_left(self._cell_line_offsets, line) - 1
        cell_line = line - self._cell_line_offsets[index]
        return Location(str(self.path), self._cell_numbers[index], cell_line)

    def add_parse_error(self, error: BaseException, cell_number: int | None = None) -> None:
        if isinstance(error, SyntaxError):
            line, message = error.lineno or 1, error.msg
        else:
            line, message = 1, str(error)
        location = Location(str(self.path), cell_number, line)
        self.parse_errors.append((location, f"{type(error).__name__}: {message}"))

    def _parse_notebook(self) -> None:
        line_offset = 0
        for cell_number, lines in read_code_cells(self.path):
            try:
                tree = parse_cell(lines)
            except PARSE_ERRORS as error:
                self.add_parse_error(error, cell_number)
                continue
            self.statements += ast.increment_lineno(tree, line_offset).body
            self._cell_numbers.append(cell_number)
            self._cell_line_offsets.append(line_offset)
            line_offset += len(lines)


def find_source_paths(paths: Sequence[str]) -> list[Path]:
    """Expand each directory in `paths` to its source files, and remove duplicates."""
    paths_by_real_path: dict[str, Path] = {}
    for path in map(Path, paths):
        for source_path in _walk_directory(path) if path.is_dir() else [path]:
            paths_by_real_path.setdefault(os.path.realpath(source_path), source_path)
    return list(paths_by_real_path.values())


def _walk_directory(root: Path) -> Iterator[Path]:
    unreadable_paths: list[Path] = []
    for directory, directory_names, file_names in os.walk(
        root, onerror=lambda error: unreadable_paths.append(Path(error.filename))
    ):
        directory_names[:] = sorted(
            name for name in directory_names if not _is_excluded_directory(Path(directory, name))
        )
        for name in sorted(file_names):
            if name.lower().endswith(SOURCE_SUFFIXES) and not name.startswith("."):
                yield Path(directory, name)
    # Reading these directories as files fails too, so each is reported with its OSError.
    yield from unreadable_paths


def _is_excluded_directory(directory: Path) -> bool:
    is_environment = any(os.path.exists(directory / name) for name in ("pyvenv.cfg", "conda-meta"))
    is_hidden = directory.name.startswith(".")
    return is_environment or is_hidden or directory.name in EXCLUDED_DIRECTORY_NAMES
