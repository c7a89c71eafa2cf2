"""The types that `status()` returns, and what it reports about the backend of fastokens."""

from __future__ import annotations

import enum
from typing import NamedTuple, Tuple

from shim.core import libraries
from shim.core.patch import Patch


class State(str, enum.Enum):
    APPLIED = "applied"
    WAITING = "waiting"
    NOT_NEEDED = "not needed"
    SWITCHED_OFF = "switched off"
    FAILED = "failed"

    def __str__(self) -> str:
        return self.value


class _PatchStatusFields(NamedTuple):
    name: str
    state: State
    detail: str  # The reason for the state. For an applied patch: empty, an action or a limit.
    summary: str


class PatchStatus(_PatchStatusFields):
    """Unpacks as four fields. `calls` is the number of calls that it acted on in this process."""

    calls = 0


class Status(Tuple[PatchStatus, ...]):
    """One `PatchStatus` for each patch. It prints as a table."""

    def __repr__(self) -> str:
        rows = [("patch", "state", "detail")]
        for patch in self:
            call_count = f" (calls acted on: {patch.calls:,})" if patch.calls else ""
            description = (patch.detail or patch.summary) + call_count
            rows.append((patch.name, patch.state.value, description))
        name_width, state_width = (max(len(row[column]) for row in rows) for column in (0, 1))
        return "\n".join(
            f"{name:{name_width}}  {state:{state_width}}  {detail}" for name, state, detail in rows
        )


def describe_fastokens_limit(patch: Patch) -> str:
    """Return what `patch` cannot do on the backend of fastokens, once the program has imported it.

    The backends outlive `unpatch_transformers()`, and unpickling creates one without any patching.
    """
    if libraries.fastokens_version is None:
        return ""
    if patch.fastokens_limit:
        return f"with a fastokens backend, {patch.fastokens_limit}"
    if patch.uses_backend and not libraries.fastokens_classes:
        return (
            f"unsupported on the backend of fastokens {libraries.fastokens_version}: the shim "
            f"supports {libraries.VERIFIED_FASTOKENS_VERSIONS}"
        )
    return ""
