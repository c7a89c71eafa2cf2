"""Runs a function of this package on an unpatched transformers version, and caches its result.

The function receives an output directory and returns JSON data. Its module must not import the
shim.
"""

import ast
import functools
import hashlib
import json
import shutil
from pathlib import Path

from filelock import FileLock

from shim.patches import NEWEST_VERIFIED
from tests.support import ROOT, run_python

LAST_V4 = "4.57.6"

_PACKAGE_DIRECTORY = Path(__file__).parent
_CACHE_DIRECTORY = ROOT / ".tokenizers"
_DEPENDENCIES = "jinja2", "protobuf", "sentencepiece", "sacremoses", "rjieba", "tiktoken", "wrapt"
_RUNNER_SCRIPT = """
import importlib, json, pathlib, sys, warnings
warnings.simplefilter("ignore")
import transformers
version, module_name, function_name, output_directory, *arguments = sys.argv[1:]
assert transformers.__version__ == version
function = getattr(importlib.import_module(module_name), function_name)
result = function(pathlib.Path(output_directory), *arguments)
assert "shim" not in sys.modules
partial_path = pathlib.Path(output_directory, "result.partial")
partial_path.write_text(json.dumps(result))
partial_path.replace(partial_path.with_suffix(".json"))
"""


def create_environment(version):
    """Return an interpreter with transformers `version`. Old versions need an old Python."""
    environment = _CACHE_DIRECTORY / f"environment-{version}"
    executable = environment / "bin" / "python"
    run_python("-m", "uv", "venv", "-q", "--allow-existing", "-p", "3.11", environment)
    install_command = "-m", "uv", "pip", "install", "-q", "-p", executable, "--only-binary=rjieba"
    run_python(*install_command, f"transformers=={version}", *_DEPENDENCIES)
    return executable


def _run_function(version, function_path, output_directory, arguments):
    module_name, function_name = f"{__package__}.{function_path}".rsplit(".", 1)
    script_arguments = version, module_name, function_name, output_directory, *arguments
    variables = {
        "PYTHONPATH": str(ROOT),
        "TRANSFORMERS_VERBOSITY": "error",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    }
    executable = create_environment(version)
    run_python("-c", _RUNNER_SCRIPT, *script_arguments, executable=executable, env=variables)


def _find_source_files(module_path, source_files):
    """Add `module_path`, and every module that it imports relatively, to `source_files`."""
    if module_path in source_files or not module_path.is_file():
        return
    source_files.add(module_path)
    for node in ast.walk(ast.parse(module_path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            imported = module_path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for candidate in [imported, *(imported / alias.name for alias in node.names)]:
                _find_source_files(candidate.with_suffix(".py"), source_files)


def _compute_cache_key(function_path, arguments):
    module_path = _PACKAGE_DIRECTORY.joinpath(*function_path.split(".")[:-1]).with_suffix(".py")
    source_files = set()
    _find_source_files(module_path, source_files)
    sources = b"".join(path.read_bytes() for path in sorted(source_files))
    return hashlib.sha1(sources + repr(arguments).encode()).hexdigest()[:8]


@functools.lru_cache(maxsize=None)
def run_on_version(version, function_path, *arguments):
    """Return the output directory and the result of `function_path`, a "module.function"."""
    cache_key = _compute_cache_key(function_path, arguments)
    output_directory = _CACHE_DIRECTORY / f"result-{version}-{function_path}-{cache_key}"
    result_path = output_directory / "result.json"
    _CACHE_DIRECTORY.mkdir(exist_ok=True)
    if not result_path.exists():
        with FileLock(_CACHE_DIRECTORY / f"{version}.lock"):
            if not result_path.exists():  # Another process may have held the lock.
                shutil.rmtree(output_directory, ignore_errors=True)
                output_directory.mkdir()
                _run_function(version, function_path, output_directory, arguments)
    return output_directory, json.loads(result_path.read_text())


def get_reference_results(major_version):
    """Return the directory and the result of `observe.collect_v4_results` or its 5.x equivalent."""
    version = {"4": LAST_V4, "5": NEWEST_VERIFIED}[major_version]
    return run_on_version(version, f"observe.collect_v{major_version}_results")
