"""Runs tests on real transformers versions: `nox -f tests/noxfile.py -j auto [-s SESSION]`.

Each version is installed into its own directory, which precedes a base environment with torch on
the import path. Older versions do not install on the newest Python, so the base environment has
Python 3.11. Versions before 4.30 use a second base environment that micromamba builds, with the
oldest Python, wrapt and packaging that the shim supports. Arguments after `--` go to pytest.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import nox
from packaging.version import Version

from shim.engine.ast_hashes import hash_functions
from shim.patches import NEWEST_VERIFIED, PATCHES

ROOT = Path(__file__).resolve().parent.parent
WORK_DIRECTORY = ROOT / ".nox"
BASE_PYTHON = WORK_DIRECTORY / "base" / "bin" / "python"
OLD_BASE_PYTHON = WORK_DIRECTORY / "old-base" / "bin" / "python"
BASE_SESSIONS = ["base", "old_base"]
TEST_REQUIREMENTS = (
    *("cloudpickle", "dill", "hypothesis", "jinja2", "pillow", "psutil", "pytest", "sentencepiece"),
    *("filelock", "protobuf", "sacremoses", "tensordict", "uv", "--only-binary=rjieba", "rjieba"),
)

LAST_V4 = "4.57.6"
NEWEST_MINOR = Version(NEWEST_VERIFIED).minor
MATRIX_VERSIONS = [LAST_V4, "4.21.0", "5.0.0", "2.5.1"]  # The slowest session starts first.
# To fit CI's time limit, the matrix runs only these directories. `wider` runs the rest.
MATRIX_TEST_PATHS = {
    "4.21.0": ["tests/engine", "tests/patches"],
    "5.0.0": ["tests/engine", "tests/patches/tokens"],
}
WIDER_VERSIONS = [
    *("4.21.0", "4.22.2", "4.36.2", "4.44.2", "4.48.1", "4.54.1", "4.55.0", "4.56.2"),
    *("5.0.0", "5.12.1"),
]
CLASS_VERSIONS = ["4.44.2", LAST_V4, "5.0.0", "5.12.1", NEWEST_VERIFIED]
REMOTE_CODE_VERSIONS = ["5.0.0", "5.12.1", NEWEST_VERIFIED]
AST_HASH_MINORS = range(11, NEWEST_MINOR + 1)
BRIDGE_SWEEPS = {"keywords": "test_keyword_sweep.py", "methods": "test_random_calls.py"}
EXTRA_REQUIREMENTS = {
    "4.21.0": ["datasets"],
    "4.56.2": ["mistral-common[opencv]"],
    LAST_V4: ["datasets", "fastokens>=0.3.5,<0.4"],
}
DOWNSTREAM_PACKAGES = (
    *("bert-score==0.3.13", "FlagEmbedding==1.4.0", "flair==0.15.1", "spacy-transformers==1.3.9"),
    *("lm-eval==0.4.8", "setfit==1.1.2", "peft", "sentence-transformers<6", "trl"),
)
# The names that the tests of 4.57.6 import and 5.x lacks, with an expression to replace each.
REMOVED_TEST_IMPORTS = {
    "SpecialTokensMixin": "None",
    "is_flax_available": "bool",
    "is_tf_available": "bool",
    "require_read_token": "lambda test: test",
}
UPSTREAM_TEST_CLASSES = ("TestBert", "TestGPT2")

nox.options.sessions = ["integration", "matrix"]
nox.options.default_venv_backend = "none"


def get_target_boundaries(patch):
    bounds = ((target.min_version, target.max_version_exclusive) for target in patch.targets)
    return {version for pair in bounds for version in pair if version}


def list_sweep_versions():
    """Return the last release of every minor version, and every boundary that a patch declares."""
    minors_by_major = {2: range(5, 12), 4: range(21, 58), 5: range(NEWEST_MINOR + 1)}
    versions = {"3.0.*", "3.3.*", "4.4.*", "4.5.*", "4.12.*", "4.18.*", "4.20.*"}
    for major, minors in minors_by_major.items():
        versions.update(f"{major}.{minor}.*" for minor in minors)
    for patch in PATCHES:
        versions.update({patch.min_version, patch.fixed_in} - {None}, get_target_boundaries(patch))
    return sorted(versions, key=lambda version: Version(version.replace("*", "99")))


def parametrize_versions(versions):
    return nox.parametrize("version", versions, ids=versions)


def install_packages(session, python, *arguments):
    command = sys.executable, "-m", "uv", "pip", "install", "-q", "-p", str(python)
    session.run(*command, *map(str, arguments), log=False)


def activate_version(session, version, *requirements):
    """Install transformers `version`, put it on the session's path, and return its interpreter."""
    parsed_version = Version(version.replace("*", "0"))
    # dill, and therefore `datasets`, recognizes libraries by the directory name "site-packages".
    directory = WORK_DIRECTORY / "releases" / version.replace("*", "last") / "site-packages"
    python = BASE_PYTHON
    if parsed_version < Version("4.30"):
        python = OLD_BASE_PYTHON
        requirements += "numpy<1.24", "protobuf<3.21", "six"
    if parsed_version < Version("4.6"):
        requirements += ("packaging==20.0",)
    requirements += (f"transformers=={version}",)
    install_packages(session, python, "--target", directory, *requirements)
    # The Trainer tests need accelerate, whose dependencies would install a second torch.
    if parsed_version >= Version("4.56"):
        install_packages(session, python, "--target", directory, "--no-deps", "accelerate")
    session.chdir(ROOT)
    session.env["PYTHONPATH"] = str(directory)
    return str(python)


