"""Reads the code cells of a Jupyter notebook, and converts IPython syntax to Python."""

from __future__ import annotations

import ast
import json
import re
import textwrap
from pathlib import Path

# The body of these cell magics is Python. The body of any other, such as `%%bash`, is not.
_PYTHON_CELL_MAGIC = re.compile(
    r"%%(?:(?:time|timeit|capture|prun|python3?)\b|(?:writefile|file)\s.*\.py\s*$)"
)
# Each pattern matches a line of IPython syntax without its indentation. The first match applies.
_LINE_REPLACEMENTS = (
    (re.compile(r"%time(?:it)?\s+([^-\s].*)"), r"\1"),
    # `%run` defines names that are not in the notebook, as a star import of an unknown module does.
    (re.compile(r"%run\b.*"), "from __unknown__ import *"),
    (re.compile(r"([\w\s,.]+)=\s*[%!].*"), r"\1= get_ipython()"),
    (re.compile(r"[%!?].*|[\w.*]+\?\??"), "pass"),
    # IPython accepts these magics without the `%` prefix.
    (re.compile(r"(?:pip|conda|cd|ls|cat|mkdir|rm|cp|mv|env)\s.*"), "pass"),
)


def read_code_cells(path: Path) -> list[tuple[int, list[str]]]:
    """Return the 1-based number and the lines of each code cell of a Python notebook."""
    notebook = json.loads(path.read_bytes())
    try:
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        if not language.lower().startswith("python"):
            return []
        return [
            (cell_number, re.split(r"\r\n?|\n", "".join(cell["source"])))
            for cell_number, cell in enumerate(notebook["cells"], start=1)
            if cell["cell_type"] == "code"
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("the file is not a notebook in nbformat 4") from error


def parse_cell(cell_lines: list[str]) -> ast.Module:
    """Parse a cell. The result keeps the line numbers of `cell_lines`."""
    lines = textwrap.dedent("\n".join(cell_lines)).split("\n")
    for index, line in enumerate(lines):
        if _PYTHON_CELL_MAGIC.match(line):
            lines[index] = ""
        elif line.startswith("%%"):
            return ast.parse("")
        elif line.strip() and not line.startswith("#"):
            break
    # Convert only the lines that the parser rejects: inside a string or parentheses, a line that
    # starts with `%` or `!` is valid Python.
    while True:
        try:
            return ast.parse("\n".join(lines))
        except SyntaxError as error:
            if not _convert_ipython_line(lines, min(error.lineno or 1, len(lines)) - 1):
                raise


def _convert_ipython_line(lines: list[str], index: int) -> bool:
    """Replace the IPython statement at `lines[index]` in place. Return False if there is none."""
    while index > 0 and lines[index - 1].endswith("\\"):
        index -= 1
    statement = lines[index].strip()
    indentation = lines[index][: lines[index].find(statement)]
    matches = ((pattern.fullmatch(statement), template) for pattern, template in _LINE_REPLACEMENTS)
    python_statement = next((match.expand(template) for match, template in matches if match), None)
    if python_statement is None:
        return False
    last_index = index
    while lines[last_index].endswith("\\") and last_index + 1 < len(lines):
        last_index += 1
    continuation_lines = [""] * (last_index - index)
    if continuation_lines:
        python_statement = "pass"
    lines[index : last_index + 1] = [indentation + python_statement, *continuation_lines]
    return True
