"""What Frit costs apart from its kernels: compiling, a call, and sizes that are symbolic."""

import argparse
import logging
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch

import frit
import race
from cases import Case
from workloads import GROUPS, make

ROUNDS = 5


def compiled(case: Case, dynamic: bool) -> race.Run:
    options: dict[str, Any] = {"fallback": False}
    function = torch.compile(case.fn, backend="frit", options=options, dynamic=dynamic)
    run = partial(function, *case.args)
    run()
    return run


def ratio_of(first: race.Run, second: race.Run) -> tuple[float, float, float]:
    """The median milliseconds of each, and the median of the first over the second."""
    rounds = [(race.time_block(first)[0], race.time_block(second)[0]) for _ in range(ROUNDS)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    return medians[0], medians[1], statistics.median(a / b for a, b in rounds)


def print_ratios(headings: tuple[str, str], rows: dict[str, tuple[float, float, float]]) -> None:
    print(f"{'ms':24}{headings[0]:>12}{headings[1]:>12}{'ratio':>8}")
    for name, (first, second, ratio) in rows.items():
        print(f"{name:24}{first:12.4g}{second:12.4g}{ratio:8.2f}")
    ratios = [row[2] for row in rows.values()]
    mean = statistics.geometric_mean(ratios)
    print(f"geomean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}\n", flush=True)


def symbolic(group: str) -> None:
    """With `dynamic=True`, which makes every size symbolic."""
    rows = {}
    for name in GROUPS[group]:
        case = make(group, name)
        rows[name] = ratio_of(compiled(case, dynamic=True), compiled(case, dynamic=False))
    print_ratios(("symbolic", "static"), rows)


class GraphRecorder(logging.Handler):
    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        assert isinstance(record.args, tuple)
        self.text = str(record.args[-1])


def milliseconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def compiling(group: str) -> None:
    """From a graph to a callable: XLA gets its lowered module, and Frit its graph."""
    import jax

    from xla_twins import TWINS

    def with_xla(case: Case) -> float:
        jax.clear_caches()
        with jax.enable_x64(any(x.dtype == torch.float64 for x in case.args)):
            arrays = [jax.dlpack.from_dlpack(x) for x in case.args]
            return milliseconds(jax.jit(TWINS[case.fn]).lower(*arrays).compile)

    recorder = GraphRecorder()
    logging.getLogger("frit").addHandler(recorder)
    logging.getLogger("frit").setLevel(logging.DEBUG)
    rows = {}
    for name in GROUPS[group]:
        case = make(group, name)
        compiled(case, dynamic=False)
        with_frit = partial(frit.Executable, frit.Graph.parse(recorder.text))
        rounds = [(with_xla(case), milliseconds(with_frit)) for _ in range(ROUNDS)]
        theirs, ours = (statistics.median(column) for column in zip(*rounds, strict=True))
        rows[name] = theirs, ours, theirs / ours
    print_ratios(("xla", "frit"), rows)


def chain(graph: frit.Graph, ops: int) -> None:
    """Pointwise ops, no two stretches of which are alike."""
    x = value = graph.input("x", "f32", [4096])
    for step in range(ops // 4):
        value = graph.apply("abs", value * (1 + step / ops) - x)
    graph.output("y", value)


def layers(graph: frit.Graph, ops: int) -> None:
    """Products and norms, each with weights of its own."""
    value = graph.input("x", "f32", [graph.symbol("rows"), 64])
    for layer in range(ops // 4):
        weight = graph.input(f"w{layer}", "f32", [64, 64])
        value = graph.apply("layer_norm", graph.apply("matmul", value, weight) + value)
    graph.output("y", value)


def updates(graph: frit.Graph, ops: int) -> None:
    """Many tensors that are updated side by side, as by an optimizer."""
    for number in range(ops // 4):
        weight, gradient = (graph.input(f"{name}{number}", "f32", [1000]) for name in "wg")
        graph.update(f"next{number}", weight - gradient * 0.1, weight)


def build_and_compile(fill: Callable[[frit.Graph, int], None], ops: int) -> tuple[float, float]:
    """The milliseconds, and the MiB by which the process's peak grows."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.perf_counter()
    graph = frit.Graph()
    fill(graph, ops)
    frit.Executable(graph)
    spent = (time.perf_counter() - start) * 1e3
    return spent, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def scaling(_: str) -> None:
    print(f"{'ops':10}{'1,000':>22}{'10,000':>22}{'ratios':>14}")
    context = multiprocessing.get_context("fork")
    for fill in (chain, layers, updates):
        medians = []
        for ops in (1_000, 10_000):
            samples = []
            for _round in range(3):
                with ProcessPoolExecutor(1, context) as fresh:
                    samples.append(fresh.submit(build_and_compile, fill, ops).result())
            medians.append(np.median(samples, axis=0))
        cells = "".join(f"{spent:9.0f} ms{memory:6.1f} MiB" for spent, memory in medians)
        ratios = "".join(f"{ratio:7.1f}" for ratio in medians[1] / medians[0])
        print(f"{fill.__name__:10}{cells}{ratios}", flush=True)
    print()


def calling(_: str) -> None:
    """A tiny ONNX graph, through Frit's backend interface and through onnxruntime's session."""
    import onnx.parser
    import onnxruntime

    import frit.onnx.backend

    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 20]>
        tiny (float[16] a, float[16] b) => (float[16] y) {
            sum = Add(a, b)
            product = Mul(sum, a)
            y = Relu(product)
        }""")
    arrays = [np.ones(16, np.float32) for _ in range(2)]
    session = onnxruntime.InferenceSession(model.SerializeToString())
    feeds = dict(zip("ab", arrays, strict=True))
    prepared = frit.onnx.backend.prepare(model, "CPU")
    np.testing.assert_array_equal(prepared.run(arrays)[0], session.run(None, feeds)[0])
    row = ratio_of(partial(prepared.run, arrays), partial(session.run, None, feeds))
    print_ratios(("frit", "onnxruntime"), {"one call": row})


def streams(_: str) -> None:
    """A chain of 200 kernels, from its submission to the end of the wait."""
    engine = frit.Engine("cpu")
    rows = {}
    for height in (4, 64, 1024):
        graph = frit.Graph()
        value = graph.input("x", "f32", [height, 64])
        weight = graph.constant(np.eye(64, dtype=np.float32))
        for _kernel in range(200):
            value = graph.apply("tanh", graph.apply("matmul", value, weight))
        graph.output("y", value)
        submit = partial(submit_and_wait, frit.Executable(graph), np.ones((height, 64), np.float32))
        orders = frit.Stream.Flags.out_of_order, frit.Stream.Flags.in_order
        rows[f"{height} rows"] = ratio_of(
            *(partial(submit, frit.Stream(engine, f)) for f in orders)
        )
    print_ratios(("out of order", "in order"), rows)


def submit_and_wait(executable: frit.Executable, x: np.ndarray, stream: frit.Stream) -> None:
    executable.submit(stream, [x])
    stream.wait()


# A fork comes first, while the process has no threads.
PARTS = {part.__name__: part for part in (scaling, calling, streams, compiling, symbolic)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--group", choices=GROUPS, default="fusion")
    args = parser.parse_args()
    race.require_known(parser, args.parts, PARTS)
    with race.fair_conditions(), torch.no_grad():
        for name, part in PARTS.items():
            if name in (args.parts or PARTS):
                print(name)
                part(args.group)
    return 0


if __name__ == "__main__":
    sys.exit(main())
