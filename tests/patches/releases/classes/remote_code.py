"""Turns tokenizer directories into remote code, and loads them. It never imports the shim.

Most remote-code tokenizers are edited copies of a class of transformers. A renamed copy of the
installed class is therefore realistic remote code, and the same version is its exact reference.
The copies are upstream's source code, so they are generated at test time and never committed.
"""

import ast
import contextlib
import inspect
import json
import re
import shutil
import sys
from importlib.util import resolve_name
from pathlib import Path
from unittest import mock

import transformers
from transformers import dynamic_module_utils

from .lifecycle import observe_lifecycle
from .reading import capture_result, find_special_tokens, is_error, observe_token_ids

_REMOTE_PACKAGE = "transformers_modules"


def _remove_remote_modules():
    names = [name for name in sys.modules if name.partition(".")[0] == _REMOTE_PACKAGE]
    return {name: sys.modules.pop(name) for name in names}


@contextlib.contextmanager
def isolate_remote_modules(cache_directory):
    """Import remote code again inside the `with` block, from copies in `cache_directory`."""
    previous_modules = _remove_remote_modules()
    package_directory = Path(cache_directory, _REMOTE_PACKAGE)
    package_directory.mkdir(parents=True, exist_ok=True)
    # Without this file, the package in another cache on `sys.path` would take precedence.
    (package_directory / "__init__.py").touch()
    cache_patch = mock.patch.object(dynamic_module_utils, "HF_MODULES_CACHE", str(cache_directory))
    try:
        with cache_patch, mock.patch.object(sys, "path", [str(cache_directory), *sys.path]):
            yield
    finally:
        _remove_remote_modules()
        sys.modules.update(previous_modules)


def load_remote_directory(directory, **kwargs):
    return transformers.AutoTokenizer.from_pretrained(
        str(directory), trust_remote_code=True, **kwargs
    )


def read_tokenizer_config(directory):
    return json.loads((directory / "tokenizer_config.json").read_text("utf-8"))


def write_auto_map(directory, slow_reference, fast_reference, settings):
    """Write `settings` and an `auto_map` as the config. A reference is "module.Class" or None."""
    class_name = (slow_reference or fast_reference).partition(".")[2]
    auto_map = {"AutoTokenizer": [slow_reference, fast_reference]}
    config = {**settings, "tokenizer_class": class_name, "auto_map": auto_map}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))


def _copy_classes(directory, slow_class, fast_class):
    """Copy the modules of both classes to `directory`, and prefix the class names with "Remote"."""
    classes = [cls for cls in (slow_class, fast_class) if cls]
    copied_modules = {cls.__module__ for cls in classes}
    name_pattern = re.compile(rf"\b(?:{'|'.join(cls.__name__ for cls in classes)})\b")
    references = {}
    for cls in classes:
        package, _, module_name = cls.__module__.rpartition(".")
        tree = ast.parse(Path(inspect.getfile(cls)).read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.level:
                absolute_name = resolve_name("." * node.level + (node.module or ""), package)
                if absolute_name not in copied_modules:
                    node.module, node.level = absolute_name, 0
        source = name_pattern.sub(r"Remote\g<0>", ast.unparse(tree))
        (directory / f"{module_name}.py").write_text(source, "utf-8")
        references[cls] = f"{module_name}.Remote{cls.__name__}"
    settings = read_tokenizer_config(directory)
    write_auto_map(directory, references.get(slow_class), references.get(fast_class), settings)


def _find_model_class(class_name):
    """Return the installed class of a model by `class_name`, or None if there is none."""
    cls = getattr(transformers, class_name, None)
    return cls if cls and cls.__module__.startswith("transformers.models.") else None


def list_source_directories(parent_directory, family_names):
    """Return the `added` and `slow` directories of the named families, or of all of them."""
    return [
        directory
        for directory in sorted(Path(parent_directory).iterdir())
        if directory.suffix in (".added", ".slow")
        and (not family_names or directory.stem in family_names)
    ]


def _get_slow_class_name(directory):
    return re.sub("Fast$", "", read_tokenizer_config(directory)["tokenizer_class"])


def write_v4_directory(source_directory, output_parent):
    """On 4.x, copy `source_directory` with its classes. The generic class has none to copy."""
    class_name = _get_slow_class_name(source_directory)
    is_fast = source_directory.suffix == ".added"
    slow_class = _find_model_class(class_name)
    fast_class = _find_model_class(f"{class_name}Fast") if is_fast else None
    if slow_class or fast_class:
        directory = output_parent / f"{source_directory.stem}.{'fast' if is_fast else 'slow'}"
        shutil.copytree(source_directory, directory)
        _copy_classes(directory, slow_class, fast_class)


def write_v5_directories(source_directory, output_parent):
    """On 5.x, return copies of `source_directory` with its class, as 4.x and as 5.x save it."""
    cls = _find_model_class(_get_slow_class_name(source_directory))
    if cls is None:
        return []
    is_fast = issubclass(cls, transformers.PreTrainedTokenizerFast)
    classes = (None, cls) if is_fast else (cls, None)
    v4_directory = output_parent / f"{source_directory.name}-saved-by-v4"
    shutil.copytree(source_directory, v4_directory)
    _copy_classes(v4_directory, *classes)
    if source_directory.suffix == ".slow" and source_directory.with_suffix(".added").exists():
        return [v4_directory]  # 5.x saves both forms of a family alike.

    v5_directory = output_parent / f"{source_directory.name}-saved-by-v5"
    try:
        cls.from_pretrained(source_directory).save_pretrained(v5_directory)
    except Exception:  # Each 5.x version fails to load or to save a few of its own classes.
        shutil.rmtree(v5_directory, ignore_errors=True)
        return [v4_directory]
    shutil.copy(source_directory / "config.json", v5_directory)
    _copy_classes(v5_directory, *classes)
    return [v4_directory, v5_directory]


def observe_remote_directory(directory, special_tokens, work_directory):
    """Return the "ids" and "lifecycle" results of `directory`, or the error of loading it."""

    def load_and_observe():
        tokenizer = load_remote_directory(directory)
        saved_directory = work_directory / f"{directory.name}-saved"

        def save_and_load():
            tokenizer.save_pretrained(str(saved_directory))
            if (directory / "config.json").exists():
                shutil.copy(directory / "config.json", saved_directory)
            return load_remote_directory(saved_directory)

        return {
            "is_fast": tokenizer.is_fast,
            "ids": observe_token_ids(tokenizer, special_tokens),
            "lifecycle": observe_lifecycle(tokenizer, save_and_load),
        }

    return capture_result(load_and_observe)


def observe_reference_directories(output_directory):
    """Return the special tokens and results of each directory in "remote" that encodes a text."""
    cases = {}
    with isolate_remote_modules(output_directory / "modules"):
        for directory in sorted((output_directory / "remote").iterdir()):
            special_tokens = find_special_tokens(directory)
            results = observe_remote_directory(directory, special_tokens, output_directory)
            if not is_error(results) and not is_error(results["ids"]["plain 0"][0]):
                cases[directory.name] = [special_tokens, results]
    return cases


def build_and_observe_v4_classes(output_directory, source_parent, *family_names):
    """Write the classes of 4.x as remote code to "remote", and return their results."""
    for source_directory in list_source_directories(source_parent, family_names):
        write_v4_directory(source_directory, output_directory / "remote")
    return observe_reference_directories(output_directory)
