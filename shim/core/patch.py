"""The declaration of a patch, which the engine, the commands, the tests and the docs all read."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Union

from .call import Hook, Predicate
from .counters import RAISES

# Earlier versions of transformers get only the patches that declare a lower `min_version`.
MIN_SUPPORTED_VERSION = "4.21.0"


class NewAttribute(NamedTuple):
    """A value or descriptor to set on a class or module that lacks the attribute."""

    value: object


class NewMethod(NamedTuple):
    """A method to add to a class that lacks it.

    It is a fallback: a definition anywhere in an instance's MRO takes precedence, even that of a
    mixin which follows the patched class. Other patches and the recorder can hook it.
    """

    function: Callable[..., object]
    # Receives the instance. If it returns False, reading the method raises `AttributeError`.
    is_available: Callable[[Any], bool] | None = None
    is_counted: bool = True  # Whether every call counts as a call that the patch acted on.
    is_static: bool = False


class NewOverride(NamedTuple):
    """An override of an inherited method that is called too often to pay for a chain of hooks."""

    create_method: Callable[[type], object]  # Receives the patched class, for use with `super`.


class NewImplementation(NamedTuple):
    """A faster function or property getter, for one that is too short to pay for a chain of hooks.

    No hook can share its target. It is not installed above another library's wrapper.
    """

    # Receives upstream's function, for the calls that it does not handle, and the target's module.
    create_function: Callable[[Any, Any], Callable[..., object]]


Action = Union[Hook, NewAttribute, NewMethod, NewOverride, NewImplementation]


class Target(NamedTuple):
    """An attribute to patch. In `module` and in a class name, `*` matches any characters."""

    module: str  # The module that defines the attribute.
    path: str  # "function" or "Class.method". For a property, the setter is wrapped.
    hook: Action
    # The engine checks this parameter name, and skips the hooks if the argument is None.
    first_parameter: str | None = None
    # The transformers versions that have this target, if fewer than those of the patch.
    min_version: str | None = None
    max_version_exclusive: str | None = None
    # A cheap test for calls that `hook` would pass on unchanged. A false negative is harmless.
    skip_if: Predicate | None = None
    # Whether to also hook a wrapper that another library has set on an upstream subclass. One that
    # was created before `import shim` calls the unpatched method. `hook` may run twice for a call.
    includes_subclass_wrappers: bool = False


class ErrorPattern(NamedTuple):
    """An error that the bug causes, for `explain` and for the docs."""

    message: str  # `...` matches any text.
    # For a message that other bugs share: the functions that raise it for this bug.
    raised_in: tuple[str, ...] = ()
    only_if: str = ""  # The condition under which the patch fixes the error, if there is one.
    exclude_regex: str = ""  # Matches errors that have this message and another cause.


class Patch(NamedTuple):
    """One bug fix or one fast path."""

    name: str
    summary: str  # The behaviour with the patch, as a lower-case clause.
    targets: tuple[Target, ...]
    # One line of Python that shows the bug offline. `shim.cli.check.samples` defines its names.
    reproducer: str
    expected: object  # The correct value of the reproducer's last expression.
    min_version: str = MIN_SUPPORTED_VERSION
    fixed_in: str | None = None
    is_regression: bool = False  # Whether versions before `min_version` are free of the bug.
    unpatched_outcome: str = RAISES  # What unpatched transformers does with the affected calls.
    error_patterns: tuple[ErrorPattern, ...] = ()
    changed_results: str | None = None  # The results that were silently wrong, and the new ones.
    upstream_issue: str | None = None  # The URL of a bug report.
    reproducer_before_v3: str | None = None  # For 2.x, which has a different API.
    # The patches that are enabled with this one. Disabling one of them disables this one.
    dependencies: tuple[str, ...] = ()
    # The fixes that a fast path also performs while they are enabled.
    includes: tuple[str, ...] = ()
    # The upstream functions whose work a fast path does, as "module:Class.method".
    reimplements: tuple[str, ...] = ()
    # Whether the patch reads or changes a `tokenizers.Tokenizer`, which tokenizers 1.0 redesigns.
    uses_backend: bool = False
    # What the patch cannot do for a tokenizer whose backend is that of fastokens, as a clause.
    fastokens_limit: str = ""
    # For a patch that acts during loading: receives a tokenizer that was created before
    # `import shim`, and returns whether the patch could have changed it.
    needs_reload: Callable[[Any], bool] | None = None
    on_toggle: Callable[[bool], None] | None = None  # Receives the new state: True for enabled.
    group: str = ""  # The patch's directory. `shim.patches` sets it.

    @property
    def is_fast_path(self) -> bool:
        return self.group == "speed"


def get_issue_url(number: int, repository: str = "transformers") -> str:
    return f"https://github.com/huggingface/{repository}/issues/{number}"
