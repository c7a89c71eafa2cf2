"""From 5.0, a call to a fast tokenizer skips the encoding methods that a 4.x subclass overrides.

On 4.x, `__call__` passes through `_call_one`, then `encode_plus` or `batch_encode_plus`, then
`_encode_plus` for a single text, and always ends in `_batch_encode_plus`. On 5.x it calls only
`_encode_plus`, which also receives batches. This is not fixed upstream. With the patch, a subclass
that was written for 4.x gets the calls of 4.57.6, and its `super()` calls resolve.

- `detection` selects the classes.
- `methods` has the methods of the 4.x base class, and `hooks` directs the calls of 5.x to them.
"""

from __future__ import annotations

from shim.core.counters import WRONG_RESULT
from shim.core.patch import Action, ErrorPattern, NewAttribute, NewMethod, Patch, Target
from shim.core.targets import BASE_MODULE, FAST_MODULE_V5, add_predicate, target_tokenizer
from shim.patches.releases._legacy_subclass import MODE_METHODS

from . import hooks, methods
from .detection import has_no_v4_overrides, is_subclass_instance

_ADDED_ATTRIBUTES: dict[str, Action] = {
    "_call_one": NewMethod(methods.encode_texts, is_available=is_subclass_instance),
    "_batch_encode_plus": NewMethod(
        methods.encode_resolved_batch, is_available=is_subclass_instance
    ),
    **{name: NewAttribute(methods.ModeSwitch(name)) for name in MODE_METHODS},
}
# Unlike a class name, a pattern also matches a method that `removed-methods` adds.
_BASE_CLASS_PATTERN = "PreTrainedTokenizerBase*"

PATCH = Patch(
    name="old-overrides",
    summary="a fast tokenizer calls the encode_plus, _batch_encode_plus and related overrides of "
    "a subclass that was written for 4.x",
    targets=(
        *add_predicate(
            has_no_v4_overrides,
            target_tokenizer("__call__", hooks.route_call),
            target_tokenizer("encode", hooks.route_encode),
            Target(BASE_MODULE, f"{_BASE_CLASS_PATTERN}.encode_plus", hooks.route_encode_plus),
            Target(BASE_MODULE, f"{_BASE_CLASS_PATTERN}.batch_encode_plus", hooks.route_batch),
            Target(FAST_MODULE_V5, "TokenizersBackend.tokenize", hooks.route_tokenize),
            Target(FAST_MODULE_V5, "TokenizersBackend._encode_plus", hooks.route_single_text),
        ),
        *(
            Target(FAST_MODULE_V5, f"TokenizersBackend.{name}", attribute)
            for name, attribute in _ADDED_ATTRIBUTES.items()
        ),
    ),
    dependencies=("removed-methods",),
    reproducer="encode_b = lambda self, texts, **kwargs: "
    'PreTrainedTokenizerFast._batch_encode_plus(self, ["b"], **kwargs); '
    'attributes = {"__module__": "example", "_batch_encode_plus": encode_b}; '
    'subclass = type("Subclass", (PreTrainedTokenizerFast,), attributes); '
    'subclass(tokenizer_object=tokenizer.backend_tokenizer).tokenize("a")',
    expected=["b"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=tuple(ErrorPattern(f"has no attribute {name}") for name in _ADDED_ATTRIBUTES),
    changed_results="`tokenizer(text)`, `encode` and `tokenize` ignored the overrides, or passed a "
    "whole batch to `_encode_plus`. They return the ids of 4.57.6.",
)
