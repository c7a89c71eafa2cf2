"""Stores the calls of the recorded run and of the current run in SQLite: there can be millions."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby
from operator import itemgetter
from typing import Iterable, Iterator

from .call_sites import UNKNOWN_SITE, CallSite
from .operations import LOAD, get_operation
from .record_file import Entry, Example

_MAX_RECORDED_EXAMPLE_BYTES = 16_000_000
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    CREATE TABLE calls (run, site_id, input_key, options_key, result_key, count);
    CREATE TABLE unmatched (group_key, run, site_id, input_key, options_key, result_key, count);
    CREATE TABLE examples (
        run, input_key, options_key, result_key, content,
        PRIMARY KEY (run, input_key, options_key, result_key)
    );
"""
_SELECT_CALLS = """
    SELECT input_key, run, site_id, input_key, options_key, result_key, sum(count) FROM calls
    GROUP BY input_key, run, site_id, options_key, result_key ORDER BY input_key
"""
_SELECT_EXAMPLE = """
    SELECT content FROM examples
    WHERE run = ? AND input_key = ? AND options_key = ? AND result_key = ?
"""


class Run(IntEnum):
    RECORDED = 0
    CURRENT = 1


@dataclass
class LoggedCall:
    """The calls of one run that have the same call site, arguments and result."""

    run: int
    site: CallSite
    input_key: str  # A digest of the operation and its inputs.
    options_key: str  # A digest of the other arguments and of the tokenizer's name.
    result_key: str
    count: int  # The matcher subtracts the calls that it has matched.

    def get_keys(self) -> tuple[str, str, str]:
        return self.input_key, self.options_key, self.result_key


class CallDatabase:
    def __init__(self, path: str) -> None:
        self._connection = sqlite3.connect(path, check_same_thread=False)
        self._connection.executescript(_SCHEMA)
        self._sites: dict[Run, dict[str, CallSite]] = {run: {} for run in Run}
        # For each run: the number of calls that cannot be compared, by site id and reason.
        self._uncomparable: dict[Run, Counter[tuple[str, str]]] = {run: Counter() for run in Run}
        self.transformers_versions: set[str] = set()

    def close(self) -> None:
        self._connection.close()

    def add_entries(self, run: Run, entries: Iterable[Entry]) -> None:
        # The current run keeps an example for each one in the record, and as many of its own.
        available_bytes = _MAX_RECORDED_EXAMPLE_BYTES * (2 if run == Run.CURRENT else 1)
        execute = self._connection.execute
        for kind, *fields in entries:
            if kind == "call":
                execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", (run, *fields))
            elif kind == "site":
                site = CallSite(*fields)
                self._sites[run][site.site_id] = site
            elif kind == "uncomparable":
                site_id, reason, count = fields
                self._uncomparable[run][site_id, reason] += count
            elif kind == "version":
                self.transformers_versions.update(fields)
            elif kind == "example" and available_bytes > 0:
                content = json.dumps(fields.pop())
                row = (run, *fields, content)
                cursor = execute("INSERT OR IGNORE INTO examples VALUES (?, ?, ?, ?, ?)", row)
                available_bytes -= cursor.rowcount * len(content)

    def export_entries(self) -> Iterator[Entry]:
        """Yield the entries of the current run, with identical calls merged into one entry."""
        for site in self._sites[Run.CURRENT].values():
            yield ["site", *site]
        for (site_id, reason), count in self._uncomparable[Run.CURRENT].items():
            yield ["uncomparable", site_id, reason, count]
        for _, _, *fields in self._connection.execute(_SELECT_CALLS):
            yield ["call", *fields]
        for _, *keys, content in self._connection.execute("SELECT * FROM examples"):
            yield ["example", *keys, json.loads(content)]

    def count_current_calls(self) -> int:
        """Count the comparable calls of the current run. Loading a tokenizer is not a call."""
        query = "SELECT site_id, sum(count) FROM calls WHERE run = ? GROUP BY site_id"
        rows = self._connection.execute(query, (Run.CURRENT,))
        return sum(
            count for site_id, count in rows if self._get_site(Run.CURRENT, site_id).name != LOAD
        )

    def get_uncomparable_calls(self, run: Run) -> list[tuple[CallSite, str, int]]:
        """Return the call site, the reason and the number of calls that cannot be compared."""
        return [
            (self._get_site(run, site_id), reason, count)
            for (site_id, reason), count in self._uncomparable[run].items()
        ]

    def get_example_input_keys(self) -> tuple[str, ...]:
        rows = self._connection.execute("SELECT DISTINCT input_key FROM examples")
        return tuple(input_key for (input_key,) in rows)

    def get_example(self, call: LoggedCall) -> Example | None:
        row = self._connection.execute(_SELECT_EXAMPLE, (call.run, *call.get_keys())).fetchone()
        return Example(**json.loads(row[0])) if row else None

    def group_calls_by_input(self) -> Iterator[list[LoggedCall]]:
        return self._read_groups(_SELECT_CALLS)

    def add_unmatched_call(self, call: LoggedCall) -> None:
        group_key = f"{get_operation(call.site.name).name} {call.result_key}"
        row = (group_key, call.run, call.site.site_id, *call.get_keys(), call.count)
        self._connection.execute("INSERT INTO unmatched VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def group_unmatched_calls_by_result(self) -> Iterator[list[LoggedCall]]:
        return self._read_groups("SELECT * FROM unmatched ORDER BY group_key")

    def _read_groups(self, query: str) -> Iterator[list[LoggedCall]]:
        """Group the rows of `query` by their first column."""
        for _, rows in groupby(self._connection.execute(query), key=itemgetter(0)):
            yield [
                LoggedCall(run, self._get_site(run, site_id), *fields)
                for _, run, site_id, *fields in rows
            ]

    def _get_site(self, run: Run, site_id: str) -> CallSite:
        return self._sites[run].get(site_id, UNKNOWN_SITE)
