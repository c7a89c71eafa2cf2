"""The result of looking up one usage in the installed transformers."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Outcome(enum.Enum):
    PRESENT = enum.auto()
    MISSING = enum.auto()
    UNDECIDED = enum.auto()  # `**kwargs` or `__getattr__` may accept any name.
    UNAVAILABLE = enum.auto()  # The lookup needs a package that is not installed.
    SKIPPED = enum.auto()  # The owner of the attribute, or the callee, cannot be inspected.


class Result(NamedTuple):
    outcome: Outcome
    message: str = ""  # If the name is missing, the message of the error that Python raises.
    error_type: type[Exception] = Exception
    replacement: str | None = None


PRESENT = Result(Outcome.PRESENT)
SKIPPED = Result(Outcome.SKIPPED)


class LookupFailure(Exception):
    """A symbol has no value. `result` says why."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.message)
        self.result = result
