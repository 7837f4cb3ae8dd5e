"""Time loading an ONNX file up to its first result, and measure the peak of memory that it adds.

Each load is in a fresh process that has done its imports, with the file in the system's cache. Frit
loads twice: cold, with an empty disk cache, and then warm. The peak covers all of a file's sizes.

The formats are `published` (published_files.py), those of quantised_files.py, and `exported`
(onnx_race.py).
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import onnx_race
import quantised_files
from onnx_race import Inputs, Model, load_frit, load_ort
from peer_race import set_up
from published_files import FILES, fetch

LOADS: dict[str, Callable[[str], Model]] = {
    "onnxruntime": load_ort,
    "frit, cold": load_frit,
    "frit, warm": load_frit,
}
NAMES_BY_FORMAT = {
    "published": list(FILES),
    **{
        form: [name for name in quantised_files.NAMES if quantised_files.has_format(name, form)]
        for form in quantised_files.FORMATS
    },
    "exported": onnx_race.EXPORTS,
}


def file_and_calls(name: str, form: str, folder: Path) -> tuple[str, list[Inputs]]:
    if form == "published":
        file = FILES[name]
        return str(fetch(file, folder)), [file.feed(*sizes) for sizes in file.sizes]
    if form == "exported":
        return onnx_race.file_of(name, folder), onnx_race.calls_of(name)
    return str(quantised_files.file_of(name, form, folder)), [quantised_files.example(name)]


def resident_mebibytes(measure: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{measure}:")[2].split()[0]) / 1024


def first_result(
    load: Callable[[str], Model], path: str, calls: list[Inputs], cache: str
) -> tuple[float, float]:
    """The seconds to the first result, and the peak of memory that all the calls add."""
    os.environ["FRIT_CACHE_DIR"] = cache
    os.environ.pop("FRIT_CACHE_MEGABYTES", None)
    before = resident_mebibytes("VmRSS")
    start = time.perf_counter()
    model = load(path)
    model(calls[0])
    seconds = time.perf_counter() - start
    for inputs in calls[1:]:
        model(inputs)
    return seconds, resident_mebibytes("VmHWM") - before


def measure_loads(path: str, calls: list[Inputs], rounds: int) -> Any:
    """The medians of `first_result`, for each of LOADS."""
    Path(path).read_bytes()  # Otherwise, the first engine could wait for the disk.
    samples = []
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["numpy", "onnxruntime", "torch", "frit"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as cache:
                samples.append(
                    [
                        pool.submit(first_result, load, path, calls, cache).result()
                        for load in LOADS.values()
                    ]
                )
    return np.median(samples, axis=0)


def leave_out_exports(parser: argparse.ArgumentParser) -> None:
    """GPT-2's exports take a gigabyte, so they are made only on request."""
    parser.set_defaults(formats=",".join(["published", *quantised_files.FORMATS]))


def main() -> int:
    names = dict.fromkeys(name for each in NAMES_BY_FORMAT.values() for name in each)
    args = set_up(__doc__, names, NAMES_BY_FORMAT, leave_out_exports)
    files = [
        (name, form)
        for form in args.formats
        for name in args.names
        if name in NAMES_BY_FORMAT[form]
    ]
    if not files:
        raise SystemExit("none of these models has any of these formats; see --formats")
    print(f"{'first result, peak':31}{''.join(f'{engine:>22}' for engine in LOADS)}")
    for name, form in files:
        medians = measure_loads(*file_and_calls(name, form, args.folder), args.rounds)
        cells = "".join(f"{seconds * 1e3:9.0f} ms{memory:6.0f} MiB" for seconds, memory in medians)
        print(f"{name:21}{form:10}{cells}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