def run_pytest(session, python, *arguments, **run_options):
    flags = "-q", "-rf", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"
    session.run(str(python), "-m", "pytest", *flags, *arguments, *session.posargs, **run_options)


def run_brief_suite(session, version, *test_paths):
    session.env["HYPOTHESIS_PROFILE"] = os.environ.get("HYPOTHESIS_PROFILE", "brief")
    python = activate_version(session, version, *EXTRA_REQUIREMENTS.get(version, ()))
    run_pytest(session, python, "-m", "not slow", *test_paths)


@nox.session(name="base", allow_parallel=True)
def build_base(session):
    """Build the Python 3.11 base environment."""
    prefix = str(BASE_PYTHON.parent.parent)
    options = "-q", "--seed", "--allow-existing", "-p", "3.11"
    session.run(sys.executable, "-m", "uv", "venv", *options, prefix)
    # pip installs torch, because pip's configuration may offer a CPU-only build.
    session.run(str(BASE_PYTHON), "-m", "pip", "install", "-q", "--no-compile", "torch==2.13.0")
    install_packages(session, BASE_PYTHON, "-e", ROOT, *TEST_REQUIREMENTS)


@nox.session(name="old_base", allow_parallel=True)
def build_old_base(session):
    """Build the Python 3.8 base environment. Requires micromamba."""
    if not OLD_BASE_PYTHON.exists():
        prefix = str(OLD_BASE_PYTHON.parent.parent)
        packages = "python=3.8", "pytorch-cpu=2.4", "numpy"
        session.run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
    oldest_dependencies = "wrapt==1.14.0", "packaging==20.0"
    install_packages(session, OLD_BASE_PYTHON, "-e", ROOT, *oldest_dependencies, *TEST_REQUIREMENTS)


@nox.session(name="integration", allow_parallel=True)
def run_integration_tests(session):
    """Run the tests of whole jobs, which `pytest` omits, on the transformers that runs nox."""
    session.chdir(ROOT)
    run_pytest(session, sys.executable, "-m", "integration")


