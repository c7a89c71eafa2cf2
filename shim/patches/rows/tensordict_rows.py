"""`pad` raises on a list of TensorDicts, from 4.55.0 until upstream's fix in 5.0.0.

Those versions iterate over the first feature to get its keys, but a TensorDict iterates over its
batch dimension. The patch converts the features to dicts.
"""

from __future__ import annotations

from shim.core.call import Args, Call, Kwargs
from shim.core.patch import ErrorPattern, Patch, get_issue_url
from shim.core.targets import add_predicate, target_pad
from shim.patches.common.features import SEQUENCE_TYPES
from shim.patches.common.tensordicts import convert_tensordict, is_tensordict


def _has_dict_features(features: object, args: Args, kwargs: Kwargs) -> bool:
    return type(features[0] if type(features) is list and features else features) is dict


def _convert_features(call: Call) -> Call | None:
    features = call.first_argument
    if type(features) not in SEQUENCE_TYPES or not features or not is_tensordict(features[0]):
        return None
    return call.with_first_argument(list(map(convert_tensordict, features)))


PATCH = Patch(
    name="tensordict-rows",
    summary="pad, and the collators that call it, accept lists of TensorDicts",
    targets=add_predicate(_has_dict_features, *target_pad(_convert_features)),
    reproducer="rows = [TensorDict(input_ids=[9, 8]), TensorDict(input_ids=[7])]; "
    'tokenizer.pad(rows)["input_ids"]',
    expected=[[9, 8], [7, 0]],
    min_version="4.55.0",
    fixed_in="5.0.0",
    is_regression=True,
    error_patterns=(
        ErrorPattern("TypeError: iteration over a 0-d tensordict"),
        ErrorPattern("RuntimeError: generator raised StopIteration", ("pad",)),
    ),
    upstream_issue=get_issue_url(42370),
)
