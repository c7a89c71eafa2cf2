"""The warning category for problems of the shim itself."""


class ShimWarning(UserWarning):
    """A patch could not be applied, or an environment variable names an unknown patch."""


_emitted_messages: "set[str]" = set()


def warn_once(message: str) -> None:
    """Emit a `ShimWarning`, unless this process has already emitted `message`."""
    import warnings  # Deferred, to keep interpreter start-up fast.

    if message in _emitted_messages:
        return
    _emitted_messages.add(message)
    try:
        warnings.warn(f"transformers-shim: {message}", ShimWarning, stacklevel=2)
    except ShimWarning as warning:  # Under `-W error`, raising would fail the user's program.
        warnings.showwarning(warning, ShimWarning, __file__, 0)
