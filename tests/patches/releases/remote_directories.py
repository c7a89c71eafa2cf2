"""The classes of 4.57.6 as remote code. A sample is used unless `FULL_SWEEP=1` is set."""

import os

from .class_directories import build_class_directories
from .reference_version import LAST_V4, run_on_version

IS_FULL_SWEEP = os.environ.get("FULL_SWEEP") == "1"
# These are a subset of `class_directories.SAMPLE_FAMILIES`. An empty tuple selects every family.
FAMILY_NAMES = (
    ()
    if IS_FULL_SWEEP
    else ("bert-cased", "deberta", "llama2-legacy", "nllb", "opt", "t5", "whisper-en")
)


def build_source_directories():
    """Return the parent of the directories that 4.57.6 saves for its own classes."""
    return build_class_directories(has_all_families=IS_FULL_SWEEP)[0]


def build_remote_directories():
    """Return the special tokens and the results of 4.57.6 for each remote-code directory."""
    function_path = "classes.remote_code.build_and_observe_v4_classes"
    arguments = str(build_source_directories()), *FAMILY_NAMES
    output_directory, reference = run_on_version(LAST_V4, function_path, *arguments)
    return {output_directory / "remote" / name: case for name, case in reference.items()}
