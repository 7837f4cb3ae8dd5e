"""Time runs whose sizes are far from the hints, against a compile with the right hints.

Each graph is compiled once for its own hints, and run at several sizes. Times are the processor's,
on one thread, in interleaved rounds.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import frit

Sizes = dict[str, int]

ROUNDS = 7
BLOCK_S = 0.01
MATRICES = [
    {"m": 1, "n": 1 << 20},
    {"m": 5, "n": 100_000},
    {"m": 100, "n": 3000},
    {"m": 1500, "n": 600},
    {"m": 20_000, "n": 40},
    {"m": 10_000, "n": 64},
    {"m": 300_000, "n": 3},
]
ROWS = [{"m": m} for m in (1, 2, 3, 7, 12, 30, 100, 700)]
MATRIX = "size m size n input x: f32[m, n] "
LINEAR = "input x: f32[m, 768] input w: f32[768, 768] output y = gelu(matmul(x, w))"
ATTENTION = (
    "size m hint=128 size n hint=128 input q: f32[8, m, 64] input k: f32[8, n, 64] "
    "input v: f32[8, n, 64] output y = matmul(softmax(matmul(q, permute(k, axes=[0, 2, 1]))), v)"
)
GRAPHS: dict[str, tuple[str, list[Sizes]]] = {
    "softmax": (MATRIX + "output y = softmax(x)", MATRICES),
    "row_sum": (MATRIX + "output y = sum(x, axes=[1])", MATRICES),
    "column_sum": (MATRIX + "output y = sum(x, axes=[0])", MATRICES),
    "variance": (MATRIX + "output y = var(x, axes=[1])", MATRICES),
    "bias": (MATRIX + "input b: f32[n] output y = relu(add(x, b))", MATRICES),
    "transpose": (MATRIX + "output y = permute(x, axes=[1, 0])", MATRICES),
    "linear_for_one": ("size m hint=1 " + LINEAR, ROWS),
    "linear_for_many": ("size m " + LINEAR, ROWS),
    "matmul": (
        "size m size k size n input a: f32[m, k] input b: f32[k, n] output y = matmul(a, b)",
        [
            dict(zip("mkn", sizes, strict=True))
            for sizes in [(1, 900, 900), (900, 900, 1), (5, 3000, 6), (100, 20, 300), (2000, 5, 7)]
        ],
    ),
    "attention": (
        ATTENTION,
        [{"m": m, "n": n} for m, n in [(1, 2000), (5, 300), (20, 20), (700, 9)]],
    ),
}


def graph_of(statements: str) -> frit.Graph:
    for keyword in "size ", "input ", "output ":
        statements = statements.replace(keyword, "\n" + keyword)
    return frit.Graph.parse("frit 1" + statements)


def shape_of(parameter: frit.Parameter, sizes: Sizes) -> list[int]:
    return [n if isinstance(n, int) else sizes[str(n)] for n in parameter.shape]


def microseconds(run: Callable[[], Any]) -> float:
    """The least time of a call in one block of calls."""
    times: list[float] = []
    deadline = time.thread_time() + BLOCK_S
    while (start := time.thread_time()) < deadline or len(times) < 2:
        run()
        times.append(time.thread_time() - start)
    return min(times) * 1e6


def runner(executable: frit.Executable, inputs: list[Any]) -> Callable[[], Any]:
    stream = frit.Stream("cpu", threads=1)
    outputs = executable.submit(stream, inputs).outputs
    return lambda: executable.submit(stream, inputs, outputs=outputs)


def race(name: str) -> list[float]:
    statements, all_sizes = GRAPHS[name]
    graph = graph_of(statements)
    random = np.random.default_rng(0)
    frozen = {"w": random.standard_normal((768, 768), np.float32)} if "w" in graph.inputs else {}
    classed = frit.Executable(graph, frozen=frozen)
    one_plan = frit.Executable(graph, frozen=frozen, size_classes=False)
    ratios = []
    for sizes in all_sizes:
        inputs = [
            frozen[each.name]
            if each.name in frozen
            else random.standard_normal(shape_of(each, sizes), np.float32)
            for each in classed.inputs
        ]
        hinted = frit.Executable(graph, frozen=frozen, hints=sizes)
        runs = [runner(each, inputs) for each in (hinted, classed, one_plan)]
        rounds = [[microseconds(run) for run in runs] for _ in range(ROUNDS)]
        right, with_classes, without = map(statistics.median, zip(*rounds, strict=True))
        ratios.append(with_classes / right)
        place = " ".join(f"{symbol}={size}" for symbol, size in sizes.items())
        print(
            f"{name:16}{place:22}{right:10.1f}{ratios[-1]:10.2f}{without / right:10.2f}", flush=True
        )
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="GRAPH", help=", ".join(GRAPHS))
    parser.add_argument("--worst", type=float, help="fail if a ratio is above this")
    arguments = parser.parse_args()
    print(f"{'':38}{'hinted us':>10}{'classes':>10}{'one plan':>10}")
    ratios = [ratio for name in arguments.names or GRAPHS for ratio in race(name)]
    print(f"geomean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    return int(arguments.worst is not None and max(ratios) > arguments.worst)


if __name__ == "__main__":
    sys.exit(main())
