"""From 5.0, a subclass of `PreTrainedTokenizerFast` that was written for 4.x gets a wrong backend.

5.x passes its constructor a bare vocabulary instead of `tokenizer_file`, ignores
`slow_tokenizer_class` and `SLOW_TO_FAST_CONVERTERS`, and renames or drops other arguments. The
tokenizer loads, and returns other token ids. This is not fixed upstream. With the patch, the base
class builds and saves such a subclass as 4.57.6 does.

- `loading` gives the subclass's constructor the arguments of 4.x.
- `constructor` translates the arguments that the subclass passes to the base class.
- `conversion` builds a backend from a slow tokenizer, and repairs upstream's converters.
- `saving` writes the files and the config entries that the subclass needs to load again.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.counters import WRONG_RESULT
from shim.core.patch import ErrorPattern, Patch
from shim.patches.releases._legacy_subclass import is_v4_subclass

from . import constructor, conversion, loading, saving

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer


def _needs_reload(tokenizer: Tokenizer) -> bool:
    return is_v4_subclass(type(tokenizer))


PATCH = Patch(
    name="old-subclasses",
    summary="a fast tokenizer subclass that was written for 4.x builds its backend from "
    "tokenizer.json or from its slow_tokenizer_class, as on 4.x",
    targets=(*loading.TARGETS, *constructor.TARGETS, *conversion.TARGETS, *saving.TARGETS),
    reproducer="construct = lambda self, vocab_file=None, tokenizer_file=None, **kwargs: "
    "PreTrainedTokenizerFast.__init__(self, tokenizer_file=tokenizer_file, **kwargs); "
    'attributes = {"__module__": "example", "__init__": construct}; '
    'subclass = type("Subclass", (PreTrainedTokenizerFast,), attributes); '
    "tokenizer.save_pretrained(directory); "
    'subclass.from_pretrained(directory).tokenize("A B")',
    expected=["a", "b"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern(
            "convert_slow_tokenizer.py...AttributeError: 'list' object has no attribute '__name__'"
        ),
        ErrorPattern("SentencePieceExtractor' object has no attribute 'sp'"),
    ),
    changed_results="Remote code such as InternLM2's got a backend with no normalizer, "
    "pre-tokenizer or decoder, or lost its special tokens. It returns the ids and the text of "
    "4.57.6.",
    uses_backend=True,
    needs_reload=_needs_reload,
)
