"""References to NumPy, torch and fastokens, taken when the program imports them.

The shim must never be the first to import torch or fastokens, and it cannot rely on `sys.modules`,
which a program may mock or clear.
"""

from __future__ import annotations

import re
from types import ModuleType
from typing import Any

from shim.import_hooks import register_import_hook

numpy: Any = None  # transformers imports NumPy, so this is set before any hook runs.
torch: Any = None

# The fastokens versions whose backend the patches rely on: 0.3.5 and the later releases of 0.3.
VERIFIED_FASTOKENS_VERSIONS = "0.3.5 and later 0.3 releases"
_MIN_FASTOKENS_VERSION, _MAX_FASTOKENS_VERSION_EXCLUSIVE = (0, 3, 5), (0, 4)

fastokens_version: str | None = None  # None until the program imports fastokens.
# The backend classes of fastokens. This is empty unless `fastokens_version` is verified.
fastokens_classes: tuple[type, ...] = ()


def _store_library(module: ModuleType) -> None:
    global numpy, torch
    # These checks reject a mock that the program has put in `sys.modules`.
    if isinstance(getattr(module, "ndarray", None), type):
        numpy = module
    elif isinstance(getattr(module, "Tensor", None), type):
        torch = module


def _store_fastokens(module: ModuleType) -> None:
    from importlib import metadata  # Deferred: importing it takes several milliseconds.

    global fastokens_version, fastokens_classes
    try:
        fastokens_version = metadata.version("fastokens")
    except metadata.PackageNotFoundError:  # A bundled application may omit the metadata.
        fastokens_version = "of unknown version"
    release = tuple(map(int, re.findall(r"\d+", fastokens_version)))
    is_verified = _MIN_FASTOKENS_VERSION <= release < _MAX_FASTOKENS_VERSION_EXCLUSIVE
    # `patch_transformers` creates instances of the second class, and `copy.deepcopy` of the first.
    class_names = ("_TokenizerShim", "_ConfiguredTokenizerShim") if is_verified else ()
    classes = tuple(getattr(module, name, None) for name in class_names)
    fastokens_classes = tuple(cls for cls in classes if isinstance(cls, type))


register_import_hook({"numpy", "torch"}.__contains__, _store_library)
register_import_hook("fastokens".__eq__, _store_fastokens)
