"""Writes the fingerprints of the installed release: `python -m tests.refresh_fingerprints`."""

from pathlib import Path

import transformers

from shim.engine import ast_hashes
from shim.patches import NEWEST_VERIFIED, PATCHES

PAGE = Path(__file__).parent.parent / "shim" / "patches" / "verified.py"
HEADING = '''"""The upstream functions behind the fast paths, in the newest verified release.

Written by `python -m tests.refresh_fingerprints`.
"""

# fmt: off
# ruff: noqa: E501
AST_HASHES = {
'''


def render():
    assert transformers.__version__ == NEWEST_VERIFIED, f"install transformers=={NEWEST_VERIFIED}"
    names = sorted({name for patch in PATCHES for name in patch.reimplements})
    found = ast_hashes.hash_functions(Path(transformers.__file__).parent, names)
    assert all(found.values()), [name for name in names if not found[name]]
    return (
        HEADING + "".join(f'    "{name}": "{digest}",\n' for name, digest in found.items()) + "}\n"
    )


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
