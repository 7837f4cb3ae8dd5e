"""Fill a folder with the graphs that replay.py compiles. Run it with benchmarks/ on the path."""

import argparse
import contextlib
import itertools
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch

import onnx_race
import race
import train_race
import workloads
from frit._torch.placement import Placement

ROOT = Path(__file__).resolve().parents[2]
RANDOM_GRAPHS = 200
ONNX_MODELS = ["minilm", "resnet18_torchscript"]


@contextlib.contextmanager
def recording(folder: Path, name: str) -> Iterator[None]:
    """Saves each graph that the PyTorch backend compiles."""
    numbers = itertools.count()
    compile_region = Placement.compile

    def save_and_compile(placement: Placement, graph: Any, options: Any) -> Any:
        (folder / f"{name}.{next(numbers)}.frit").write_text(str(graph))
        return compile_region(placement, graph, options)

    torch.compiler.reset()
    with mock.patch.object(Placement, "compile", save_and_compile):
        yield


def add_benchmarks(folder: Path) -> None:
    for group, names in workloads.GROUPS.items():
        for name in names:
            with recording(folder, f"{group}.{name}"), torch.no_grad():
                race.build_frit(workloads.make(group, name), race.Result())()


def add_training(folder: Path) -> None:
    for dropout in (0.0, 0.1):
        sizes = argparse.Namespace(layers=1, hidden=256, dropout=dropout, batch=8, length=128)
        with recording(folder, f"training.dropout_{dropout}"):
            train_race.make_step("frit", *train_race.make_bert(sizes), autocast=False)()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--random-graphs", required=True, help="the program of that name")
    args = parser.parse_args()
    # A corpus appears whole or not at all.
    draft = args.folder.with_suffix(".part")
    draft.mkdir(parents=True, exist_ok=True)
    subprocess.run([args.random_graphs, draft, str(RANDOM_GRAPHS)], check=True)
    for path in [*ROOT.glob("examples/*.frit"), *ROOT.glob("benchmarks/*/*.frit")]:
        shutil.copy(path, draft / f"{path.parent.name}.{path.name}")
    for name in ONNX_MODELS:
        with contextlib.suppress(shutil.SameFileError):
            shutil.copy(onnx_race.file_of(name, draft), draft / f"{name}.onnx")
    add_benchmarks(draft)
    add_training(draft)
    draft.rename(args.folder)


if __name__ == "__main__":
    main()