@nox.session(name="matrix", requires=BASE_SESSIONS, allow_parallel=True)
@parametrize_versions(MATRIX_VERSIONS)
def run_matrix(session, version):
    """Run the suite, without its slow tests, on the versions where behaviour changes most."""
    run_brief_suite(session, version, *MATRIX_TEST_PATHS.get(version, ()))


@nox.session(name="wider", requires=BASE_SESSIONS, allow_parallel=True)
@parametrize_versions(WIDER_VERSIONS)
def run_wider_matrix(session, version):
    """Run the matrix tests on the versions that do not fit in CI's time limit."""
    run_brief_suite(session, version)


@nox.session(name="sweep", requires=BASE_SESSIONS, allow_parallel=True)
@parametrize_versions(list_sweep_versions())
def sweep_versions(session, version):
    """Check each patch's version range against its reproducer, without and with the shim."""
    python = activate_version(session, version)
    session.run(python, "-c", "import transformers; print(transformers.__version__)", log=False)
    run_pytest(session, python, "tests/engine/test_versions.py")


@nox.session(name="classes", requires=BASE_SESSIONS, allow_parallel=True)
@parametrize_versions(CLASS_VERSIONS)
def compare_classes(session, version):
    """Compare the ids of every tokenizer class, in every directory format, with 4.57.6."""
    old_python = activate_version(session, "4.21.0")
    session.env["OLD_RELEASE"] = json.dumps([old_python, session.env["PYTHONPATH"]])
    python = activate_version(session, version)
    run_pytest(session, python, "tests/patches/releases/test_every_class.py")


@nox.session(name="remote_code", requires=["base"], allow_parallel=True)
@parametrize_versions(REMOTE_CODE_VERSIONS)
def compare_remote_code(session, version):
    """Load every tokenizer class of 4.57.6 and of `version` as remote code."""
    python = activate_version(session, version)
    session.env["FULL_SWEEP"] = "1"
    test_path = "tests/patches/releases/test_remote_code.py"
    run_pytest(session, python, test_path, "-o", "faulthandler_timeout=0")


@nox.session(name="published_code", requires=["base"], allow_parallel=True)
def compare_published_code(session):
    """Load the tokenizer classes of published packages as remote code, on the newest version."""
    python = activate_version(session, NEWEST_VERIFIED, "tiktoken")
    run_pytest(session, python, "tests/patches/releases/published_remote_code.py")


@nox.session(name="bridge", allow_parallel=True)
@nox.parametrize("test_module", list(BRIDGE_SWEEPS.values()), ids=list(BRIDGE_SWEEPS))
def run_bridge_sweep(session, test_module):
    """Run a sweep of the 4.x to 5.x patches on every tokenizer class. The suite has a sample."""
    session.chdir(ROOT)
    session.env["FULL_SWEEP"] = "1"
    test_path = f"tests/patches/releases/{test_module}"
    run_pytest(session, sys.executable, test_path, "-o", "faulthandler_timeout=0")


@nox.session(name="ast_hashes", requires=["base"], allow_parallel=True)
@nox.parametrize("minor", AST_HASH_MINORS, ids=[f"5.{minor}" for minor in AST_HASH_MINORS])
def check_ast_hashes(session, minor):
    """Check that the AST hashes would have disabled each fast path that this version broke."""
    previous_directory = WORK_DIRECTORY / "sources" / f"5.{minor - 1}"
    previous_requirement = f"transformers==5.{minor - 1}.*"
    install_packages(
        session, BASE_PYTHON, "--target", previous_directory, "--no-deps", previous_requirement
    )
    python = activate_version(session, f"5.{minor}.*")
    current_directory = Path(session.env["PYTHONPATH"])
    for patch in PATCHES:
        previous_hashes = hash_functions(previous_directory / "transformers", patch.reimplements)
        hashes = hash_functions(current_directory / "transformers", patch.reimplements)
        changed_names = [name for name in hashes if hashes[name] != previous_hashes[name]]
        boundaries = get_target_boundaries(patch)
        if changed_names:
            session.log(f"5.{minor} disables {patch.name}: {', '.join(changed_names)} changed")
        elif hashes and any(version.startswith(f"5.{minor}.") for version in boundaries):
            session.error(f"{patch.name} needed changes for 5.{minor}, but would stay enabled")
    run_pytest(session, python, "tests/patches/speed")


