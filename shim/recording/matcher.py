"""Pairs each recorded call with a call of the current run.

Two calls can be paired if they have the same operation and inputs. The options are not required to
be equal, because a migration changes them in order to keep the result.
"""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Callable, Hashable, Iterator, NamedTuple

from .database import CallDatabase, LoggedCall, Run
from .operations import LOAD
from .serializer import ERROR_RESULT_KEY


class Match(NamedTuple):
    """`count` pairs of calls. Either side is None for calls that only the other run made."""

    recorded: LoggedCall | None
    current: LoggedCall | None
    call_count: int


# Among calls with the same inputs, each key is applied to those that the earlier keys left
# unpaired. The line comes before the options so that an unedited line is always compared with
# itself, even if another line now returns its recorded result.
_TIE_BREAKERS: tuple[Callable[[LoggedCall], Hashable], ...] = (
    lambda call: (call.site.line_key, call.options_key),
    lambda call: call.site.line_key,
    lambda call: call.options_key,
    lambda call: None,
)


def match_calls(database: CallDatabase) -> Iterator[Match]:
    for calls in database.group_calls_by_input():
        match_group = _match_loads if calls[0].site.name == LOAD else _match_calls_with_same_input
        yield from match_group(calls)
        for call in calls:
            if call.count:
                database.add_unmatched_call(call)

    # A migration can also pass the same data in another form, such as a list of pairs as two lists.
    # Such calls are paired only if their results are identical, and two errors do not qualify.
    for calls in database.group_unmatched_calls_by_result():
        if calls[0].result_key != ERROR_RESULT_KEY:
            yield from _pair_calls(calls, lambda call: None)
        for call in calls:
            if call.count:
                recorded, current = (call, None) if call.run == Run.RECORDED else (None, call)
                yield Match(recorded, current, call.count)


def _match_calls_with_same_input(calls: list[LoggedCall]) -> Iterator[Match]:
    for get_key in _TIE_BREAKERS:
        # One line can serve several tokenizers in any order, so equal results are paired first.
        yield from _pair_calls(calls, get_key, requires_same_result=True)
        if not any(call.count for call in calls):
            return
        yield from _pair_calls(calls, get_key)

    # An additional call with recorded arguments is not new. It differs unless its result was
    # recorded too.
    recorded_calls = [call for call in calls if call.run == Run.RECORDED]
    recorded_results = {call.result_key for call in recorded_calls}
    recorded_by_options = {call.options_key: call for call in recorded_calls}
    for call in calls:
        recorded = recorded_by_options.get(call.options_key)
        if call.count and recorded and call.result_key not in recorded_results:
            yield Match(recorded, call, call.count)
            call.count = 0


def _match_loads(loads: list[LoggedCall]) -> Iterator[Match]:
    """Match loads regardless of their number, which depends on workers and library internals."""
    for load in loads:
        load.count = 1
    yield from _match_calls_with_same_input(loads)
    current_by_result = {load.result_key: load for load in loads if load.run == Run.CURRENT}
    for load in loads:
        if load.count and load.run == Run.RECORDED and load.result_key in current_by_result:
            yield Match(load, current_by_result[load.result_key], load.count)
            load.count = 0


def _pair_calls(
    calls: list[LoggedCall],
    get_key: Callable[[LoggedCall], Hashable],
    requires_same_result: bool = False,
) -> Iterator[Match]:
    """Pair recorded and current calls whose keys are equal, and subtract them from the counts."""
    recorded_calls = []
    current_calls: defaultdict[Hashable, deque[LoggedCall]] = defaultdict(deque)
    for call in calls:
        key = get_key(call), call.result_key if requires_same_result else None
        if call.run == Run.RECORDED:
            recorded_calls.append((key, call))
        elif call.count:
            current_calls[key].append(call)

    for key, recorded in recorded_calls:
        candidates = current_calls[key]
        while recorded.count and candidates:
            current = candidates[0]
            call_count = min(recorded.count, current.count)
            recorded.count -= call_count
            current.count -= call_count
            if not current.count:
                candidates.popleft()
            yield Match(recorded, current, call_count)
