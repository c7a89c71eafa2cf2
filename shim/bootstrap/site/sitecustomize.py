"""Imports the shim in each process under `run`, and then the environment's own `sitecustomize`."""

import os
import sys

_directory = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if entry != _directory]

# The job may start another interpreter, which can be older or lack the package.
if sys.version_info >= (3, 8):  # noqa: UP036
    sys.path.insert(0, os.path.normpath(os.path.join(_directory, "..", "..", "..")))
    try:
        import shim  # noqa: F401
    finally:
        del sys.path[0]

# If there is no other `sitecustomize`, `site` ignores the `ImportError`, as it usually does.
_this_module = sys.modules.pop("sitecustomize")
import sitecustomize  # noqa: E402, F401
