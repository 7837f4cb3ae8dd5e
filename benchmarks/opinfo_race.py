"""Race eager PyTorch on each entry of its OpInfo database, at the size of a model's tensors.

The samples of the database are tiny, so one of each entry is enlarged to about a million elements.
An entry counts if Frit compiles it to at least one kernel. `make opinfo` checks the values.
"""

import argparse
import logging
import math
import re
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.testing._internal import common_methods_invocations as database
from torch.utils import _pytree as pytree

import race

ROUNDS = 3
BLOCK_S = 0.02
LONGEST_CALL_S = 0.25
MOST_SAMPLES = 12

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Tensor)]


def resampled(x: Tensor, shape: list[int]) -> Tensor:
    """Random elements from the range of `x`, so that they stay in the op's domain."""
    if not x.is_floating_point() or x.numel() == 0:
        return x.flatten()[torch.randint(max(x.numel(), 1), shape)]
    finite = x.nan_to_num(0, 0, 0)
    return torch.empty(shape, dtype=x.dtype).uniform_(finite.min().item(), finite.max().item())


def enlarged(arguments: Arguments, grows: Callable[[int, int], bool], elements: int) -> Arguments:
    """`grows` chooses axes by their position and size. All of them grow by the same factor."""

    def shape_of(x: Tensor, factor: int) -> list[int]:
        return [size * factor if grows(axis, size) else size for axis, size in enumerate(x.shape)]

    tensors = tensors_in(arguments)
    factors = (round(2 ** (step / 4)) for step in range(100))
    factor = next(f for f in factors if max(math.prod(shape_of(x, f)) for x in tensors) >= elements)
    larger: Arguments = pytree.tree_map_only(
        Tensor, lambda x: resampled(x, shape_of(x, factor)) if x.dim() else x, arguments
    )
    return larger


def candidates(entry: Any, elements: int) -> Iterator[Arguments]:
    """Every axis grows if the op allows that, and otherwise only the batch."""
    samples = [((s.input, *s.args), s.kwargs) for s in entry.sample_inputs("cpu", torch.float32)]
    samples = [each for each in samples if all(x.numel() for x in tensors_in(each))]
    samples = [each for each in samples if any(x.numel() > 1 for x in tensors_in(each))]
    samples.sort(key=lambda each: -max(x.numel() for x in tensors_in(each)))
    for sample in samples[:MOST_SAMPLES]:
        batch = max(tensors_in(sample), key=torch.numel).shape[0]
        for grows in (lambda _, size: size > 1), lambda axis, size, n=batch: (axis, size) == (0, n):
            yield enlarged(sample, grows, elements)


def seconds(run: race.Run) -> float:
    samples: list[float] = []
    while sum(samples) < BLOCK_S:
        start = time.perf_counter()
        run()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def usable_arguments(entry: Any, elements: int) -> Arguments | None:
    """Not those with which the op's work or its result grows much faster than its operands."""
    for args, kwargs in candidates(entry, elements):
        try:
            with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
                sizes = [x.numel() for x in tensors_in(entry.op(*args, **kwargs))]
        except Exception:
            sizes = []  # They depend on data, or the real call below fails too.
        try:
            start = time.perf_counter()
            if max(sizes, default=0) <= 32 * elements:
                entry.op(*args, **kwargs)
                if time.perf_counter() - start < LONGEST_CALL_S:
                    return args, kwargs
        except Exception:
            continue
    return None


class KernelCounter(logging.Handler):
    total = 0

    def emit(self, record: Any) -> None:
        self.total += record.args[0]


def times_of(
    entry: Any, arguments: Arguments, kernels: KernelCounter
) -> tuple[float, float] | None:
    """Eager's and Frit's, in seconds."""
    args, kwargs = arguments

    def eager() -> Any:
        return entry.op(*args, **kwargs)

    torch.compiler.reset()
    kernels.total = 0
    ours = torch.compile(
        eager, backend="frit", fullgraph=True, dynamic=False, options={"fallback": False}
    )
    try:
        ours()
    except Exception:
        return None
    if kernels.total == 0:
        return None
    rounds = [(seconds(eager), seconds(ours)) for _ in range(ROUNDS)]
    return min(first for first, _ in rounds), min(second for _, second in rounds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the entries that match it")
    parser.add_argument("--elements", type=int, default=1 << 20)
    parser.add_argument("--share", type=float, default=0, help="fail if fewer match eager's speed")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("frit").setLevel(logging.DEBUG)
    logging.getLogger("frit").addHandler(kernels := KernelCounter())
    ratios = {}
    # Random entries set the seed around their op, which Dynamo cannot trace.
    unseeded = mock.patch.object(database, "wrapper_set_seed", lambda op, *x, **y: op(*x, **y))
    with race.fair_conditions(), unseeded:
        race.keep_freed_memory()  # Eager would otherwise pay for page faults, and Frit not.
        for entry in database.op_db:
            is_chosen = (
                re.search(options.pattern, entry.full_name) and "jiterator" not in entry.name
            )
            if not is_chosen or torch.float32 not in entry.supported_dtypes("cpu"):
                continue
            torch.manual_seed(0)
            arguments = usable_arguments(entry, options.elements)
            if arguments and (times := times_of(entry, arguments, kernels)):
                ratio = ratios[entry.full_name] = times[0] / times[1]
                shapes = " ".join(str(list(x.shape)) for x in tensors_in(arguments)[:3])
                milliseconds = "".join(f"{each * 1e3:9.3f}" for each in times)
                print(f"{entry.full_name:48}{milliseconds}{ratio:7.2f}  {shapes}", flush=True)
    share = sum(ratio >= 1 for ratio in ratios.values()) / len(ratios)
    geomean = statistics.geometric_mean(ratios.values())
    print(f"eager / frit on {len(ratios)} entries: geomean {geomean:.2f}, {share:.1%} at least 1")
    slow = sorted((ratio, name) for name, ratio in ratios.items() if ratio < 0.9)
    print("under 0.9:", ", ".join(f"{name} {ratio:.2f}" for ratio, name in slow))
    return 0 if share >= options.share else 1


if __name__ == "__main__":
    sys.exit(main())
