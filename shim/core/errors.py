"""The errors that a hook raises deliberately, because the caller's input is invalid.

On an unverified transformers version, the engine treats any other error from a hook as a possible
incompatibility, and repeats the call without that hook. These errors always reach the caller.
"""


class CallerError(Exception):
    """The base class of the deliberate errors."""


class InvalidArgumentError(CallerError, ValueError):
    """An argument, or a file that it names, has a value that cannot give an exact result."""


class ArgumentTypeError(CallerError, TypeError):
    """An argument has a type that the function does not accept."""
