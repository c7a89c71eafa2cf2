"""Counter files keep every count, in order of creation."""

import time

import pytest

from shim.report import counter_store
from shim.report.summary import build_summary, format_summary

WINDOWS_CLOCK_RESOLUTION_NS = 15_625_000


def read_coarse_clock():
    return time.time_ns() // WINDOWS_CLOCK_RESOLUTION_NS * WINDOWS_CLOCK_RESOLUTION_NS


@pytest.mark.parametrize("read_clock", [read_coarse_clock, lambda: 0], ids=["coarse", "frozen"])
def test_counters_with_the_same_timestamp_are_all_reported(read_clock, monkeypatch, tmp_path):
    monkeypatch.setattr(counter_store, "time_ns", read_clock)
    stores = [counter_store.CounterStore(str(tmp_path)) for _ in range(2)]
    names = [f"patch-{index:02}" for index in range(12, 0, -1)]
    for index, name in enumerate(names):
        stores[index % 2].create_counter(name, "raised")[0] += 1

    records = counter_store.read_counters(str(tmp_path))
    assert [record.patch_name for record in records] == names
    report = format_summary(build_summary(records, has_job_failed=False))
    assert report.endswith(f"This job needs: SHIM_ONLY={','.join(sorted(names))}")


def test_partially_written_file_is_skipped(tmp_path):
    counter_store.CounterStore(str(tmp_path)).create_counter("empty-batch", "raised")[0] += 2
    (tmp_path / "1-000000").write_bytes(b"")
    (tmp_path / "2-000000").write_bytes(b"\1" * 8 + b'["empty')
    (record,) = counter_store.read_counters(str(tmp_path))
    assert (record.patch_name, record.call_count) == ("empty-batch", 2)
