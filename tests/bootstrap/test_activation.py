"""Each activation method fixes an unmodified job, on a transformers version that has the bug."""

import sysconfig
from pathlib import Path

import pytest

from tests.support import download_tokenizer

from .environments import VirtualEnvironment

pytestmark = [pytest.mark.slow, pytest.mark.integration]

EXPECTED_OUTPUT = "[[9, 8, 7], [6, 5, 0]]\n"


@pytest.fixture(scope="module")
def job():
    return Path(__file__).parent / "programs" / "tensordict_job.py", download_tokenizer("bert")


@pytest.fixture(scope="module")
def affected_environment(wheel, tmp_path_factory):
    path = tmp_path_factory.mktemp("affected")
    environment = VirtualEnvironment(path, wheel, "transformers==4.56.2")
    # torch and tensordict come from the test environment, which is last on `sys.path`.
    (environment.site_packages / "test_environment.pth").write_text(sysconfig.get_path("purelib"))
    return environment


def read_installed_files(environment):
    site_packages = environment.site_packages
    paths = *site_packages.glob("shim/**/*"), *site_packages.glob("*.dist-info/entry_points.txt")
    contents = {
        path.relative_to(site_packages): path.read_bytes()
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
    }
    return contents, {path.name for path in environment.list_site_packages()}


def test_git_url_installs_the_same_files_as_the_wheel(repository, shared_environment, tmp_path):
    git_environment = VirtualEnvironment(tmp_path / "git", f"git+{repository.as_uri()}")
    contents, names = read_installed_files(git_environment)
    assert Path("shim/bootstrap/site/sitecustomize.py") in contents
    assert (contents, names) == read_installed_files(shared_environment)


def test_installing_the_package_activates_nothing(affected_environment, job):
    process = affected_environment.run_python(*job, check=False)
    assert process.returncode == 1
    assert "in pad" in process.stderr


def test_sitecustomize_activates_the_shim(affected_environment, job, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import shim")
    process = affected_environment.run_python(*job, env={"PYTHONPATH": str(tmp_path)})
    assert process.stdout == EXPECTED_OUTPUT


def test_install_activates_the_shim(affected_environment, job):
    affected_environment.run_shim("install")
    try:
        assert affected_environment.run_python(*job).stdout == EXPECTED_OUTPUT
    finally:
        affected_environment.run_shim("uninstall")


def test_run_activates_the_shim(affected_environment, job):
    assert affected_environment.run_shim("run", *job).stdout == EXPECTED_OUTPUT


def test_run_activates_the_shim_in_each_torchrun_rank(affected_environment, job):
    torchrun = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    process = affected_environment.run_console_script("run", *torchrun, "--nproc-per-node=2", *job)
    lines = sorted(process.stdout.splitlines(keepends=True))
    assert lines == [f"0{EXPECTED_OUTPUT}", f"1{EXPECTED_OUTPUT}"]
