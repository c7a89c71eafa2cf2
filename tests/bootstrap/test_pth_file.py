"""`install` and `uninstall`, with `.pth` files and with the `.start` files of PEP 829."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from .environments import PRINT_IS_ACTIVE, VirtualEnvironment, run_uv

pytestmark = pytest.mark.slow

PTH_NAME = "zz_transformers_shim.pth"
FILE_NAMES = {
    ".pth": {PTH_NAME},
    ".start": {"zz_transformers_shim.start", "_transformers_shim_start.py"},
}
PTH_CONTENT_OF_V0_3 = (
    "# Written by `python -m shim install`. Remove with `python -m shim uninstall`.\n"
    "import sys; exec('try: import shim\\nexcept ImportError: pass')\n"
)
MAIN_WITH_START_FILE = """
import sys
from shim.bootstrap import pth_file
from shim.cli.main import main
pth_file.START_FILE_MIN_VERSION = 3, 15
sys.exit(main())
"""

requires_pep_829 = pytest.mark.skipif(sys.version_info < (3, 15), reason="requires PEP 829")
for_each_format = pytest.mark.parametrize(
    "file_format", [".pth", pytest.param(".start", marks=requires_pep_829)]
)


def run_command(environment, file_format, command, **kwargs):
    if file_format == ".start":
        return environment.run_python("-c", MAIN_WITH_START_FILE, command, **kwargs)
    return environment.run_shim(command, **kwargs)


def is_activated(environment):
    is_reported = json.loads(environment.run_shim("status", "--json").stdout)["activated"]
    process = environment.run_python("-W", "error", "-c", PRINT_IS_ACTIVE)
    assert (process.stdout, process.stderr) == (f"{is_reported}\n", "")
    return is_reported


@for_each_format
def test_commands_are_idempotent_and_change_only_their_own_files(environment, file_format):
    original_paths = environment.list_site_packages()
    outputs = [run_command(environment, file_format, "install").stdout for _ in range(2)]
    new_paths = environment.list_site_packages() - original_paths
    assert {path.name for path in new_paths if path.suffix != ".pyc"} == FILE_NAMES[file_format]
    assert is_activated(environment)

    outputs += [run_command(environment, file_format, "uninstall").stdout for _ in range(2)]
    startup_path = environment.site_packages / f"zz_transformers_shim{file_format}"
    assert all(str(startup_path) in output for output in outputs)
    assert environment.list_site_packages() == original_paths
    assert not is_activated(environment)


@for_each_format
def test_pth_file_of_an_earlier_version_works_and_is_removed(environment, file_format):
    original_paths = environment.list_site_packages()
    (environment.site_packages / PTH_NAME).write_text(PTH_CONTENT_OF_V0_3)
    assert is_activated(environment)
    assert "Already activated" in run_command(environment, file_format, "install").stdout
    run_command(environment, file_format, "uninstall")
    assert environment.list_site_packages() == original_paths


def test_startup_imports_only_three_modules(environment):
    print_modules = "-W", "error", "-c", "import sys; print(*sys.modules)"
    original_modules = set(environment.run_python(*print_modules).stdout.split())
    original_modules.add("encodings.utf_8_sig")  # Newer Pythons decode every `.pth` file with it.
    environment.run_shim("install")
    process = environment.run_python(*print_modules)
    new_modules = set(process.stdout.split()) - original_modules
    assert (new_modules, process.stderr) == ({"shim", "shim.import_hooks", "shim.warning"}, "")


@for_each_format
def test_python_starts_silently_after_the_package_is_removed(environment, file_format):
    run_command(environment, file_format, "install")
    run_uv("pip", "uninstall", "-p", environment.executable, "transformers-shim")
    process = environment.run_python("-W", "error", "-c", PRINT_IS_ACTIVE)
    assert (process.stdout, process.stderr) == ("False\n", "")


@for_each_format
def test_foreign_file_is_left_unchanged(environment, file_format):
    for name in FILE_NAMES[file_format]:
        path = environment.site_packages / name
        path.write_text("# another package\n")
        for command in "install", "uninstall":
            process = run_command(environment, file_format, command, check=False)
            assert (process.returncode, path.read_text()) == (1, "# another package\n")
            assert "not written by the shim" in process.stderr
        path.unlink()


def test_read_only_environment_suggests_run(environment):
    environment.site_packages.chmod(0o555)
    # Permissions do not apply to root, so the process changes its user after its imports.
    code = """if True:
        import os, sys
        from shim.cli.main import main
        main(["uninstall"])
        if os.geteuid() == 0:
            os.seteuid(65534)
        sys.exit(main(["install"]))"""
    process = environment.run_python("-c", code, check=False)
    environment.site_packages.chmod(0o755)
    assert process.returncode == 1
    assert "cannot write" in process.stderr
    assert "python -m shim run" in process.stderr
    assert "Traceback" not in process.stderr


@for_each_format
def test_install_is_reverted_if_startup_cannot_import_the_package(environment, file_format):
    shutil.move(environment.site_packages / "shim", environment.path / "shim")
    original_paths = environment.list_site_packages()
    process = run_command(environment, file_format, "install", check=False)
    assert "Install the package into this environment" in process.stderr
    assert environment.list_site_packages() == original_paths


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="requires Debian's Python")
def test_install_coexists_with_debian_sitecustomize(wheel, tmp_path):
    environment = VirtualEnvironment(tmp_path / "debian", wheel, base_python="/usr/bin/python3")
    environment.run_console_script("install")
    code = "import sys; print('shim' in sys.modules, sys.modules['sitecustomize'].__file__)"
    assert environment.run_python("-c", code).stdout.startswith("True /usr/lib/python3")
