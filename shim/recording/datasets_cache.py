"""Makes `datasets` run its functions again during a recording or a verification.

A cache hit skips the tokenizer calls in `map`, `filter` and `from_generator`. Their output is
therefore redirected to a new path, so that the user's cache is neither read nor written.
"""

from __future__ import annotations

import functools
import inspect
import os
from importlib import import_module
from types import ModuleType
from typing import Any, Callable, Dict

Arguments = Dict[str, Any]


def _create_temporary_path() -> str:
    # `datasets` deletes this directory at exit, so a dataset stays usable after a block has ended.
    directory = import_module("datasets.fingerprint").get_temporary_cache_files_directory()
    return os.path.join(directory, f"cache-{os.urandom(8).hex()}")


def _redirect_map_cache(arguments: Arguments) -> None:
    """`filter` calls `map`. Without a cache file, `map` keeps its output in memory."""
    uses_default_file = arguments["self"].cache_files and not arguments.get("keep_in_memory")
    if uses_default_file or arguments.get("cache_file_name"):
        arguments["cache_file_name"] = f"{_create_temporary_path()}.arrow"


def _redirect_generator_cache(arguments: Arguments) -> None:
    arguments["cache_dir"] = _create_temporary_path()


# For each module: a class, its method, and the function that changes the method's arguments.
_TARGETS = {
    "datasets.arrow_dataset": ("Dataset", "map", _redirect_map_cache),
    "datasets.io.generator": ("GeneratorDatasetInputStream", "__init__", _redirect_generator_cache),
}
TARGET_MODULES = tuple(_TARGETS)


@functools.lru_cache(maxsize=None)  # Each module is wrapped only once.
def install_bypass(module: ModuleType, is_enabled: Callable[[], bool]) -> None:
    """Wrap the method of `module` that uses the cache.

    The patch engine is not used, because it starts only when transformers is imported, and a job
    may import transformers for the first time inside the mapped function.
    """
    class_name, method_name, redirect_cache = _TARGETS[module.__name__]
    cls = getattr(module, class_name)
    wrapped = getattr(cls, method_name)
    signature = inspect.signature(wrapped)

    @functools.wraps(wrapped)
    def call_with_redirected_cache(*args: object, **kwargs: object) -> object:
        if not is_enabled():
            return wrapped(*args, **kwargs)
        bound = signature.bind(*args, **kwargs)
        redirect_cache(bound.arguments)
        return wrapped(*bound.args, **bound.kwargs)

    setattr(cls, method_name, call_with_redirected_cache)
