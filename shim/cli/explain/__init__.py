"""`explain`: names the patch, the replacement or the usual cause for an error message."""

from __future__ import annotations

import re
import textwrap

from shim.cli.environment import get_program_name, import_transformers
from shim.cli.error_patterns import match_patterns

from .known_errors import KNOWN_ERRORS
from .missing_names import diagnose_missing_names
from .patches import describe_patch, find_patch_matches, is_certain_fix

# A traceback prints the module of an exception class that the shim defines.
_SHIM_ERROR = re.compile(r"(?<![\w.])shim\.[\w.]+Error: ")


def run_explain(text: str) -> int:
    """Print the explanations of the error in `text`. Return 1 if there is none, and otherwise 0."""
    explanations = explain_error(text, import_transformers())
    program = get_program_name()
    no_match_message = (
        f"No patch matches this error. To find removed names, run `{program} check --source PATH`. "
        f"For a wrong result without an error, use `{program} run --record` and `--verify`, "
        f"or `{program} check --tokenizer`."
    )
    print("\n\n".join(explanations) or no_match_message)
    return int(not explanations)


def explain_error(text: str, installed_version: str | None) -> list[str]:
    """Return one paragraph for each explanation of `text`, starting with the applicable patches."""
    if _SHIM_ERROR.search(text):
        return ["The shim was active, and raised this error itself. Its message states the remedy."]
    missing_names = diagnose_missing_names(text, installed_version)
    patch_matches = find_patch_matches(text, missing_names, installed_version)
    paragraphs = [describe_patch(match, installed_version) for match in patch_matches]
    paragraphs += [missing.explanation for missing in missing_names if missing.explanation]
    if not any(map(is_certain_fix, patch_matches)):
        for known_error in KNOWN_ERRORS:
            match = match_patterns(text, known_error.patterns)
            if match and not match.needs_traceback:
                heading = f"Usual cause, which no patch fixes: {known_error.cause}"
                paragraphs.append([heading, *known_error.remedies])
    return [
        "\n".join([heading, *(textwrap.indent(line, "    ") for line in details)])
        for heading, *details in paragraphs
    ]
