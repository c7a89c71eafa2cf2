"""From 5.0, a model's tokenizer class takes only the vocabulary from `tokenizer.json`.

It builds the normalizer, the pre-tokenizer, the decoder and often the post-processor from its own
defaults, so a model whose file differs from them gets token ids that it was not trained on.
Upstream fixes this for one model at a time.

The patch lets upstream's constructor run, and then replaces the components that differ from the
file. A subclass's constructor continues after that, as on 4.x.

- `hooks` follows a load from `_from_pretrained` to the constructor.
- `backend_model` restores the model, and `pipeline` restores the other components.
- `overrides` applies the settings with which 4.x overrides the file.
- `comparison` preserves the effect that the caller's arguments have on unpatched 5.x.
- `vocabulary_files` handles directories without `tokenizer.json`.
- `subclasses` adapts the arguments of a constructor that was written for 4.x.
- `slow_tokenizers` handles the classes that have no backend.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import HookWrapper
from shim.core.counters import WRONG_RESULT
from shim.core.patch import Patch, Target, get_issue_url
from shim.core.targets import FAST_MODULE_V5, target_constructors, target_models, target_tokenizer
from shim.patches.releases._file_format import FILE_FORMAT_TARGET
from shim.patches.releases._load_context import FROM_PRETRAINED_TARGET, is_loaded_from_files

from . import hooks, slow_tokenizers
from .pending_load import PATCH_NAME

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer


def _needs_reload(tokenizer: Tokenizer) -> bool:
    return hasattr(type(tokenizer), "backend_tokenizer") and is_loaded_from_files(tokenizer)


PATCH = Patch(
    name=PATCH_NAME,
    summary="a tokenizer returns the token ids that its files define, as on 4.x",
    targets=(
        FROM_PRETRAINED_TARGET,
        FILE_FORMAT_TARGET,
        target_tokenizer("_from_pretrained", hooks.intercept_load, "resolved_vocab_files"),
        Target(
            FAST_MODULE_V5, "TokenizersBackend.convert_to_native_format", hooks.intercept_conversion
        ),
        *target_constructors(hooks.intercept_constructor),
        target_tokenizer("_save_pretrained", slow_tokenizers.intercept_save),
        *target_models(
            ("bertweet",),
            "save_vocabulary",
            lambda call: HookWrapper(slow_tokenizers.save_merges_with_counts),
        ),
    ),
    reproducer='saved = Tokenizer(models.BPE({"1": 0, "11": 1}, [("1", "1")])); '
    "saved.pre_tokenizer = pre_tokenizers.Digits(individual_digits=True); "
    'saved.save(f"{directory}/tokenizer.json"); '
    'GPT2TokenizerFast.from_pretrained(directory).tokenize("11")',
    expected=["1", "1"],
    min_version="5.0.0",
    is_regression=True,
    unpatched_outcome=WRONG_RESULT,
    changed_results="SmolLM2, Llama 2, DeepSeek, subclasses written for 4.x and others returned "
    "token ids that the model was not trained on, and `save_pretrained` wrote the wrong components "
    "to disk. They return the ids of 4.57.6, or those of the 5.x tokenizer that saved the files.",
    upstream_issue=get_issue_url(45812),
    uses_backend=True,
    needs_reload=_needs_reload,
)
