"""From 4.5.0 to 4.21, a fast tokenizer mutates the `tokenizer_object` that it is built from.

Calls overwrite that object's truncation and padding, and `add_tokens` extends its vocabulary.
The patch passes a copy to the constructor, which is how upstream fixed the bug in 4.22.0.
"""

from __future__ import annotations

from shim.core.call import Call
from shim.core.counters import WRONG_RESULT
from shim.core.patch import Patch, get_issue_url
from shim.core.targets import target_fast_tokenizer
from shim.patches.common.backend import get_backend

from ._copying import copy_backend


def _copy_tokenizer_object(call: Call) -> Call | None:
    tokenizer_object = call.get("tokenizer_object")
    if get_backend(tokenizer_object) is None:
        return None
    try:
        return call.replace(tokenizer_object=copy_backend(tokenizer_object))
    except Exception:
        # Old versions of tokenizers cannot deserialize some valid backends, which upstream accepts.
        return None


PATCH = Patch(
    name="tokenizer-object",
    summary="a tokenizers.Tokenizer that is passed as tokenizer_object is not mutated",
    targets=target_fast_tokenizer("__init__", _copy_tokenizer_object),
    reproducer='PreTrainedTokenizerFast(tokenizer_object=backend).add_tokens(["new"]); '
    'backend.token_to_id("new")',
    expected=None,
    min_version="4.5.0",
    fixed_in="4.22.0",
    unpatched_outcome=WRONG_RESULT,
    changed_results="The `tokenizer_object` lost its truncation and padding settings, and received "
    "the fast tokenizer's added tokens. It is now copied, so later changes to it do not affect the "
    "fast tokenizer: make them on `backend_tokenizer` instead.",
    upstream_issue=get_issue_url(18406),
    uses_backend=True,
    fastokens_limit="it does not apply: such a tokenizer_object is not copied",
)
