"""Creates and edits the tokenizer directories that the loading tests use."""

import json
import shutil

from .class_directories import build_class_directories
from .reference_version import get_reference_results

COMMIT_HASH = "0" * 40


def get_custom_directory(name):
    """Return a directory from `observe.build_custom_tokenizers`. Tests must not modify it."""
    return get_reference_results("4")[0] / name


def get_class_directory(name):
    """Return a directory such as "t5.fast" from `classes.building`. Tests must not modify it."""
    return build_class_directories()[0] / name


def update_config(directory, **entries):
    path = directory / "tokenizer_config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **entries}))


def copy_to_hub_cache(source_directory, cache_directory, has_main_branch=True, excluded_files=()):
    """Store the files as the Hub model "a/b" at `COMMIT_HASH`, and return the snapshot's path."""
    repository = cache_directory / "models--a--b"
    snapshot = repository / "snapshots" / COMMIT_HASH
    shutil.copytree(source_directory, snapshot, ignore=shutil.ignore_patterns(*excluded_files))
    if has_main_branch:
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text(COMMIT_HASH)
    return snapshot
