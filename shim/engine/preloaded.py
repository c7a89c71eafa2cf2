"""Finds what was created before `import shim` and so bypasses patches: tokenizers and wrappers."""

from __future__ import annotations

import gc
import sys
import weakref
from typing import Iterable, Iterator

from shim.core.introspection import is_upstream_class, is_upstream_function
from shim.core.patch import Patch
from shim.core.targets import BASE_MODULE

from .resolver import Owner


class PreloadedTokenizers:
    """For each patch, weak references to the existing tokenizers that it could have changed."""

    def __init__(self, patches: Iterable[Patch] = ()) -> None:
        predicates = {patch.name: patch.needs_reload for patch in patches if patch.needs_reload}
        tokenizers = _find_tokenizers() if predicates else []
        self._references = {
            patch_name: [weakref.ref(tokenizer) for tokenizer in filter(needs_reload, tokenizers)]
            for patch_name, needs_reload in predicates.items()
        }

    def get_reload_message(self, *patch_names: str) -> str:
        """Return the action that the user must take for these patches, or an empty string."""
        references = (ref for name in patch_names for ref in self._references.get(name, ()))
        tokenizers = (reference() for reference in references)
        sources = {
            str(vars(tokenizer).get("name_or_path") or type(tokenizer).__name__)
            for tokenizer in tokenizers
            if tokenizer is not None
        }
        if not sources:
            return ""
        return (
            f"reload the tokenizer {', '.join(sorted(sources))}: it was loaded before "
            "`import shim`, so its ids may be those of unpatched transformers"
        )


def find_subclasses_with_wrapper(owner: Owner, name: str) -> list[type]:
    """Return upstream's subclasses of `owner` on which another library has set the method `name`.

    `fastokens.patch_transformers()` sets `from_pretrained` on two subclasses in this way.
    """
    subclasses = _iterate_subclasses(owner) if isinstance(owner, type) else ()
    methods = {cls: vars(cls)[name] for cls in subclasses if name in vars(cls)}
    return [
        cls
        for cls, method in methods.items()
        if is_upstream_class(cls) and not is_upstream_function(getattr(method, "__func__", method))
    ]


def _find_tokenizers() -> list[object]:
    base_class = getattr(sys.modules.get(BASE_MODULE), "PreTrainedTokenizerBase", None)
    if not isinstance(base_class, type):
        return []
    referrers = gc.get_referrers(*_iterate_subclasses(base_class))  # Instances refer to classes.
    return [referrer for referrer in referrers if issubclass(type(referrer), base_class)]


def _iterate_subclasses(cls: type) -> Iterator[type]:
    subclasses: list[type] = cls.__subclasses__()
    for subclass in subclasses:
        yield subclass
        yield from _iterate_subclasses(subclass)
