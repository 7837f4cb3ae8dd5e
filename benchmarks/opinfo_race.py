"""Race eager PyTorch on each entry of its OpInfo database, at the size of a model's tensors.

The samples of the database are tiny, so one of each entry is enlarged to about a million elements.
An entry counts if Frit compiles it to at least one kernel. `make opinfo` checks the values.

A call through Dynamo has a cost of its own, which a model pays once for all its ops. So eager's op
is timed twice: by itself, and through Dynamo with a backend that compiles nothing.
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
from torch.utils.flop_counter import FlopCounterMode

import race

ROUNDS = 3
BLOCK_S = 0.02
LONGEST_CALL_S = 0.1
MOST_SAMPLES = 6
# Frit leaves these to PyTorch, and eager mode would take minutes for the larger samples.
NOT_COMPILED = r"(linalg\.(?!cross|diag|multi|vander|vec).*|.*(lowrank|cholesky|lu_|svd|ctc_).*)"
PEERS = "eager", "eager through Dynamo"

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Tensor)]


def is_usable(x: Tensor) -> bool:
    return x.layout == torch.strided and x.numel() > 0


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
    samples = [s for s in samples if all(map(is_usable, tensors_in(s)))]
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


def is_too_large(entry: Any, arguments: Arguments, elements: int) -> bool:
    """Whether the op's products or its result have grown much faster than its operands."""
    args, kwargs = pytree.tree_map_only(Tensor, lambda x: x.to("meta"), arguments)
    try:
        with FlopCounterMode(display=False) as products:
            sizes = [x.numel() for x in tensors_in(entry.op(*args, **kwargs))]
    except Exception:
        return False  # They depend on data, or the real call fails too.
    return max(sizes, default=0) > 32 * elements or products.get_total_flops() > 4096 * elements


def usable_arguments(entry: Any, elements: int) -> Arguments | None:
    for args, kwargs in candidates(entry, elements):
        if is_too_large(entry, (args, kwargs), elements):
            continue
        try:
            start = time.perf_counter()
            entry.op(*args, **kwargs)
        except Exception:
            continue
        if time.perf_counter() - start < LONGEST_CALL_S:
            return args, kwargs
    return None


class KernelCounter(logging.Handler):
    total = 0

    def emit(self, record: Any) -> None:
        self.total += record.args[0]


def times_of(entry: Any, arguments: Arguments, kernels: KernelCounter) -> list[float] | None:
    """In seconds: those of the `PEERS`, and Frit's."""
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
    runs = eager, torch.compile(eager, backend="eager", dynamic=False), ours
    runs[1]()
    rounds = [list(map(seconds, runs)) for _ in range(ROUNDS)]
    return list(map(min, zip(*rounds, strict=True)))


def summarise(peer: str, ratios: dict[str, float]) -> float:
    """Gives the share of the entries on which Frit is at least as fast."""
    share = sum(ratio >= 1 for ratio in ratios.values()) / len(ratios)
    geomean = statistics.geometric_mean(ratios.values())
    print(f"{peer} / frit on {len(ratios)} entries: geomean {geomean:.2f}, {share:.1%} at least 1")
    slow = sorted((ratio, name) for name, ratio in ratios.items() if ratio < 0.9)
    print(f"{len(slow)} under 0.9:", ", ".join(f"{name} {ratio:.2f}" for ratio, name in slow))
    return share


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the entries that match it")
    parser.add_argument("--elements", type=int, default=1 << 20)
    parser.add_argument("--share", type=float, default=0, help="fail if fewer match eager's speed")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("frit").setLevel(logging.DEBUG)
    logging.getLogger("frit").addHandler(kernels := KernelCounter())
    results = {}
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
            if re.fullmatch(NOT_COMPILED, entry.full_name):
                continue
            torch.manual_seed(0)
            arguments = usable_arguments(entry, options.elements)
            if arguments and (times := times_of(entry, arguments, kernels)):
                results[entry.full_name] = times
                shapes = " ".join(str(list(x.shape)) for x in tensors_in(arguments)[:3])
                cells = [f"{each * 1e3:9.3f}" for each in times]
                cells += [f"{each / times[-1]:7.2f}" for each in times[:-1]]
                print(f"{entry.full_name:48}{''.join(cells)}  {shapes}", flush=True)
    shares = [
        summarise(peer, {name: times[at] / times[-1] for name, times in results.items()})
        for at, peer in enumerate(PEERS)
    ]
    return 0 if shares[0] >= options.share else 1


if __name__ == "__main__":
    sys.exit(main())
