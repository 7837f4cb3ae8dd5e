"""Race Frit against Inductor on one GPU, and compare each of Frit's kernels with a plain copy.

Both are checked against eager float64, then timed by the device's events, in interleaved rounds.
The calls of a round wait in the stream behind a pause, so the host's work is not in the times.

A simulator, such as sim:sm_90 with --shrink 256, shows that the race runs. Its times mean nothing.
"""

import argparse
import itertools
import logging
import math
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

import frit
from cases import Case, Fn
from gpu_workloads import WORKLOADS, Gradients, make
from race import TOLERANCE, Run, reference, require_known, scaled_error, tensors

PAUSE_CYCLES = 40_000_000  # About 20 ms, in which the host queues a round.
COPY_BYTES = 1 << 30


@dataclass
class Entry:
    """One compiler on one workload."""

    rounds_us: list[float] = field(default_factory=list)
    problem: str = ""

    @property
    def us(self) -> float:
        return statistics.median(self.rounds_us)

    def __str__(self) -> str:
        if self.problem:
            return "failed"
        return f"{self.us:.1f} ({(max(self.rounds_us) - min(self.rounds_us)) / self.us:.0%})"


@dataclass
class Kernel:
    name: str
    bytes: float
    us: float


@dataclass
class Row:
    ours: Entry = field(default_factory=Entry)
    peer: Entry = field(default_factory=Entry)
    kernels: list[Kernel] = field(default_factory=list)

    @property
    def ratio(self) -> float | None:
        return None if self.ours.problem or self.peer.problem else self.peer.us / self.ours.us


def device_of(engine: str) -> torch.device:
    """Where the engine's tensors lie. It becomes the current device."""
    found = frit.Engine(engine)
    if found.kind is frit.Engine.Kind.cpu:
        return torch.device("cpu")
    device = torch.device(found.name.replace("hip", "cuda"))
    torch.cuda.set_device(device)
    return device


def time_round(run: Run, device: torch.device, calls: int) -> float:
    """The median microseconds of a call."""
    if device.type == "cpu":
        readings = [time.perf_counter()]
        for _ in range(calls):
            run()
            readings.append(time.perf_counter())
        return statistics.median(b - a for a, b in itertools.pairwise(readings)) * 1e6
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(calls + 1)]
    torch.cuda._sleep(PAUSE_CYCLES)
    for mark in marks:
        run()  # The first call only warms up.
        mark.record()
    torch.cuda.synchronize()
    milliseconds: float = statistics.median(a.elapsed_time(b) for a, b in itertools.pairwise(marks))
    return milliseconds * 1e3


