"""Measures the peak resident memory that collating one large batch adds. It requires Linux."""

import ctypes
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support import load_tokenizer

from .inputs import make_collator_cases
from .timing import CONFIGURATIONS, is_row_selected, print_columns


def read_status_megabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1000


def measure_peak_megabytes(configuration, collator_name):
    case = make_collator_cases(load_tokenizer("bert"))[collator_name]
    features = case.make_features(2048, 512)
    with configuration():
        for _ in range(2):  # The first calls import modules and fill caches.
            case.collator(features[:64])
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # This resets `VmHWM` to the current size.
        initial_megabytes = read_status_megabytes("VmRSS")
        case.collator(features)
        return read_status_megabytes("VmHWM") - initial_megabytes


def measure_in_new_process(configuration, collator_name):
    """Use a new process, because memory that an earlier call freed would hide the peak."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(measure_peak_megabytes, configuration, collator_name).result()


def run_benchmarks():
    for name in make_collator_cases(load_tokenizer("bert")):
        label = f"peak MB, {name} collator, 2048 x 512"
        if is_row_selected(label):
            peaks = [
                measure_in_new_process(configuration, name) for configuration in CONFIGURATIONS
            ]
            print_columns(label, *(f"{peak:.1f}" for peak in peaks))
