"""On every version, a call that logs a one-time warning changes the tokenizer's pickle and hash.

Upstream records each such warning in the `deprecation_warnings` dict, and the collators write to
it too. The patch replaces that attribute with a property. It returns all flags, while the dict in
the tokenizer's `__dict__`, which is the one that gets pickled, holds only the user's flags.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Dict, Mapping, MutableMapping
from weakref import WeakValueDictionary

from shim.core import torch_compile
from shim.core.call import Call
from shim.core.counters import WRONG_RESULT, increment_counter
from shim.core.introspection import is_called_by_transformers
from shim.core.patch import NewAttribute, Patch, get_issue_url
from shim.core.targets import target_tokenizer
from shim.core.weak_map import WeakIdentityMap

if TYPE_CHECKING:
    from shim.patches.common.types import Tokenizer

Flags = Dict[str, object]

_ATTRIBUTE = "deprecation_warnings"


class _MergedFlags(Dict[str, object], MutableMapping[str, object]):
    """A dict of upstream's flags and the user's, which writes the user's to `user_flags` too.

    Both write the same keys and values, so only the caller of `__setitem__` distinguishes them.
    """

    def __init__(self, user_flags: Flags) -> None:
        super().__init__(user_flags)
        self.user_flags = user_flags
        self.merged_user_flags = user_flags.copy()  # The contents that this dict reflects.
        self._upstream_flags: Flags = {}

    def __setitem__(self, key: str, value: object) -> None:
        # Upstream's collators write the previous value back, which does not change its origin.
        if self.user_flags.get(key, self) is value or not is_called_by_transformers():
            self._upstream_flags.pop(key, None)
            self.user_flags[key] = self.merged_user_flags[key] = value
        else:
            self._upstream_flags[key] = value
        dict.__setitem__(self, key, value)

    def __delitem__(self, key: str) -> None:
        dict.__delitem__(self, key)
        for flags in self._upstream_flags, self.user_flags, self.merged_user_flags:
            flags.pop(key, None)

    # Unlike the methods of `dict`, these mutate only through `__setitem__` and `__delitem__`.
    clear = MutableMapping.clear
    pop = MutableMapping.pop
    setdefault = MutableMapping.setdefault
    update = MutableMapping.update

    def popitem(self) -> tuple[str, object]:
        """Remove the last item, as `dict` does. `MutableMapping.popitem` removes the first."""
        key, value = dict(self).popitem()
        del self[key]
        return key, value

    def __ior__(self, flags: Mapping[str, object]) -> _MergedFlags:  # type: ignore[override, misc]
        self.update(flags)
        return self

    def __reduce__(self) -> tuple[type, tuple[Flags]]:
        return dict, (dict(self),)

    def synchronize_user_flags(self) -> None:
        """Apply the changes that were made to `user_flags` through another reference to it."""
        self.merged_user_flags = self.user_flags.copy()
        dict.clear(self)
        dict.update(self, {**self.user_flags, **self._upstream_flags})


_flags_by_tokenizer: WeakIdentityMap[_MergedFlags] = WeakIdentityMap()
# The keys are the ids of the `user_flags` dicts, which shallow copies of a tokenizer share.
_flags_by_dict_id: WeakValueDictionary[int, _MergedFlags] = WeakValueDictionary()
_flags_during_compilation: Flags = {}


def _get_flags(tokenizer: Tokenizer) -> Flags:
    # `torch.compile` would resolve `tokenizer.__dict__[_ATTRIBUTE]` through this property again.
    if torch_compile.is_active():
        return _flags_during_compilation
    user_flags: Flags | None = tokenizer.__dict__.get(_ATTRIBUTE)
    if user_flags is None:
        return {}  # After an `AttributeError`, upstream's `__getattr__` would return the property.
    flags = _flags_by_tokenizer.get(id(tokenizer))
    if flags is None or flags.user_flags is not user_flags:
        if type(user_flags) is not dict:  # A user's own mapping, or another tokenizer's flags.
            return user_flags
        flags = _flags_by_dict_id.setdefault(id(user_flags), _MergedFlags(user_flags))
        _flags_by_tokenizer.put(tokenizer, flags)
    if user_flags != flags.merged_user_flags:
        flags.synchronize_user_flags()
    return flags


def _set_flags(tokenizer: Tokenizer, flags: Flags) -> None:
    tokenizer.__dict__[_ATTRIBUTE] = flags.user_flags if type(flags) is _MergedFlags else flags


def _delete_flags(tokenizer: Tokenizer) -> None:
    del tokenizer.__dict__[_ATTRIBUTE]


def _count_omitted_flags(call: Call) -> None:
    """Count a pickle or a copy in which unpatched transformers would have stored its own flags."""
    flags = _flags_by_tokenizer.get(id(call.args[0]))
    if flags is not None and flags != flags.user_flags:
        increment_counter(PATCH.name, WRONG_RESULT)


def _discard_upstream_flags(is_enabled: bool) -> None:
    _flags_by_tokenizer.reset()
    _flags_by_dict_id.clear()


PATCH = Patch(
    name="warning-flags",
    summary="a one-time warning does not change the tokenizer's pickle or its datasets hash",
    targets=(
        target_tokenizer(_ATTRIBUTE, NewAttribute(property(_get_flags, _set_flags, _delete_flags))),
        target_tokenizer("__reduce_ex__", _count_omitted_flags),
    ),
    reproducer="tokenizer.model_max_length = 4; before = pickle.dumps(tokenizer); "
    'tokenizer("a b c d e"); pickle.dumps(tokenizer) == before',
    expected=True,
    unpatched_outcome=WRONG_RESULT,
    changed_results="The `datasets` cache missed after a call that logged a warning, or after "
    "collating. A deep copy or a pickle of a tokenizer, such as a spawned worker's, now logs the "
    "one-time warnings again.",
    upstream_issue=get_issue_url(14931),
    on_toggle=_discard_upstream_flags,
)
