"""From 4.22.0, a `tokenizer_object` with a custom Python component cannot be wrapped.

The constructor deep-copies that argument by serializing it, which raises for such a component.
This is not fixed upstream. The patch makes the copy itself, sharing only the Python components.
"""

from __future__ import annotations

from shim.core.call import Call
from shim.core.patch import ErrorPattern, Patch, get_issue_url
from shim.core.targets import target_fast_tokenizer
from shim.patches.common.backend import find_custom_components, get_backend, skip_next_deepcopy

from ._copying import copy_backend


def _copy_custom_backend(call: Call) -> Call | None:
    tokenizer_object = call.get("tokenizer_object")
    has_custom_components = find_custom_components(get_backend(tokenizer_object))
    if not has_custom_components or hasattr(tokenizer_object, "__deepcopy__"):
        return None
    return call.replace(tokenizer_object=skip_next_deepcopy(copy_backend(tokenizer_object)))


PATCH = Patch(
    name="custom-components",
    summary="tokenizer_object accepts a tokenizers.Tokenizer with custom Python components",
    targets=target_fast_tokenizer("__init__", _copy_custom_backend),
    reproducer="backend.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(SplitOnDashes()); "
    'PreTrainedTokenizerFast(tokenizer_object=backend).tokenize("a-b")',
    expected=["a", "b"],
    min_version="4.22.0",
    is_regression=True,
    error_patterns=(ErrorPattern("Custom ... cannot be serialized", raised_in=("__init__",)),),
    upstream_issue=get_issue_url(18408),
    uses_backend=True,
    fastokens_limit="it does not apply, because that backend ignores custom components",
)