@nox.session(name="benchmark", requires=["base"])
def run_benchmarks(session):
    """Run the benchmarks on 4.57.6. `python -m tests.benchmarks` uses the installed version."""
    python = activate_version(session, LAST_V4, *EXTRA_REQUIREMENTS[LAST_V4])
    session.run(python, "-m", "tests.benchmarks", *session.posargs)


def prepare_upstream_tests(session, python, directory, tests_version, is_cross_version):
    """Put upstream's common tokenizer tests, and the cases that use them, in `directory`."""
    options = "-q", "--no-deps", "--no-binary", "transformers", "-d", str(directory)
    session.run(python, "-m", "pip", "download", *options, f"transformers=={tests_version}")
    shutil.unpack_archive(next(directory.glob("*.tar.gz")), directory)
    tests_directory = directory / "tests"
    source_directory = directory / f"transformers-{tests_version}" / "tests"
    shutil.copytree(source_directory, tests_directory, dirs_exist_ok=True)
    shutil.copy(ROOT / "tests" / "upstream" / "cases.py", tests_directory)
    if is_cross_version:  # Without these replacements, 5.x cannot import the test module.
        module_path = tests_directory / "test_tokenization_common.py"
        import_pattern = rf"^    ({'|'.join(REMOVED_TEST_IMPORTS)}),\n"
        source = re.sub(import_pattern, "", module_path.read_text(), flags=re.MULTILINE)
        definitions = (f"{name} = {value}\n" for name, value in REMOVED_TEST_IMPORTS.items())
        module_path.write_text("".join(definitions) + source)
    (tests_directory / "__init__.py").touch()
    # The source distribution omits the sample text that the tests read.
    (tests_directory / "fixtures").mkdir(exist_ok=True)
    shutil.copy(ROOT / "README.md", tests_directory / "fixtures" / "sample_text.txt")


def run_upstream_tests(session, python, label, *plugin_options):
    """Run upstream's tests in the working directory, and return the passed and failed names."""
    report_path = f"{label}.xml"
    options = "-c", os.devnull, "--rootdir=.", f"--junitxml={report_path}", *plugin_options
    run_pytest(session, python, *options, "tests/cases.py", success_codes=[0, 1], silent=True)
    passed, failed = set(), set()
    for case in ElementTree.parse(report_path).iter("testcase"):
        name = f"{case.get('classname').split('.')[-1]}.{case.get('name')}"
        outcome_tags = {child.tag for child in case}
        if not outcome_tags:
            passed.add(name)
        elif outcome_tags != {"skipped"}:
            failed.add(name)
    for class_name in UPSTREAM_TEST_CLASSES:
        passed_count = sum(name.startswith(class_name) for name in passed)
        failed_count = sum(name.startswith(class_name) for name in failed)
        session.log(f"{class_name}, {label}: {passed_count} passed, {failed_count} failed")
    return passed, failed


