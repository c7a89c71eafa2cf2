import gc
import multiprocessing
import os

import pytest
import torch
from hypothesis import HealthCheck, Phase, settings

import shim
from shim.cli.check import samples

from . import support

# By default torch emits some warnings once, so only the first of two compared calls would warn.
torch.set_warn_always(True)

# With this, only the fork server imports these libraries, and not each `DataLoader` worker.
multiprocessing.set_forkserver_preload(["tensordict", "transformers.trainer"])

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("brief", settings.get_profile("seeded"), max_examples=50)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

_MODULES_FOR_OLD_VERSIONS = ("test_versions.py", "test_empty_input.py")


def pytest_ignore_collect(collection_path):
    """Before 4.21, collect only the test modules of the patches that support those versions."""
    is_test_module = collection_path.name.startswith("test_")
    if is_test_module and not support.is_version_in_range("4.21"):
        return collection_path.name not in _MODULES_FOR_OLD_VERSIONS or None
    return None


def pytest_collection_finish():
    """Exclude the imported libraries from garbage collection, which would visit every object."""
    gc.freeze()


def pytest_sessionfinish():
    gc.unfreeze()  # Otherwise triton reports its objects as leaked at exit.


@pytest.fixture(autouse=True)
def _enable_all_patches_afterwards():
    yield
    shim.enable()


@pytest.fixture
def remote_code_cache(tmp_path):
    """Keeps the modules that `trust_remote_code` imports out of the user's cache."""
    from tests.patches.releases.classes.remote_code import isolate_remote_modules

    with isolate_remote_modules(tmp_path / "modules"):
        yield


@pytest.fixture
def tiny_bert():
    return samples.make_bert_tokenizer()


@pytest.fixture(scope="session")
def bert():
    return support.load_tokenizer("bert")


@pytest.fixture(scope="session")
def slow_bert():
    return support.load_slow_bert()


@pytest.fixture(scope="session")
def gpt2():
    return support.load_tokenizer("gpt2")


@pytest.fixture(scope="session")
def xlmr():
    return support.load_tokenizer("xlmr")
