"""The state that the hooks of old-subclasses share during one load."""

from __future__ import annotations

from contextvars import ContextVar

from shim.core.call import Call
from shim.patches.releases._load_context import LoadContext


class SubclassLoad(LoadContext):
    """A call to `_from_pretrained` for a class that has a constructor from 4.x."""

    def __init__(self, call: Call) -> None:
        super().__init__(call.args[0], call.first_argument, call.kwargs, call)
        self.is_constructed_as_v4 = False  # Whether the base class has run as on 4.x.


active_load: ContextVar[SubclassLoad | None] = ContextVar("subclass_load", default=None)


def get_active_load(tokenizer_class: type) -> SubclassLoad | None:
    load = active_load.get()
    return load if load and load.tokenizer_class is tokenizer_class else None
