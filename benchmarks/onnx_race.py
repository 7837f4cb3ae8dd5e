"""Race onnxruntime on ONNX files with dynamic sizes: runs, loading and peak memory.

Each model is compiled once and checked against onnxruntime at each size. Loads are timed in fresh
processes that have done their imports, with the file in the system's cache.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import frit
from models import HiddenStates
from race import THREADS, time_block
from workloads import make

Inputs = dict[str, np.ndarray[Any, Any]]
Model = Callable[[Inputs], Any]

TEXT_SIZES = [(1, 16), (1, 128), (4, 64)]
IMAGE_BATCHES = [1, 4]
EXPORTED = {"gpt2": ("models", "gpt2_prefill"), "resnet18": ("vision", "resnet18")}
NAMES = ["minilm", *(f"{kind}_{by}" for kind in EXPORTED for by in ("torchscript", "dynamo"))]


class ByName(torch.nn.Module):
    """Takes the inputs of a transformers model by position, and gives its last hidden state."""

    def __init__(self, model: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True))).last_hidden_state


def export(model: torch.nn.Module, example: Inputs, path: Path, dynamo: bool) -> None:
    """The batch is dynamic, and so is the length of a text."""
    names = list(example)
    axes = {0: "batch", 1: "length"} if "input_ids" in example else {0: "batch"}
    options: dict[str, Any] = (
        {"dynamic_shapes": (tuple(axes for _ in names),), "verbose": False}
        if dynamo
        else {"dynamic_axes": dict.fromkeys(names, axes), "opset_version": 17}
    )
    inputs = tuple(map(torch.from_numpy, example.values()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wrapped = ByName(model, names).eval()
        torch.onnx.export(wrapped, inputs, path, input_names=names, dynamo=dynamo, **options)


def calls_of(name: str) -> list[Inputs]:
    random = np.random.default_rng(0)
    if name.startswith("resnet"):
        shapes = [(batch, 3, 224, 224) for batch in IMAGE_BATCHES]
        return [{"pixel_values": random.standard_normal(shape, np.float32)} for shape in shapes]
    calls: list[Inputs] = []
    for size in TEXT_SIZES:
        ids = random.integers(30000, size=size)
        calls.append({"input_ids": ids, "attention_mask": np.ones_like(ids)})
        if name == "minilm":
            calls[-1]["token_type_ids"] = np.zeros_like(ids)
    return calls


def file_of(name: str, folder: Path) -> str:
    """Downloads or exports the model, unless `folder` has it already."""
    if name == "minilm":
        from huggingface_hub import hf_hub_download

        return str(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    path = folder / f"{name}.onnx"
    if not path.exists():
        kind, exporter = name.split("_")
        states = make(*EXPORTED[kind]).fn
        assert isinstance(states, HiddenStates)
        export(states.model, calls_of(name)[-1], path, dynamo=exporter == "dynamo")
    return str(path)


def load_ort(path: str) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]


def load_frit(path: str, fpmath: str | None = None) -> Model:
    program = frit.load(path, fpmath=fpmath)
    return lambda inputs: program(**inputs)


def resident_mebibytes(measure: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{measure}:")[2].split()[0]) / 1024


def first_result(
    load: Callable[[str], Model], path: str, calls: list[Inputs], cache: str
) -> tuple[float, float]:
    """The seconds to the first result, and the peak of memory that all the calls add."""
    os.environ["FRIT_CACHE_DIR"] = cache
    os.environ.pop("FRIT_CACHE_MEGABYTES")
    before = resident_mebibytes("VmRSS")
    start = time.perf_counter()
    model = load(path)
    model(calls[0])
    seconds = time.perf_counter() - start
    for inputs in calls[1:]:
        model(inputs)
    return seconds, resident_mebibytes("VmHWM") - before


def measure_loads(path: str, calls: list[Inputs], rounds: int) -> Any:
    """The medians of onnxruntime, of Frit with an empty cache, and of Frit with a warm one."""
    samples = []
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["numpy", "onnxruntime", "torch", "frit"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as cache:
                loads = (load_ort, load_frit, load_frit)
                samples.append(
                    [pool.submit(first_result, each, path, calls, cache).result() for each in loads]
                )
    return np.median(samples, axis=0)


def time_runs(name: str, path: str, rounds: int) -> list[float]:
    """Prints a row for each size, and gives onnxruntime's time over Frit's."""
    models = (load_ort(path), load_frit(path))
    ratios = []
    for inputs in calls_of(name):
        expected, actual = (model(inputs) for model in models)
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-3, strict=True)
        samples = [[time_block(partial(each, inputs))[0] for each in models] for _ in range(rounds)]
        theirs, ours = (statistics.median(column) for column in zip(*samples, strict=True))
        shape = "x".join(map(str, next(iter(inputs.values())).shape))
        print(
            f"{name:22}{shape:14}{theirs:10.1f} ms{ours:10.1f} ms{theirs / ours:8.2f}", flush=True
        )
        ratios.append(theirs / ours)
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--folder", type=Path, default=Path("build/onnx"), help="keeps the exports")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"unknown {', '.join(sorted(unknown))}; choose from {', '.join(NAMES)}")
    os.environ.update(FRIT_NUM_THREADS=str(THREADS), FRIT_CACHE_MEGABYTES="0")
    args.folder.mkdir(parents=True, exist_ok=True)
    paths = {name: file_of(name, args.folder) for name in args.names or NAMES}

    print(f"{'a run':36}{'onnxruntime':>13}{'frit':>13}{'ratio':>8}")
    ratios = [ratio for name, path in paths.items() for ratio in time_runs(name, path, args.rounds)]
    print(f"onnxruntime / frit: geomean {statistics.geometric_mean(ratios):.2f}\n")
    engines = "".join(f"{each:>20}" for each in ("onnxruntime", "frit, cold", "frit, warm"))
    print(f"{'first result, peak':22}{engines}")
    for name, path in paths.items():
        medians = measure_loads(path, calls_of(name), args.rounds)
        cells = "".join(f"{seconds:8.2f} s{memory:6.0f} MiB" for seconds, memory in medians)
        print(f"{name:22}{cells}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
