"""The exceptions that `shim.record` and `shim.verify` raise."""

from shim.errors import CommandError


class RecordError(CommandError):
    """A record cannot be read or written. An existing file is unchanged."""


class VerificationError(AssertionError):
    """A `shim.verify` block did not reproduce its record. The message contains the diff."""
