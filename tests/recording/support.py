"""Helpers for the tests of record and verify."""

from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")


def format_counts(agreed=0, differed=0, missing=0, uncomparable=0, ignored=0, new=0, label="Calls"):
    """Return the line of the summary that has these counts."""
    return (
        f"{label}: {agreed} agreed, {differed} differed, {missing} missing, "
        f"{uncomparable} not comparable, {ignored} ignored, {new} new."
    )


def get_location(function, line_offset):
    """Return "file:line" for the line that is `line_offset` lines below the `def` of `function`."""
    code = function.__code__
    return f"{Path(code.co_filename).name}:{code.co_firstlineno + line_offset}"