def copy_bandwidth(settings: argparse.Namespace) -> float:
    """In bytes read and written for each microsecond."""
    device = device_of(settings.engine)
    source = torch.randn(max(COPY_BYTES // 4 // settings.shrink**2, 1), device=device)
    target = torch.empty_like(source)
    rounds = range(settings.rounds)
    times = [time_round(lambda: target.copy_(source), device, settings.calls) for _ in rounds]
    return 2 * source.nbytes / statistics.median(times)


class GraphLog(logging.Handler):
    """Keeps the graphs that Frit compiles."""

    def __init__(self) -> None:
        super().__init__()
        self.graphs: list[frit.Graph] = []

    def emit(self, record: logging.LogRecord) -> None:
        assert isinstance(record.args, tuple)
        self.graphs.append(frit.Graph.parse(str(record.args[-1])))


def random_input(parameter: frit.Parameter, device: torch.device) -> Tensor:
    """Integers are 0 or 1, so they serve as indices."""
    layout: Any = parameter.shape, parameter.strides
    dtype = getattr(torch, parameter.dtype.torch_name)
    tensor = torch.empty_strided(*layout, dtype=dtype, device=device)
    if not tensor.is_floating_point():
        return tensor.random_(2)
    return tensor.copy_(torch.empty(tensor.shape, device=device).uniform_(0.5, 2))


def profile(graph: frit.Graph, settings: argparse.Namespace) -> list[Kernel]:
    """Times the graph's kernels one by one, on Frit's own profiling stream."""
    device = device_of(settings.engine)
    executable = frit.Executable(graph, settings.engine)
    inputs = [random_input(parameter, device) for parameter in executable.inputs]
    stream = frit.Stream(settings.engine, frit.Stream.Flags.profiling)
    outputs = executable.submit(stream, inputs).outputs
    stream.wait().reset_profiling()
    if device.type != "cpu":
        torch.cuda._sleep(PAUSE_CYCLES)  # Frit's streams follow the default one.
    for _ in range(settings.calls):
        executable.submit(stream, inputs, outputs=outputs)
    times = stream.wait().kernel_times()

    target = frit.get_device_capability(settings.engine)["architecture"].name
    kernels = []
    for kernel in graph.explain(target=target)["kernels"]:
        nanoseconds = statistics.median(t.duration for t in times if t.name == kernel["name"])
        kernels.append(Kernel(kernel["name"], kernel["bytes"], nanoseconds / 1e3))
    return kernels


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def tolerances(case: Case, wanted: Sequence[tuple[Tensor, torch.dtype]]) -> list[float]:
    """Rounding adds up through a backward pass, so a gradient is held to eager mode's own error."""
    usual = [TOLERANCE[dtype] for _, dtype in wanted]
    if not isinstance(case.fn, Gradients):
        return usual
    eager = map(scaled_error, tensors(case.fn(*case.args)), (want for want, _ in wanted))
    return [max(least, 3 * error) for least, error in zip(usual, eager, strict=True)]


def compile_case(case: Case, **how: Any) -> Fn:
    if isinstance(case.fn, Gradients):
        return Gradients(compile_case(Case(case.fn.forward_pass, ()), **how))
    compiled: Fn = torch.compile(case.fn, dynamic=False, fullgraph=True, **how)
    return compiled


def build(case: Case, entry: Entry, **how: Any) -> Run | None:
    """Compiles and checks. If the result cannot race, `entry` says why."""
    try:
        compiled, wanted = compile_case(case, **how), reference(case)
        results = zip(tensors(compiled(*case.args)), wanted, tolerances(case, wanted), strict=True)
        for got, (want, dtype), tolerance in results:
            if (got.shape, got.dtype) != (want.shape, dtype):
                entry.problem = f"wrong: it returned {got.dtype} {tuple(got.shape)}"
            elif not (error := scaled_error(got, want)) <= tolerance:
                entry.problem = f"wrong: the error is {error:.1e}"
    except Exception as failure:
        entry.problem = summary(failure)
    return None if entry.problem else lambda: compiled(*case.args)


@torch.no_grad()
def race(name: str, settings: argparse.Namespace) -> Row:
    torch.compiler.reset()
    device = device_of(settings.engine)
    case, row, log = make(name, device, settings.shrink), Row(), GraphLog()
    logger = logging.getLogger("frit")
    logger.handlers, logger.propagate = [log], False
    logger.setLevel(logging.DEBUG)

    peer = build(case, row.peer, backend=settings.peer)
    options = {"fallback": False, "engine": settings.engine}
    ours = build(case, row.ours, backend="frit", options=options)
    for _ in range(settings.rounds):
        for entry, run in ((row.peer, peer), (row.ours, ours)):
            if run is not None:
                entry.rounds_us.append(time_round(run, device, settings.calls))
    if ours is not None and not isinstance(case.fn, Gradients):
        row.kernels = [kernel for graph in log.graphs for kernel in profile(graph, settings)]
    return row


def race_apart(names: Sequence[str], settings: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    """A fault on a GPU ruins its process, so a new one takes over after each failure of Frit's."""
    pending = list(names)
    while pending:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            row = Row()
            while pending and not row.ours.problem:
                name = pending.pop(0)
                try:
                    row = worker.submit(race, name, settings).result()
                except Exception as failure:
                    row = Row(Entry(problem=summary(failure)), Entry(problem="not timed"))
                yield name, row


def print_row(name: str, row: Row, settings: argparse.Namespace, bandwidth: float) -> None:
    ratio = "" if row.ratio is None else f"{row.ratio:.2f}"
    print(f"{name:24}{row.peer!s:>18}{row.ours!s:>18}{ratio:>8}")
    for who, entry in ((settings.peer, row.peer), ("frit", row.ours)):
        if entry.problem:
            print(f"    {who}: {entry.problem}")
    for kernel in row.kernels:
        share = kernel.bytes / kernel.us / bandwidth if kernel.us else math.nan
        moved = f"{kernel.bytes / 1e6:.1f} MB in {kernel.us:.1f} us"
        print(f"    {kernel.name}: {moved}, {share:.0%} of the copy's bandwidth")
    sys.stdout.flush()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="all of them by default")
    parser.add_argument("--engine", default="cuda:0")
    parser.add_argument("--peer", default="inductor", help="another backend of torch.compile")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=20, help="in each round")
    settings = parser.parse_args()
    os.environ["FRIT_CACHE_MEGABYTES"] = "0"  # The user's disk cache is left alone.
    require_known(parser, settings.names, WORKLOADS)
    if min(settings.shrink, settings.rounds, settings.calls) < 1:
        parser.error("--shrink, --rounds and --calls must be at least 1")
    try:
        frit.Engine(settings.engine)
    except frit.Error as error:
        parser.error(str(error))
    return settings


def main() -> int:
    settings = parse_arguments()
    bandwidth = copy_bandwidth(settings)
    print(f"A copy on {settings.engine} reads and writes {bandwidth / 1e3:.0f} GB/s.")
    print(f"Median microseconds (spread of the rounds), and {settings.peer}'s over Frit's:")
    print(f"{'':24}{settings.peer:>18}{'frit':>18}{'ratio':>8}", flush=True)
    rows = []
    for name, row in race_apart(settings.names or list(WORKLOADS), settings):
        print_row(name, row, settings, bandwidth)
        rows.append(row)
    ratios = [row.ratio for row in rows if row.ratio is not None]
    if ratios:
        geomean = statistics.geometric_mean(ratios)
        print(f"Geomean {geomean:.2f}, worst {min(ratios):.2f}, of {len(ratios)} in {len(rows)}.")
    return 1 if any(row.ours.problem for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
