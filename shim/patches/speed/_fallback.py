"""The errors after which a fast path passes its call to the wrapped function unchanged."""


class UnsupportedInputError(Exception):
    """The fast path cannot guarantee upstream's result for this input."""


# Inspecting malformed input can raise any of these. Upstream then produces the result or the error.
FALLBACK_ERRORS = (
    UnsupportedInputError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
    Warning,  # A warnings filter can turn a warning into an exception.
)
