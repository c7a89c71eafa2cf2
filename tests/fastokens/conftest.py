import importlib.util

import pytest

from tests.support import is_version_in_range

from .helpers import build_backend, load_with_fastokens, save_directory


@pytest.fixture(scope="package", autouse=True)
def _requires_fastokens():
    if importlib.util.find_spec("fastokens") is None or not is_version_in_range("4.47"):
        pytest.skip("needs fastokens, and transformers 4.47 or later, whose tokenizers it supports")


@pytest.fixture(scope="package")
def directory(tmp_path_factory):
    return save_directory(tmp_path_factory.mktemp("tokenizer"), build_backend())


@pytest.fixture
def tokenizer(directory):
    return load_with_fastokens(directory)
