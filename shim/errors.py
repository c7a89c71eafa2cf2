"""The error that the command line reports in one line."""


class CommandError(Exception):
    """A command failed without changing any file. The message names the cause."""