@nox.session(name="upstream", requires=["base"], allow_parallel=True)
@nox.parametrize(
    ("version", "tests_version"),
    [(LAST_V4, LAST_V4), (NEWEST_VERIFIED, NEWEST_VERIFIED), (NEWEST_VERIFIED, LAST_V4)],
    ids=[LAST_V4, "newest", f"{LAST_V4}-on-newest"],
)
def compare_upstream_tests(session, version, tests_version):
    """Run upstream's own tokenizer tests without and with the shim, which must break none."""
    python = activate_version(session, version, "jinja2", "parameterized", "protobuf")
    download_code = "from tests.support import download_tokenizer as get; get('bert'), get('gpt2')"
    session.run(python, "-c", download_code)
    directory = WORK_DIRECTORY / "upstream" / f"{tests_version}-on-{version}"
    is_cross_version = version != tests_version
    prepare_upstream_tests(session, python, directory, tests_version, is_cross_version)

    session.chdir(directory)
    session.env["HF_HUB_OFFLINE"] = "1"
    session.env["TOKENIZERS_DIRECTORY"] = str(ROOT / ".tokenizers")
    session.env["TESTS_VERSION"] = tests_version
    passed_unpatched, _ = run_upstream_tests(session, python, "unpatched")
    passed, failed = run_upstream_tests(session, python, "shim", "-p", "shim")
    regressions = sorted(passed_unpatched - passed)
    if regressions or not passed_unpatched:
        session.error(f"Of {len(passed_unpatched)} passing tests, the shim breaks {regressions}")

    if is_cross_version:
        reasons = json.loads((ROOT / "tests" / "upstream" / "choices_of_5.json").read_text())
        expected_failures = {f"TestBert.{name}" for names in reasons.values() for name in names}
        mismatches = expected_failures ^ {name for name in failed if name.startswith("TestBert")}
        if mismatches:
            session.error(f"Unexpected failures or unexpected passes: {sorted(mismatches)}")


@nox.session(name="packages", requires=["base"], allow_parallel=True)
def verify_packages(session):
    """Verify published packages, written for 4.x or for 5.x, on the newest version."""
    directory = WORK_DIRECTORY / "packages"
    packages_directory = directory / "site-packages"
    packages_directory.mkdir(parents=True, exist_ok=True)
    overrides_path, excludes_path = directory / "overrides.txt", directory / "excludes.txt"
    overrides_path.write_text(f"transformers=={NEWEST_VERIFIED}")  # Some packages pin <5.
    excludes_path.write_text("torch")
    options = "--overrides", overrides_path, "--excludes", excludes_path
    install_packages(
        session, BASE_PYTHON, "--target", packages_directory, *options, *DOWNSTREAM_PACKAGES
    )

    # The packages for 4.x need datasets 3, with either transformers version.
    datasets_directory, v4_directory = directory / "datasets-3", directory / "transformers-4"
    v4_requirements = f"transformers=={LAST_V4}", "tokenizers==0.22.2", "huggingface_hub<1"
    install_packages(
        session, BASE_PYTHON, "--target", datasets_directory, "--no-deps", "datasets<4"
    )
    install_packages(session, BASE_PYTHON, "--target", v4_directory, "--no-deps", *v4_requirements)
    session.env["V5_PYTHONPATH"] = os.pathsep.join(
        map(str, (datasets_directory, packages_directory))
    )
    session.env["V4_PYTHONPATH"] = os.pathsep.join(
        (str(v4_directory), session.env["V5_PYTHONPATH"])
    )
    session.env["PYTHONPATH"] = str(packages_directory)
    session.chdir(ROOT)
    run_pytest(session, BASE_PYTHON, "tests/packages/cases.py")


@nox.session(name="source", allow_parallel=True)
def check_package_sources(session):
    """Run `check --source` on published packages, against the transformers that runs nox."""
    session.chdir(ROOT)
    run_pytest(session, sys.executable, "-s", "tests/cli/check/source/packages.py")


@nox.session(name="oldest_python", requires=["old_base"], allow_parallel=True)
def run_on_oldest_python(session):
    """Run the whole suite on the oldest Python, wrapt and packaging that the shim supports."""
    python = activate_version(session, "4.29.2", "datasets")
    # Remove the newer packaging, which would shadow the oldest one in the base environment.
    shutil.rmtree(Path(session.env["PYTHONPATH"], "packaging"))
    # The activation tests install a transformers version that needs a newer Python.
    run_pytest(session, python, "-m", "", "--ignore=tests/bootstrap/test_activation.py")
