"""Race onnxruntime on ONNX files with dynamic sizes.

Each model is compiled once and checked against onnxruntime at each size.
"""

import argparse
import os
import statistics
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import frit
from models import HiddenStates
from race import THREADS, open_session, require_known, time_block
from workloads import make

Inputs = dict[str, np.ndarray[Any, Any]]
Model = Callable[[Inputs], Any]

TEXT_SIZES = [(1, 16), (1, 128), (4, 64)]
IMAGE_BATCHES = [1, 4]
EXPORTED = {"gpt2": ("models", "gpt2_prefill"), "resnet18": ("vision", "resnet18")}
EXPORTS = [f"{kind}_{by}" for kind in EXPORTED for by in ("torchscript", "dynamo")]
NAMES = ["minilm", *EXPORTS]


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
    session = open_session(path)
    return lambda inputs: session.run(None, inputs)[0]


def load_frit(path: str, **options: Any) -> Model:
    program = frit.load(path, **options)
    return lambda inputs: program(**inputs)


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
    require_known(parser, args.names, NAMES)
    os.environ.update(FRIT_NUM_THREADS=str(THREADS), FRIT_CACHE_MEGABYTES="0")
    args.folder.mkdir(parents=True, exist_ok=True)
    paths = {name: file_of(name, args.folder) for name in args.names or NAMES}

    print(f"{'a run':36}{'onnxruntime':>13}{'frit':>13}{'ratio':>8}")
    ratios = [ratio for name, path in paths.items() for ratio in time_runs(name, path, args.rounds)]
    print(f"onnxruntime / frit: geomean {statistics.geometric_mean(ratios):.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
