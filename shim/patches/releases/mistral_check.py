"""From 4.57.3, each tokenizer with over 100,000 tokens is checked for a regex bug of Mistral's.

The check queries the Hub despite `local_files_only`, and tells users of other models to set
`fix_mistral_regex`, which would corrupt their token ids. Upstream fixed most of this in 5.6.0, and
the rest in 5.23.0. The patch skips the check for other models, and keeps an offline load offline.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from shim.core.call import Call, Kwargs, ReturnValue
from shim.core.counters import WRONG_RESULT
from shim.core.patch import ErrorPattern, Patch, Target, get_issue_url
from shim.core.targets import BASE_MODULE, FAST_MODULE_V5

from ._load_context import FROM_PRETRAINED_TARGET, get_hub_options, read_json

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject

_MISTRAL_MODEL_TYPES = "mistral", "mistral3", "ministral", "pixtral", "voxtral"
# Upstream tests `model_type` in a config whose `transformers_version` is this or earlier.
_LAST_TYPE_CHECKED_VERSION = "4.57.2"


class _UpstreamCheck(NamedTuple):
    """How `_patch_mistral_regex` behaves in a range of versions."""

    local_parameter: str  # The parameter that prevents the Hub query.
    last_reported_version: str  # The last `transformers_version` for which every model is reported.
    ignores_local_files_only: bool


def _intercept_check(check: _UpstreamCheck, call: Call) -> ReturnValue | Call | None:
    name_or_path, options = call.get("pretrained_model_name_or_path"), get_hub_options()
    is_local = call.get(check.local_parameter)
    is_offline = options.get("local_files_only") or call.module.is_offline_mode()
    if name_or_path is None or not (is_local or is_offline):
        return None

    config = _read_cached_config(call, name_or_path, options)
    init_kwargs = call.get("init_kwargs") or {}
    is_requested = call.get("fix_mistral_regex") or init_kwargs.get("fix_mistral_regex")
    is_other_model = config.get("model_type") not in (None, *_MISTRAL_MODEL_TYPES)
    queries_hub = check.ignores_local_files_only and not is_local
    if is_other_model and not is_requested and (queries_hub or _is_reported(config, check)):
        return ReturnValue(call.first_argument)
    if queries_hub:
        local_options = {check.local_parameter: True, "cache_dir": options.get("cache_dir")}
        return call.replace(local_files_only=True, **local_options)
    return None


def _read_cached_config(call: Call, name_or_path: str, options: Kwargs) -> JsonObject:
    options = {**options, "local_files_only": True}
    try:
        return read_json(call.module.cached_file(name_or_path, "config.json", **options)) or {}
    except OSError:  # The model has no config, or it is not in the cache.
        return {}


def _is_reported(config: JsonObject, check: _UpstreamCheck) -> bool:
    """Return whether upstream reports the regex bug for `config`, regardless of `model_type`."""
    from packaging.version import InvalidVersion, Version

    try:
        version = Version(config["transformers_version"])
    except (KeyError, TypeError, InvalidVersion):
        return True
    return Version(_LAST_TYPE_CHECKED_VERSION) < version <= Version(check.last_reported_version)


PATCH = Patch(
    name="mistral-check",
    summary="only Mistral models get the regex warning, and offline loads make no Hub request",
    targets=(
        FROM_PRETRAINED_TARGET,
        Target(
            BASE_MODULE,
            "PreTrainedTokenizerBase._patch_mistral_regex",
            partial(_intercept_check, _UpstreamCheck("_is_local", "4.999", True)),
            max_version_exclusive="5.0.0",
        ),
        Target(
            FAST_MODULE_V5,
            "TokenizersBackend._patch_mistral_regex",
            partial(_intercept_check, _UpstreamCheck("is_local", "4.57.3", True)),
            min_version="5.0.0",
            max_version_exclusive="5.6.0",
        ),
        Target(
            FAST_MODULE_V5,
            "TokenizersBackend._patch_mistral_regex",
            # These versions report another model only if its config has no version.
            partial(
                _intercept_check, _UpstreamCheck("is_local", _LAST_TYPE_CHECKED_VERSION, False)
            ),
            min_version="5.6.0",
        ),
    ),
    reproducer="backend.model = models.WordLevel({str(n): n for n in range(100_001)}, '0'); "
    "PreTrainedTokenizerFast(tokenizer_object=backend).save_pretrained(directory); "
    """Path(directory, "config.json").write_text('{"model_type": "bert"}'); """
    "large = PreTrainedTokenizerFast.from_pretrained(directory); "
    'hasattr(large, "fix_mistral_regex") or hasattr(large.backend_tokenizer, "fix_mistral_regex")',
    expected=False,
    min_version="4.57.3",
    fixed_in="5.23.0",
    unpatched_outcome=WRONG_RESULT,
    error_patterns=(
        ErrorPattern("with an incorrect regex pattern", only_if="the model is not a Mistral model"),
        ErrorPattern("is_base_mistral", only_if="you pass local_files_only=True"),
    ),
    changed_results="A warning told users of XLM-R and other models to set `fix_mistral_regex`. "
    "It is no longer logged.",
    upstream_issue=get_issue_url(42591),
)
